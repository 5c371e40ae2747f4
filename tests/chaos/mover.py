"""An operator who keeps reassigning one topic's partitions, whatever else is going on."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from chaos.history import Partition
from chaos.rig import Rig
from chaos.schedule import NODES
from harness.protocol import Error

INTERVAL_S_MAX, ANSWER_TIMEOUT_S = 0.6, 1
CANCEL_SHARE = 0.2


class Mover:
    def __init__(self, rig: Rig, partitions: Sequence[Partition], seed: int) -> None:
        self._rig, self._partitions, self._rng = rig, partitions, random.Random(seed)
        self._busy, self._stop = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._busy:
            yield

    def stop(self) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.wait(self._rng.uniform(0, INTERVAL_S_MAX)):
            with self._busy, suppress(OSError):
                self._move()

    def _move(self) -> None:
        rng = self._rng
        topic, index = rng.choice(self._partitions)
        cancels = rng.random() < CANCEL_SHARE
        replicas = None if cancels else rng.sample(NODES, rng.choice([2, 2, 3]))
        self._rig.note(f"asking to move {topic}-{index} to {replicas}")
        wanted = [{"name": topic, "partitions": [{"partition_index": index, "replicas": replicas}]}]
        with self._rig.cluster.client.connect(rng.choice(NODES), ANSWER_TIMEOUT_S) as connection:
            answer = connection.call("AlterPartitionReassignments", 1, topics=wanted)
        if answer.error_code == Error.NONE == answer.responses[0].partitions[0].error_code:
            self._rig.effects["moves cancelled" if cancels else "moves begun"] += 1
