"""This build opens the data directory of every release, whole. tests/upgrade makes them."""

from dataclasses import replace

import pytest

from harness.admin import BROKER, TOPIC, Admin
from harness.batches import CODECS, Record, build_batch
from harness.client import EARLIEST
from harness.commands import Commands
from harness.groups import Group
from harness.logins import admits, require_logins
from harness.protocol import Error
from harness.quotas import CONSUME, DEFAULT, PRODUCE, rates_of
from harness.transactions import Producer, read_committed, wait_committed
from harness.waiting import wait_for
from upgrade.fixture import (
    ALLOW,
    EARLY,
    LATE,
    LITERAL,
    READ,
    SETTINGS,
    WRITTEN_MS,
    archives,
    unpack,
)


def check_metadata(client, facts):
    metadata = client.metadata(None)
    assert metadata.cluster_id == facts["cluster_id"]
    assert {topic.name: str(topic.topic_id) for topic in metadata.topics} == facts["topic_ids"]
    counts = {topic.name: len(topic.partitions) for topic in metadata.topics}
    internal = {"__consumer_offsets": 1, "__transaction_state": 1}
    assert counts == {"orders": 2, "prices": 1, "payments": 1, **internal}

    def value(kind, name, setting):
        return Admin(client).settings(kind, name)[setting].value

    assert value(TOPIC, "orders", "segment.bytes") == "1024"
    assert value(TOPIC, "orders", "max.message.bytes") == "4096"
    assert value(TOPIC, "prices", "cleanup.policy") == "compact"
    assert value(TOPIC, "payments", "retention.ms") == "-1"
    assert value(BROKER, 1, "fetch.max.bytes") == str(2 << 20)


def check_records(client, facts):
    written = []
    for tag in ("first", "second"):
        for turn, codec in enumerate(CODECS):
            value, headers = f"{tag} {codec}".encode().ljust(400), (("turn", b"%d" % turn),)
            written.append(Record(value, b"key", headers, WRITTEN_MS + turn, len(written)))
    assert client.offset("orders", EARLIEST) == 1
    assert client.consume("orders") == written[1:]
    assert client.offset("orders", WRITTEN_MS + 3) == 3
    assert client.try_epoch_end(1, "orders", 0).end_offset == 5
    prices = [(record.offset, record.key, record.value) for record in client.consume("prices")]
    assert prices == [(2, b"a", b"2"), (3, b"b", None), (4, b"c", b"1")]

    identity = {"producer_id": facts["idempotent_producer"], "producer_epoch": 0}
    record = Record(b"once", timestamp=WRITTEN_MS)
    for sequence in (0, 1):
        batch = build_batch([record], sequence=sequence, **identity)
        assert client.produce_batch("orders", batch, partition=1) == sequence
    assert client.values("orders", 1) == [b"once", b"once"]
    given = [
        facts["idempotent_producer"],
        *(p for p, _ in facts["transactional_producers"].values()),
    ]
    assert client.new_producer_id() > max(given)


def check_groups_and_transactions(client, facts):
    readers, movers = Group(client, "readers"), Group(client, "movers")
    assert readers.offsets() == {("orders", 0): 4, ("orders", 1): 1}
    assert (readers.describe().group_state, readers.describe().protocol_type) == (
        "Empty",
        "consumer",
    )
    assert movers.offsets() == {}
    assert read_committed(client, "payments") == ([b"committed"], False)

    producers = {}
    for name, state in (("ended", "CompleteCommit"), ("open", "Ongoing")):
        producer = producers[name] = Producer(client, name)
        producer.producer_id, producer.epoch = facts["transactional_producers"][name]
        described = producer.describe()
        assert (described.transaction_state, described.producer_id) == (state, producer.producer_id)
    assert producers["open"].end(commit=True) == Error.NONE
    wait_committed(client, "payments", [b"committed", b"open"])
    wait_for(lambda: movers.offsets() == {("orders", 0): 7}, "the transaction's offsets")


def check_security(client):
    anything = {"resource_type_filter": 1, "pattern_type_filter": 1, "operation": 1}
    anything |= dict.fromkeys(("resource_name_filter", "principal_filter", "host_filter"))
    resources = client.call(None, "DescribeAcls", 3, permission_type=1, **anything).resources
    assert {
        (r.resource_name, r.pattern_type, a.principal, a.host, a.operation, a.permission_type)
        for r in resources
        for a in r.acls
    } == {
        ("orders", LITERAL, "User:early", "*", READ, ALLOW),
        ("prices", LITERAL, "User:late", "*", READ, ALLOW),
    }
    for login, topic, rate in ((EARLY, "orders", 1_000_000), (LATE, "prices", 2_000_000)):
        assert [each.name for each in client.logged_in(login).metadata(None).topics] == [topic]
        assert not admits(client, replace(login, password="wrong"))
        assert rates_of(client, {"user": login.user}) == {CONSUME: rate}
    assert rates_of(client, {"client-id": DEFAULT}) == {PRODUCE: 3_000_000}


def test_there_is_a_fixture():
    assert archives()


@pytest.mark.parametrize("archive", archives(), ids=lambda path: path.stem)
def test_directory_of_a_release_opens_whole(new_cluster, archive):
    cluster = new_cluster(SETTINGS, brokers=1, start=False)
    facts = unpack(archive, cluster[1])
    Commands().text("dump", "--verify", cluster[1].data_dir)
    require_logins(cluster)
    cluster.start()
    for topic in facts["topic_ids"]:
        cluster.client.wait_leaders(topic)
    check_metadata(cluster.client, facts)
    check_records(cluster.client, facts)
    check_groups_and_transactions(cluster.client, facts)
    check_security(cluster.client)
    log = cluster[1].log()
    assert 'last_stop="clean"' in log
    assert not [word for word in ("ERROR", "corrupt", "torn", "missing") if word in log]
