"""One system's cluster, kept warm from row to row, and the means to load and check it."""

import itertools
import os
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.clients import Generator, Topic
from bench.options import MIB, Options
from bench.results import BenchError
from bench.systems import System
from bench.usage import Cpu, cpu_now
from harness import Cluster, Node, wait_for
from harness.client import LATEST, succeeded
from harness.node import Settings

PARTITIONS = 6
RECOVERY_TIMEOUT_S = 90


class Testbed:
    def __init__(
        self, system: System, options: Options, directory: Path, shared: dict[str, list[float]]
    ) -> None:
        self.kafka_figures = shared  # Measured earlier in this run, for later rows to build on.
        self.system = system
        self.options = options
        self.client_versions: dict[str, str] = {}
        self.warm = False
        self.preparations: Sequence[Callable[[str, Cluster], None]] = ()
        self._directory = directory
        self._numbers = itertools.count()
        self._cluster: Cluster | None = None
        self._topics: list[Topic] = []
        self._generators: list[Generator] = []

    @property
    def cluster(self) -> Cluster:
        """Started on first use."""
        if self._cluster is None:
            try:
                cluster = self.replace_cluster()
                for prepare in self.preparations:
                    prepare(self.system.name, cluster)
                cluster.start()
            except BaseException:
                self.close()  # Or the next row would take it for a ready one.
                raise
        assert self._cluster is not None
        return self._cluster

    def replace_cluster(self) -> Cluster:
        """A new cluster with no data, which the caller starts."""
        self.close()
        self._cluster = self.system.new_cluster(self._directory / f"cluster{next(self._numbers)}")
        return self._cluster

    @contextmanager
    def reconfigured(self, settings: Settings | Callable[[Node], Settings]) -> Iterator[None]:
        """Restarts the nodes with these settings, and then without. A JVM would be cold again."""
        cluster = self.cluster
        before = {node: node.settings for node in cluster.nodes.values()}

        def restart(extra: Settings | Callable[[Node], Settings]) -> None:
            self.end_row()
            self.clear()
            cluster.stop()
            for node, own in before.items():
                node.settings = {**own, **(extra(node) if callable(extra) else extra)}
            cluster.start()

        try:
            restart(settings)
            yield
            restart({})
        except BaseException:
            self.close()
            raise

    def producer(self, kind: str, settings: Settings) -> Generator:
        return self._generator(kind, "producer", settings, yields=False)

    def consumer(self, kind: str, settings: Settings, yields: bool = False) -> Generator:
        """One that yields gets only the CPU that nothing else wants."""
        return self._generator(kind, "consumer", settings, yields)

    def topic(
        self,
        partitions: int = PARTITIONS,
        settings: Settings | None = None,
        replicas: Sequence[int] = (1, 2, 3),
    ) -> Topic:
        """Leaders rotate through `replicas`, so that both systems get the same placement."""
        topic = Topic(f"bench-{next(self._numbers)}", partitions)
        order = list(replicas)
        firsts = (partition % len(order) for partition in range(partitions))
        assignment = [order[first:] + order[:first] for first in firsts]
        settings = {**({"min.insync.replicas": 1} if len(order) == 1 else {}), **(settings or {})}
        self.cluster.client.create_topic(topic.name, assignment=assignment, settings=settings)
        self._topics.append(topic)
        return topic

    def wide_topic(self) -> Topic:
        """Kept from row to row, since it is slow to create and to delete."""
        partitions = self.options.many_partitions
        if [topic.partitions for topic in self._topics] != [partitions]:
            self.clear()
            self.topic(partitions)
        return self._topics[0]

    def cpu(self) -> Cpu:
        return cpu_now(node.pid for node in self.cluster.nodes.values())

    def stored(self, topic: Topic) -> int:
        """How many records are below the high watermarks."""
        client = self.cluster.client

        def ends() -> list[int]:
            return [
                succeeded(answer)[0].offset
                for leader, partitions in client.wait_leaders(topic.name).items()
                for answer in client.try_list_offsets(leader, topic.name, LATEST, partitions)
            ]

        return sum(wait_for(ends, f"the end offsets of {topic.name}"))

    def verify(self, topic: Topic, acknowledged: int) -> None:
        """Exactly what was acknowledged is stored, and no replica was spared the work."""
        stored = 0

        def caught_up() -> bool:  # Under acks=n the high watermark follows the answer.
            nonlocal stored
            stored = self.stored(topic)
            return stored >= acknowledged

        wait_for(caught_up, f"{topic.name} to show the {acknowledged} records acknowledged")
        if stored != acknowledged:
            raise BenchError(f"{acknowledged} records were acknowledged, but {stored} are stored")
        if not self.is_in_sync(topic):
            raise BenchError(f"a replica of {topic.name} fell out of sync")

    def is_in_sync(self, topic: Topic) -> bool:
        partitions = self.cluster.client.partitions(topic.name)
        return all(len(p.isr_nodes) == len(p.replica_nodes) for p in partitions)

    def delete(self, topics: Sequence[Topic]) -> None:
        """Returns when their files are gone, and their space is free."""
        for topic in topics:
            self._delete(topic)
            self._topics.remove(topic)

        def has_any(node: Node) -> bool:
            named = any(any(node.data_dir.glob(f"{topic.name}-*")) for topic in topics)
            return named or (node.running and node.deleted_bytes_held() > MIB)

        wait_for(
            lambda: not any(map(has_any, self.cluster.brokers)),
            "deleted topics to leave the disk",
            RECOVERY_TIMEOUT_S,
        )

    def clear(self) -> None:
        if self._topics:
            self.delete(list(self._topics))

    def rest(self) -> None:
        """The cost of a page of cache depends on how lately it was freed: make that equal."""
        self.clear()
        os.sync()
        time.sleep(self.options.pause_s)

    def end_row(self) -> None:
        self._close_generators()
        if self._cluster is not None and (problems := self._cluster.problems()):
            raise BenchError("; ".join(problems))

    def abandon_row(self) -> None:
        """Keeps a cluster that is whole, since warming another takes minutes."""
        self._close_generators()
        if self._cluster and (
            self._cluster.problems() or len(self._cluster.client.reachable()) < 3
        ):
            self.close()

    def close(self) -> None:
        """Keeps the logs and deletes the data."""
        self._close_generators()
        if self._cluster is not None:
            self._cluster.close()
            for node in self._cluster.nodes.values():
                shutil.rmtree(node.data_dir, ignore_errors=True)
        self._cluster, self._topics, self.warm = None, [], False

    def _delete(self, topic: Topic) -> None:
        client = self.cluster.client
        wait_for(lambda: succeeded(client.try_delete_topic(topic.name)), f"{topic.name} to go")

    def _generator(self, kind: str, role: str, settings: Settings, yields: bool) -> Generator:
        settings = {"bootstrap.servers": self.cluster.bootstrap, **settings}
        generator = Generator(kind, role, settings, self._directory / "clients.log", yields)
        self._generators.append(generator)
        self.client_versions[kind] = generator.await_version()
        return generator

    def _close_generators(self) -> None:
        while self._generators:
            self._generators.pop().close()
