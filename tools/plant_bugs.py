"""Shows that the simulator catches bugs, by planting each of a list in a copy of it.

One source file is changed in a copy, compiled as the build compiles it, and linked ahead of the
core library, where it takes the original's place. The sources and the build stay as they are.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
BUGS = ROOT / "tests/sim/planted_bugs.toml"
CORE_LIBRARY = "libtidemark_core.a"
# A crash or a hang is not the simulator's finding, so it does not count as one.
FINDING = re.compile(r"^FAILED (?P<where>.+?): (?P<rule>\w+) at [\d.]+ s: ", re.MULTILINE)


class PlantingError(Exception):
    pass


@dataclass(frozen=True)
class Bug:
    name: str
    rule: str
    file: str
    old: str
    new: str
    scenarios: list[str] = field(default_factory=list)
    rare: bool = False


@dataclass(frozen=True)
class Toolchain:
    compile_commands: dict[Path, list[str]]
    link_command: list[str]


def read_toolchain() -> Toolchain:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    commands = run_checked(["ninja", "-t", "commands", "sim"]).splitlines()
    link = next(part for part in commands[-1].split("&&") if CORE_LIBRARY in part)
    return Toolchain(
        {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries},
        shlex.split(link),
    )


def run_checked(command: list[str]) -> str:
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if done.returncode != 0:
        raise PlantingError(f"{command[0]} failed:\n{done.stderr}")
    return done.stdout


def substitute(bug: Bug) -> str:
    pattern = r"\s*".join(map(re.escape, "".join(bug.old.split())))
    path = ROOT / bug.file
    source, count = re.subn(pattern, lambda _: bug.new, path.read_text() if path.exists() else "")
    if count != 1:
        raise PlantingError(
            f"{bug.file} has this text {count} times, not once; "
            f"update {BUGS.relative_to(ROOT)}:\n  {bug.old}"
        )
    return source


def with_value(command: list[str], option: str, value: Path) -> list[str]:
    at = command.index(option) + 1
    return [*command[:at], str(value), *command[at + 1 :]]


def build(bug: Bug, toolchain: Toolchain) -> Path:
    program = BUILD / "planted" / bug.name
    source, compiled = program.with_suffix(".c"), program.with_suffix(".o")
    program.parent.mkdir(exist_ok=True)
    source.write_text(substitute(bug))
    compiler = with_value(toolchain.compile_commands[ROOT / bug.file], "-c", source)
    run_checked([*with_value(compiler, "-o", compiled), "-w", "-O1", "-g0"])
    linker = with_value(toolchain.link_command, "-o", program)
    linker.insert(linker.index(CORE_LIBRARY), str(compiled))
    run_checked([*linker, "-s"])
    return program


def finding(program: Path, *arguments: str) -> str | None:
    """The seed or scenario that fails with the bug and passes without it, and the broken rule."""
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    found = FINDING.search(done.stdout)
    if found is None:
        return None
    kind, name = found["where"].split()
    replay = ["seed", name] if kind == "seed" else ["scenario", name]
    if subprocess.run([BUILD / "sim", *replay], stdout=subprocess.DEVNULL).returncode != 0:
        raise PlantingError(f"this fails with no bug planted: build/sim {' '.join(replay)}")
    return f"{found['where']} ({found['rule']})"


def try_bug(bug: Bug, toolchain: Toolchain, seeds: int) -> tuple[bool, str]:
    """Returns whether every expected run failed, and a line that says how."""
    try:
        program = build(bug, toolchain)
        results = {name: finding(program, "scenarios", name) for name in bug.scenarios}
        if not bug.rare:
            search = ["search", "--jobs=1", f"--count={seeds}"]
            # The first seeds to fail may only crash.
            results[f"{seeds} seeds"] = finding(program, *search) or finding(
                program, *search, "--failures=20"
            )
    except PlantingError as error:
        return False, f"ERROR: {error}"
    text = ", ".join(found or f"MISSED by {name}" for name, found in results.items())
    return bool(results) and all(results.values()), text


def check_all_apply(bugs: list[Bug]) -> int:
    stale = 0
    for bug in bugs:
        try:
            substitute(bug)
        except PlantingError as error:
            print(f"{bug.name}: {error}")
            stale += 1
    return 1 if stale else 0


def main() -> int:
    bugs = {name: Bug(name, **row) for name, row in tomllib.loads(BUGS.read_text()).items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="bugs to plant (all)")
    parser.add_argument("--seeds", type=int, default=10_000, help="seeds to try on each")
    parser.add_argument("--check", action="store_true", help="only check that each still applies")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in bugs]:
        parser.error(f"no such bug: {', '.join(unknown)}")
    chosen = [bugs[name] for name in options.names or bugs]
    if options.check:
        return check_all_apply(chosen)

    toolchain = read_toolchain()
    caught = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = pool.map(lambda bug: try_bug(bug, toolchain, options.seeds), chosen)
        for bug, (found, text) in zip(chosen, outcomes, strict=True):
            print(f"{bug.rule:4}{bug.name:32}{text}", flush=True)
            caught += found
    print(f"{caught} of {len(chosen)} planted bugs caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
