"""Runs the test in mount, network and process namespaces of its own.

Whatever it then makes (hosts, links, rules, mounts, nodes) is seen by nobody else and is removed
by the kernel when the test ends, even by kill -9. Its network has no route out.
"""

import os
import shutil
import subprocess
import sys

TOOLS = {"unshare": "util-linux", "ip": "iproute2", "nft": "nftables"}
_INSIDE = "TIDEMARK_TEST_CHAOS_SANDBOX"
_UNSHARE = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
_UNSHARE += [] if os.geteuid() == 0 else ["--map-root-user"]


def is_inside() -> bool:
    return _INSIDE in os.environ and os.getpid() == 1


def obstacle() -> str | None:
    """Why this machine cannot make the sandbox, if it cannot."""
    if missing := [package for tool, package in TOOLS.items() if shutil.which(tool) is None]:
        return f"these packages are missing: {' '.join(missing)}"
    try:
        run(*_UNSHARE, "true")
        run(*_UNSHARE, "ip", "link", "add", "name", "hub", "type", "bridge")
        run(*_UNSHARE, "nft", "add", "table", "ip", "probe")
    except RuntimeError as error:
        return f"namespaces cannot be made (that takes root, or user namespaces): {error}"
    return None


def rerun_inside() -> int:
    """Runs this same command in a new sandbox, which ends when this process does."""
    command = ["setpriv", "--pdeathsig", "KILL", *_UNSHARE, sys.executable, *sys.orig_argv[1:]]
    return subprocess.run(command, env={**os.environ, _INSIDE: "1"}, check=False).returncode


def run(*command: str | os.PathLike[str], stdin: str = "") -> None:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {done.stderr.strip()}")
