"""Real broker processes, and exact ways to talk to them, for tests, benchmarks and fault runs."""

import os

from harness.cluster import Cluster, ClusterSpec
from harness.kafka_cluster import KafkaCluster
from harness.node import Node
from harness.tidemark_cluster import TidemarkCluster
from harness.waiting import holds_for, wait_for, wait_until_equal

# A developer's own settings would win over each node's file, and lead it to real data.
for _name in list(os.environ):
    _is_setting = _name.startswith(("TIDEMARK_", "KAFKA_", "NOTIFY_SOCKET"))
    if _is_setting and not _name.startswith(("TIDEMARK_BIN", "TIDEMARK_TEST_")):
        del os.environ[_name]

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
