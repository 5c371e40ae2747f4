import argparse
import os
import subprocess
from pathlib import Path

from tools.bare_root.root import Roots
from tools.bare_root.steps import CLONE, STEPS, USER


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.bare_root")
    parser.add_argument("directory", type=Path, help="where the roots are made, and left")
    parser.add_argument("steps", nargs="*", help=f"of {', '.join(STEPS)}; by default all")
    parser.add_argument("--run", metavar="COMMAND", help="instead, run this in the demo's clone")
    options = parser.parse_args()
    if unknown := set(options.steps) - set(STEPS):
        parser.error(f"there is no step {unknown.pop()}")
    if os.geteuid() != 0:
        parser.error("debootstrap needs root")
    os.umask(0o022)
    roots = Roots(options.directory)
    try:
        if options.run:
            roots.existing("readme").run(options.run, USER, CLONE)
            return
        for name in options.steps or STEPS:
            STEPS[name](roots)
            print(f"\nPassed: {name}", flush=True)
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"The last command ended with status {error.returncode}.") from None


main()
