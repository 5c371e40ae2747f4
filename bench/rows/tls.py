"""CPU for each GiB produced over TLS.

A restart would undo a JVM's warm-up, and the listener between brokers changes only with one. So the
usual row gives Kafka a TLS listener for clients from its start, and leaves its replication in the
clear; tidemark is measured that way, and again with everything encrypted.
"""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from bench.clients import LIBRDKAFKA
from bench.options import GIB
from bench.results import Metric, Sample
from bench.rows.produce import SMALL, Pass, passes
from bench.rows.row import Row
from bench.systems import TIDEMARK
from bench.testbed import Testbed
from bench.warm_up import load_until_level
from harness import Cluster, Node
from harness.certificates import Authority, Credential
from harness.node import Settings, join_address

SUITE = "TLS_AES_256_GCM_SHA384"  # What both choose by default.


@cache
def _credential(cluster_directory: Path) -> Credential:
    return Authority(cluster_directory / "certificates").issue("node")


@cache
def _address(node: Node) -> str:
    return join_address(node.host, node.claim_port())


def _settings(node: Node, between_nodes: str) -> Settings:
    plain = f"PLAINTEXT://{node.address},CONTROLLER://{node.controller_address}"
    return _credential(node.directory.parent).settings() | {
        "listeners": f"{plain},SSL://{_address(node)}",
        "listener.security.protocol.map": f"PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:{between_nodes}",
        "inter.broker.listener.name": between_nodes,
        "ssl.cipher.suites": SUITE,
    }


def _prepare(system: str, cluster: Cluster) -> None:
    if system != TIDEMARK:
        for node in cluster.nodes.values():
            node.settings.update(_settings(node, "PLAINTEXT"))


def _run(bed: Testbed, least_bytes: int, limit_s: float) -> tuple[list[Pass], Sample]:
    """The passes, and a note of how warm the path through TLS was."""
    settings = Credential(_credential(bed.cluster.directory).trusted).librdkafka()
    settings["bootstrap.servers"] = ",".join(map(_address, bed.cluster.brokers))
    warmth = load_until_level(bed, [LIBRDKAFKA], settings, least_bytes, limit_s)
    note = Metric("The warm-up over TLS ended level (1 is yes)", "", is_condition=True)
    return list(passes(bed, LIBRDKAFKA, SMALL, extra=settings)), Sample(note, warmth.level)


def _samples(title: str, measured: list[Pass]) -> Iterator[Sample]:
    for done in measured:
        yield Sample(Metric(f"{title}: broker CPU", "s/GiB", 1), done.broker_s_per_gib)
        yield Sample(Metric(f"{title}: throughput", "MiB/s"), done.mib_per_s)


def measure(bed: Testbed) -> Iterator[Sample]:
    titles = {"PLAINTEXT": "Clients", "SSL": "Clients, and on tidemark alone its nodes too"}
    limit_s = min(bed.options.tls_warm_up_s, bed.options.warm_up_s)
    if bed.system.name != TIDEMARK:
        measured, note = _run(bed, 2 * GIB, limit_s)
        for title in titles.values():
            yield from _samples(title, measured)
        yield note
        return
    for between_nodes, title in titles.items():
        with bed.reconfigured(partial(_settings, between_nodes=between_nodes)):
            measured, note = _run(bed, 0, limit_s)
        yield from _samples(title, measured)
        yield note


def measure_everywhere(bed: Testbed) -> Iterator[Sample]:
    title = "Clients and nodes"
    cluster = bed.replace_cluster()
    try:
        for node in cluster.nodes.values():
            node.settings.update(_settings(node, "SSL"))
        cluster.start()
        least_bytes = 0 if bed.system.name == TIDEMARK else bed.options.warm_up_bytes
        measured, note = _run(bed, least_bytes, bed.options.warm_up_s)
    finally:
        bed.close()
    yield from _samples(title, measured)
    yield note


ROWS = [Row("tls", "Produce over TLS, 16 KiB batches", measure, prepare=_prepare)]
RESTARTING_ROWS = [
    Row(
        "tls-everywhere",
        "Produce with TLS on every connection, 16 KiB batches",
        measure_everywhere,
        warm=False,
        default=False,
        fixed_s=lambda options: options.warm_up_s,
    )
]
