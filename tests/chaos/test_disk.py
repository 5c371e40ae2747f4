"""A power cut takes what was not synced, and only that."""

import os
import random
import subprocess
import sys

import pytest

from chaos.disk import tear
from harness import Node
from harness.sync_probe import SyncProbe

PRELUDE = """
import ctypes, os
os.mkdir("data")
f = os.open("data/a", os.O_CREAT | os.O_WRONLY | os.O_APPEND)
def add(count): os.write(f, b"x" * count)
def syncfs(): ctypes.CDLL(None).syncfs(os.open("data", os.O_RDONLY))
"""


@pytest.mark.parametrize(
    ("steps", "durable"),
    [
        ("add(9)", 0),
        ("add(9); os.fsync(f); add(5)", 9),
        ("add(9); syncfs(); add(5)", 9),
        ("add(9); os.fdatasync(f); os.rename('data/a', 'data/b'); add(5)", 9),
        ("add(9); os.fsync(f); os.ftruncate(f, 4); add(20)", 4),
        ("add(9); os.fsync(f); add(9); os.ftruncate(f, 12)", 9),
    ],
)
def test_the_probe_knows_what_is_durable(tmp_path, steps, durable):
    node = Node(1, ["broker"], "127.0.0.1", tmp_path)
    probe = SyncProbe(node)
    environment = {**os.environ, **node.environment}
    subprocess.run(
        [sys.executable, "-c", PRELUDE + steps], cwd=tmp_path, env=environment, check=True
    )
    node.close()
    (file,) = node.data_dir.iterdir()
    assert probe.durable_sizes().get(file.stat().st_ino, 0) == durable


def test_a_tear_spares_the_durable_part_and_varies_in_the_rest(tmp_path):
    file, outcomes = tmp_path / "0.log", set()
    for seed in range(100):
        file.write_bytes(b"x" * 100)
        kept = 100 - tear(file, 40, random.Random(seed))
        assert kept >= 40 and file.read_bytes().rstrip(b"\0") == b"x" * kept
        outcomes.add((kept, file.stat().st_size))
    assert {(40, 40), (40, 100), (100, 100)} < outcomes
