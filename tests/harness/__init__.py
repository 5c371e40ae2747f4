"""Real broker processes, and exact ways to talk to them, for tests, benchmarks and fault runs."""

from harness.cluster import Cluster, ClusterSpec
from harness.kafka_cluster import KafkaCluster
from harness.node import Node
from harness.tidemark_cluster import TidemarkCluster
from harness.waiting import holds_for, wait_for, wait_until_equal

__all__ = [
    "Cluster",
    "ClusterSpec",
    "KafkaCluster",
    "Node",
    "TidemarkCluster",
    "holds_for",
    "wait_for",
    "wait_until_equal",
]
