"""The brokers that are measured, and their settings."""

from dataclasses import dataclass
from pathlib import Path

from bench.options import Options
from harness import Cluster, ClusterSpec, KafkaCluster, TidemarkCluster
from harness.node import Settings

TIDEMARK, KAFKA, KAFKA_TUNED = "tidemark", "kafka", "kafka-tuned"
NAMES = (TIDEMARK, KAFKA, KAFKA_TUNED)

SHARED_SETTINGS = {"min.insync.replicas": 2, "auto.create.topics.enable": False}
# Kafka would keep a deleted topic's files for a minute, which fills the disk.
PROMPT_DELETION = {"log.segment.delete.delay.ms": 500, "log.initial.task.delay.ms": 500}


@dataclass(frozen=True)
class System:
    name: str
    settings: Settings

    def new_cluster(self, directory: Path) -> Cluster:
        kind = TidemarkCluster if self.name == TIDEMARK else KafkaCluster
        return kind(directory, ClusterSpec(settings=self.settings))


def system_named(name: str, options: Options) -> System:
    own: dict[str, Settings] = {
        TIDEMARK: {},
        KAFKA: PROMPT_DELETION,
        KAFKA_TUNED: PROMPT_DELETION | _quick_kafka_failover(options.kafka_session_ms),
    }
    return System(name, {**SHARED_SETTINGS, **own[name]})


def _quick_kafka_failover(session_ms: int) -> dict[str, int]:
    """Every timer between a failure and a new leader, scaled to the session."""
    return {
        "broker.session.timeout.ms": session_ms,
        "broker.heartbeat.interval.ms": session_ms // 6,
        # An idle Raft fetch is held for 500 ms, so a time-out near that would elect for ever.
        "controller.quorum.fetch.timeout.ms": max(session_ms * 2 // 3, 750),
        "controller.quorum.request.timeout.ms": max(session_ms * 2 // 3, 750),
        "controller.quorum.election.timeout.ms": session_ms // 3,
        "controller.quorum.election.backoff.max.ms": session_ms // 6,
    }
