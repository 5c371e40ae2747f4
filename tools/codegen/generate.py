"""Generates the codec's C structs and tables from schema files."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import emit
from model import SchemaError
from parse import Parser
from resolve import resolve


def write_if_changed(path: Path, text: str) -> None:
    """An untouched file spares the build everything that includes it."""
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def generate(paths: list[Path], out: Path) -> None:
    schemas = {
        path.stem: Parser(path.stem, str(path), path.read_text(encoding="utf-8")).parse()
        for path in sorted(paths)
    }
    resolve(schemas)
    out.mkdir(parents=True, exist_ok=True)
    for name, schema in schemas.items():
        write_if_changed(out / f"{name}.h", emit.header(schema))
        write_if_changed(out / f"{name}.schema.c", emit.source(schema))
    write_if_changed(out / "catalog.c", emit.catalog(list(schemas.values())))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True, help="the folder to write into")
    parser.add_argument("schemas", type=Path, nargs="+")
    args = parser.parse_args()
    try:
        generate(args.schemas, args.out)
    except (SchemaError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
