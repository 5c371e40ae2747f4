"""Apache Kafka in KRaft mode, from the jars that `make kafka-jars` fetches."""

import subprocess
from collections.abc import Sequence

from harness.cluster import Cluster
from harness.node import Node
from harness.paths import java_tool, kafka_classpath
from harness.waiting import wait_for

CLUSTER_ID = "dGlkZW1hcmstaGFybmVzcw"


class KafkaCluster(Cluster):
    # The heap and collector that Kafka's start script chooses. Set it before starting.
    jvm_options: Sequence[str] = (
        *("-Xms1G", "-Xmx1G", "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20"),
        *("-XX:InitiatingHeapOccupancyPercent=35", "-XX:+ExplicitGCInvokesConcurrent"),
        "-XX:MaxInlineLevel=15",
    )

    def command(self, node: Node) -> list[str]:
        return [
            *("java", *self.jvm_options, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"),
            *("-cp", kafka_classpath(), "kafka.Kafka", str(node.properties_path)),
        ]

    def prepare(self, *node_ids: int) -> None:
        super().prepare(*node_ids)
        for node in self._select(node_ids):
            if (node.data_dir / "meta.properties").exists():
                continue
            command = java_tool("kafka.tools.StorageTool")
            command += ["format", "-t", CLUSTER_ID, "-c", str(node.properties_path)]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            assert done.returncode == 0, f"could not format {node}: {done.stdout}{done.stderr}"

    def raft_leader(self) -> Node:
        def leader() -> Node | None:
            topic = {"topic_name": "__cluster_metadata", "partitions": [{"partition_index": 0}]}
            reply = self.client.call(None, "DescribeQuorum", 1, topics=[topic])
            if reply.error_code != 0:
                return None
            node = self.nodes.get(reply.topics[0].partitions[0].leader_id)
            return node if node and node.running and not node.frozen else None

        return wait_for(leader, "a Raft leader")
