"""Loads a cluster until its CPU for each GiB stops falling, so that a JVM is measured compiled."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from bench.clients import KINDS, RECORD_BYTES, batching
from bench.options import GIB
from bench.systems import TIDEMARK
from bench.testbed import Testbed
from harness.node import Settings

FALL_MAX = 0.03


@dataclass(frozen=True)
class WarmUp:
    round_bytes: int
    cpu_s_per_gib: list[float]
    level: bool


def is_level(costs: Sequence[float]) -> bool:
    """Compares pairs of rounds, since one round alone is noisy."""
    return len(costs) >= 4 and sum(costs[-2:]) >= (1 - FALL_MAX) * sum(costs[-4:-2])


def load_until_level(
    bed: Testbed, kinds: Sequence[str], settings: Settings, least_bytes: int, limit_s: float
) -> WarmUp:
    producers = [bed.producer(kind, {**batching(kind, 16384), **settings}) for kind in kinds]
    records = bed.options.pass_bytes // RECORD_BYTES
    round_bytes = records * RECORD_BYTES * len(producers)
    deadline = time.monotonic() + limit_s
    costs: list[float] = []
    level = False
    while not costs or (not level and time.monotonic() < deadline):
        bed.clear()
        topic = bed.topic()
        before = bed.cpu()
        for producer in producers:
            producer.produce(topic, records)
        costs.append((bed.cpu() - before).brokers_s * GIB / round_bytes)
        level = len(costs) * round_bytes >= least_bytes and is_level(costs)
    bed.end_row()
    return WarmUp(round_bytes, costs, level)


def warm_up(bed: Testbed) -> WarmUp:
    least_bytes = 0 if bed.system.name == TIDEMARK else bed.options.warm_up_bytes
    done = load_until_level(bed, KINDS, {}, least_bytes, bed.options.warm_up_s)
    bed.warm = True
    return done
