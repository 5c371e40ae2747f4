"""Runs each script against one node of Apache Kafka and one of tidemark, and compares."""

import fnmatch
import re
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from kafka_codec import api_names
from session import Session

from harness import ClusterSpec, KafkaCluster, TidemarkCluster
from harness.paths import ROOT

SETTINGS = {
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "broker.rack": "east",
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    # The defaults put off a group's next assignment, which would make its epochs a matter of luck.
    "group.consumer.assignment.interval.ms": 0,
}
KAFKA_SETTINGS = {
    "group.consumer.assignor.offload.enable": False,
    "group.coordinator.append.linger.ms": 0,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 50,
}
ABSENT = "(absent)"


@pytest.fixture(scope="session")
def brokers(tmp_path_factory):
    spec = ClusterSpec(brokers=1, settings=SETTINGS | KAFKA_SETTINGS)
    kafka = KafkaCluster(tmp_path_factory.mktemp("kafka"), spec)
    kafka.jvm_options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    spec = ClusterSpec(brokers=1, settings=SETTINGS)
    ours = TidemarkCluster(tmp_path_factory.mktemp("tidemark"), spec)
    with ExitStack() as running:
        running.enter_context(ours)
        running.enter_context(kafka)
        listed = Session(ours[1], {}, "").peek("ApiVersions", 0)["api_keys"]
        names = api_names()
        served = {
            names[a["api_key"]]: range(a["min_version"], a["max_version"] + 1) for a in listed
        }
        yield SimpleNamespace(kafka=kafka[1], ours=ours[1], served=served, used=set())
        assert ours.stop() == {1: 0}, ours.logs()
        assert not ours.problems(), ours.logs()


@pytest.fixture(scope="session")
def manual():
    return (ROOT / "docs" / "compatibility.md").read_text()


def differences(kafka, ours):
    paths = dict.fromkeys([*kafka.answer, *ours.answer])
    pairs = {
        path: (kafka.answer.get(path, ABSENT), ours.answer.get(path, ABSENT)) for path in paths
    }
    unequal = {path: pair for path, pair in pairs.items() if pair[0] != pair[1]}
    missing_items = tuple(f"{path}." for path in unequal if path.endswith("]"))
    return {path: pair for path, pair in unequal.items() if not path.startswith(missing_items)}


@pytest.fixture
def compare(request, brokers, manual):
    """Takes a script: a function of a Session."""

    def run(script):
        name = request.node.name.removeprefix("test_")[:40]
        kafka = Session(brokers.kafka, brokers.served, name)
        ours = Session(brokers.ours, brokers.served, name)
        script(kafka)
        script(ours)
        brokers.used |= ours.used
        assert ours.exchanges
        report, unused_excuses = [], {each.excuse for each in ours.exchanges if each.excuse}
        reported = []
        for expected, actual in zip(kafka.exchanges, ours.exchanges, strict=True):
            lines = []
            for path, (theirs, mine) in differences(expected, actual).items():
                names = re.split(r"\.(?![^[]*\])|[][]", path)
                if any(fnmatch.filter(names, pattern) for pattern in actual.excuse[1:]):
                    assert f"| {actual.excuse[0]} |" in manual, "docs/compatibility.md lacks it"
                    unused_excuses.discard(actual.excuse)
                else:
                    lines.append(f"    {path}: Kafka {theirs!r:.200}, tidemark {mine!r:.200}")
            if lines and lines not in reported:
                reported.append(lines)
                report += [actual.request, *lines[:40]]
        report += [f"no longer differs: {excuse}" for excuse in unused_excuses]
        if report:
            pytest.fail("\n".join(report), pytrace=False)

    return run
