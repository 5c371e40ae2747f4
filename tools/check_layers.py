"""Checks that src/ has the folders of the table in docs/architecture.md, and includes downwards."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def problems() -> Iterator[str]:
    table = (ROOT / "docs/architecture.md").read_text().split("## Source")[1].split("\n## ")[0]
    cells = [row.split("|")[1] for row in table.splitlines() if row.startswith("| `")]
    level = {name: i for i, cell in enumerate(cells) for name in re.findall(r"`(\w+)`", cell)}
    folders = {path.name for path in (ROOT / "src").iterdir()}
    for name in sorted(folders ^ level.keys()):
        yield f"{name} is in only one of src/ and docs/architecture.md"
    for folder in sorted(folders & level.keys()):
        files = (ROOT / "src" / folder).rglob("*")
        for path in sorted(path for path in files if path.suffix in (".c", ".cc", ".h")):
            for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
                if used != folder and level.get(used, -1) <= level[folder]:
                    yield f"{path.relative_to(ROOT)} includes {used}/, which is not below it"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or 0)
