"""The cluster under test, with its network and disks."""

import re
import shutil
import time
from collections import Counter
from pathlib import Path

from chaos.disk import Disk
from chaos.history import Partition
from chaos.network import Network
from chaos.schedule import NODES
from harness import ClusterSpec, Node, TidemarkCluster
from harness.node import Settings

# Failure detection keeps its defaults. These make rare work frequent.
SETTINGS = {
    "min.insync.replicas": 2,
    "auto.create.topics.enable": False,
    "num.network.threads": 2,
    "log.segment.bytes": 256 * 1024,
    "leader.imbalance.check.interval.seconds": 1,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
    "group.initial.rebalance.delay.ms": 0,
    "metadata.log.max.entries.between.snapshots": 64,
    "replica.high.watermark.checkpoint.interval.ms": 500,
}
_READY = re.compile(r"INFO +ready\b")


class Rig:
    def __init__(self, directory: Path, settings: Settings) -> None:
        self.network = Network(NODES)
        spec = ClusterSpec(
            brokers=len(NODES),
            settings={**SETTINGS, **settings},
            hosts={node: Network.address(node) for node in NODES},
            prefixes={node: Network.prefix(node) for node in NODES},
        )
        self.cluster = TidemarkCluster(directory, spec)
        self.disks = {node: Disk(self.cluster[node]) for node in NODES}
        self.partitions: list[Partition] = []
        self.effects: Counter[str] = Counter()  # Evidence that the faults had teeth.
        self._journal = directory / "faults.log"

    def create_topic(self, name: str, settings: Settings) -> list[Partition]:
        assignment = [NODES[first:] + NODES[:first] for first in range(len(NODES))]
        self.cluster.client.create_topic(name, assignment=assignment, settings=settings)
        partitions = [(name, index) for index in range(len(assignment))]
        self.partitions += partitions
        return partitions

    def replicas(self, partition: Partition) -> list[int]:
        return list(self.cluster.client.partition(*partition).replica_nodes)

    def note(self, text: str) -> None:
        """Stamped as the nodes' logs are, so that `sort` merges them."""
        now = time.time()
        stamp = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now))
        with self._journal.open("a") as journal:
            print(f"{stamp}.{int(now % 1 * 1000):03}Z FAULT {text}", file=journal)

    @staticmethod
    def has_been_ready(node: Node) -> bool:
        return _READY.search(node.log(this_run=True)) is not None

    def check_alive(self) -> None:
        """For when no fault is in force."""
        for node in self.cluster.nodes.values():
            assert node.running, f"{node} ended by itself with status {node.wait_exit()}"

    def keep_data(self) -> None:
        """The disks go with the sandbox."""
        for node in self.cluster.nodes.values():
            if node.data_dir.exists():
                shutil.copytree(node.data_dir, node.directory / "data")
