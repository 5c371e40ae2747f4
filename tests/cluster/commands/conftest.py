import os
import subprocess

import pytest

from harness.commands import Commands
from harness.ports import Port


@pytest.fixture
def cli(shared):
    return Commands(shared)


@pytest.fixture
def local(tmp_path):
    """Commands that are given no cluster, in a directory of their own."""
    return Commands(cwd=tmp_path)


@pytest.fixture
def port():
    """Nothing listens there until the test does."""
    claimed = Port()
    yield claimed.number
    claimed.release()


@pytest.fixture
def isolated(tmp_path):
    """Commands in a network of their own, where the default ports are free and reach nobody."""
    is_root = os.geteuid() == 0
    command = ["unshare", "--net", *([] if is_root else ["--map-root-user"])]
    command += ["sh", "-c", "ip link set lo up && echo up && exec cat"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as holder:
        if (answer := holder.stdout.readline()) != b"up\n":
            pytest.skip(f"could not make a network namespace: {answer.decode()}")
        prefix = ["nsenter", f"--target={holder.pid}", "--net"]
        prefix += [] if is_root else ["--user", "--preserve-credentials"]
        yield Commands(cwd=tmp_path, prefix=prefix)
