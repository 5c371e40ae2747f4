"""Writes the console's files as the C table that src/http/assets.h declares.

Usage: embed_assets.py OUTPUT FILE...
"""

import sys
from pathlib import Path

CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}


def row(path: Path) -> str:
    data = path.read_bytes()
    literal = "".join(f"\\{byte:03o}" for byte in data)
    return f'    {{"{path.name}", "{CONTENT_TYPES[path.suffix]}", "{literal}", {len(data)}}},\n'


def main(output: str, *files: str) -> None:
    rows = "".join(row(path) for path in map(Path, files) if path.suffix in CONTENT_TYPES)
    Path(output).write_text(
        f'#include "http/assets.h"\n\nconst http_asset http_assets[] = {{\n{rows}    {{0}},\n}};\n'
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
