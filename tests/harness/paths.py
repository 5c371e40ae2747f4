"""Where the programs under test are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def tidemark_binary() -> Path:
    binary = Path(os.environ.get("TIDEMARK_BIN", BUILD / "tidemark")).resolve()
    if not binary.is_file():
        raise FileNotFoundError(f"{binary} is missing: run `make`, or set TIDEMARK_BIN")
    return binary


def kafka_classpath() -> str:
    jars = BUILD / "kafka" / "lib"
    if not jars.is_dir():
        raise FileNotFoundError(f"{jars} is missing: run `make kafka-jars`")
    return f"{jars}/*"


def java_tool(main_class: str, *classpath: Path, jars: Path | None = None) -> list[str]:
    """The command for a short-lived Java program, tuned to start quickly."""
    libraries = f"{jars}/*" if jars else kafka_classpath()
    return [
        *("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m"),
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        *("-cp", ":".join([libraries, *map(str, classpath)]), main_class),
    ]
