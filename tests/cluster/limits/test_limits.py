"""Each limit refuses what is past it, names its setting, and leaves the rest served."""

import re
import struct
from contextlib import suppress

import pytest

from harness import wait_for, wait_until_equal
from harness.admin import BROKER, EVERY_BROKER, Admin
from harness.batches import build_batch
from harness.client import fetch_answer, fetch_fields, produce_answer, produce_fields
from harness.commands import Commands
from harness.crowd import GREETING, Crowd, gets_answer, wait_limit_hit, was_closed
from harness.groups import QUICK_GROUPS, ClassicMember, Group
from harness.logins import require_logins
from harness.paths import ROOT
from harness.protocol import Error
from harness.scenes import wait_replicated
from harness.transactions import Producer
from harness.web import Web

OPEN_HTTP = {"http.login.required": False}
ONE_SHARD = QUICK_GROUPS | {
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
}


@pytest.fixture
def limited(new_cluster):
    """One node with these settings, and topic "t"."""

    def make(settings):
        cluster = new_cluster(ONE_SHARD | settings, brokers=1)
        cluster.client.create_topic("t")
        return cluster[1], cluster.client

    return make


def test_the_manual_has_every_limit_with_its_default(shared):
    metrics = Web(shared[1]).get("/metrics").text
    counted = set(re.findall(r'limit_hits_total\{setting="([a-z.]+)"', metrics))
    row = r"(?m)^\| `([a-z.]+)` \| `?([-\d,]+)`?"
    documented = dict(re.findall(row, (ROOT / "docs/limits.md").read_text()))
    defaults = dict(re.findall(row, (ROOT / "docs/configuration.md").read_text()))
    assert counted == set(documented)
    for name in counted:
        assert documented[name].replace(",", "") == defaults[name], name


def test_size_and_elements_of_a_request(limited):
    node, client = limited({"socket.request.max.bytes": 5000, "socket.request.max.elements": 50})
    assert len(client.metadata([f"t{i}" for i in range(50)]).topics) == 50
    with pytest.raises(ConnectionResetError):
        client.metadata([f"t{i}" for i in range(51)])
    wait_limit_hit(node, "socket.request.max.elements")
    with pytest.raises(ConnectionResetError):
        client.try_produce(1, "t", build_batch([bytes(5000)]))
    wait_limit_hit(node, "socket.request.max.bytes")
    assert client.produce("t", [bytes(4000)]) == 0


def test_decompressed_size_of_a_batch(limited):
    node, client = limited({"max.decompressed.batch.bytes": 100_000})
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        refusal = client.try_produce(1, "t", build_batch([bytes(100_000)], codec=codec))
        assert refusal.error_code == Error.MESSAGE_TOO_LARGE
        assert "max.decompressed.batch.bytes" in refusal.error_message
        client.produce_batch("t", build_batch([bytes(99_000)], codec=codec))
    wait_limit_hit(node, "max.decompressed.batch.bytes")
    assert client.offset("t") == 4


@pytest.mark.threads
def test_connections_of_an_address(limited):
    overrides = "localhost:100, 127.0.0.3:4,127.0.0.4:0"
    node, _ = limited({"max.connections.per.ip": 2, "max.connections.per.ip.overrides": overrides})
    for source, allowed in [("127.0.0.2", 2), ("127.0.0.3", 4), ("127.0.0.4", 0)]:
        with Crowd(node, source) as crowd:
            assert [crowd.is_served() for _ in range(allowed + 1)] == [True] * allowed + [False]
    wait_limit_hit(node, "max.connections.per.ip")
    with Crowd(node) as crowd:
        wait_for(crowd.is_served, "the address to have room again")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("max.connections.per.ip.overrides=127.0.0.1", "HOST:COUNT"),
        ("max.connections.per.ip.overrides=127.0.0.1:-1", "HOST:COUNT"),
        ("max.connections.per.ip=0", "refuses every client"),
        ("queued.max.request.bytes=1000", "at least socket.request.max.bytes"),
    ],
)
def test_limits_that_cannot_work_stop_the_start(tmp_path, setting, cause):
    (tmp_path / "server.properties").write_text(f"{setting}\n")
    assert cause in Commands(cwd=tmp_path).failure("serve", "server.properties", status=2)


def test_a_change_that_no_client_could_undo_is_refused(limited):
    _, client = limited({})
    for name, least in [
        ("max.connections", 1),
        ("max.connections.per.ip", 1),
        ("socket.request.max.elements", 10),
        ("connections.max.handshake.ms", 100),
    ]:
        for broker in (1, EVERY_BROKER):
            refusal = Admin(client).try_edit(BROKER, broker, (name, 0, str(least - 1)))
            assert refusal.error_code == Error.INVALID_REQUEST
            assert f"{name} must be at least {least}," in refusal.error_message
    for elements in (10, None):
        Admin(client).configure(BROKER, EVERY_BROKER, {"socket.request.max.elements": elements})


def test_one_broker_of_several_may_be_closed_to_clients(shared):
    closing = ("max.connections", 0, "0")
    answer = Admin(shared.client).try_edit(BROKER, 1, closing, validate_only=True)
    assert answer.error_code == Error.NONE


@pytest.mark.parametrize("prepare", [lambda _: None, require_logins], ids=["open", "sasl"])
def test_followers_get_in_while_silent_clients_hold_every_connection(new_trio, prepare):
    cluster = new_trio(settings=OPEN_HTTP | {"max.connections": 30}, before_start=prepare)
    cluster.stop(2)
    with cluster.client.connect(1) as producer, Crowd(cluster[1]) as crowd:
        producer.call("Produce", 11, **produce_fields("t", build_batch([b"missed"])))
        for _ in range(300):
            crowd.join()
        wait_until_equal(lambda: Web(cluster[1]).metric("connections"), 30, "the connections")
        cluster.launch(2)
        wait_until_equal(
            lambda: sorted(cluster.client.partition("t", broker=3).isr_nodes), [1, 2, 3], "the ISR"
        )
        cluster[2].wait_for_log("INFO +ready")
    wait_limit_hit(cluster[1], "max.connections")
    wait_replicated(cluster, "t")


def test_time_and_size_before_the_login(new_cluster):
    cluster = new_cluster(OPEN_HTTP, brokers=1, start=False)
    require_logins(cluster)
    cluster.start()
    node, client = cluster[1], cluster.client
    client.create_topic("t")
    with client.connect() as known, Crowd(node) as crowd:
        assert not gets_answer(crowd.join(struct.pack(">i", 524_289)))
        wait_limit_hit(node, "sasl.server.max.receive.size")
        Admin(client).configure(BROKER, 1, {"connections.max.handshake.ms": 300})
        dawdler = crowd.join()

        def is_cut_off():  # What may be asked before a login buys it no time.
            with suppress(ConnectionError):
                dawdler.sendall(GREETING)
            return not gets_answer(dawdler)

        wait_for(is_cut_off, "the connection to be closed")
        wait_limit_hit(node, "connections.max.handshake.ms")
        large = produce_fields("t", build_batch([bytes(600_000)]))
        assert produce_answer(known.call("Produce", 11, **large)).error_code == Error.NONE


def test_idle_time(limited):
    node, _ = limited({"connections.max.idle.ms": 500})
    with Crowd(node) as crowd:
        assert not gets_answer(crowd.join())
    wait_limit_hit(node, "connections.max.idle.ms")


def test_a_request_that_trickles_is_cut_off_but_not_one_that_waits_for_us(limited):
    node, client = limited({"connections.max.receive.ms": 300})
    with client.connect() as patient, Crowd(node) as crowd:
        patient.send("Fetch", 12, **fetch_fields("t", {0: 0}, max_wait_ms=60_000))
        patient.send("ApiVersions", 0)
        idle, trickler = crowd.join(), crowd.join(struct.pack(">i", 10**6))

        def is_cut_off():
            with suppress(ConnectionError):
                trickler.send(b"x")
            return was_closed(trickler)

        wait_for(is_cut_off, "the trickler to be cut off")
        client.produce("t", [b"x"])
        assert fetch_answer(patient.receive()).high_watermark == 1
        assert patient.receive().api_keys
        idle.sendall(GREETING)
        assert gets_answer(idle)
    wait_limit_hit(node, "connections.max.receive.ms")


def test_a_connection_that_does_not_read_is_not_read_until_it_does(limited):
    node, client = limited({"queued.max.connection.bytes": 100_000})
    client.produce("t", [bytes(10**6)])
    with client.connect() as connection:
        for _ in range(40):  # More than the kernel's buffers take.
            connection.send("Fetch", 12, **fetch_fields("t", {0: 0}, partition_max_bytes=1))
        connection.send("Produce", 11, **produce_fields("t", build_batch([b"behind"])))
        wait_limit_hit(node, "queued.max.connection.bytes")
        assert client.offset("t") == 1
        for _ in range(41):
            connection.receive()
    assert client.offset("t") == 2


def test_fetch_sessions(limited):
    node, client = limited({"max.incremental.fetch.session.cache.slots": 1})
    client.produce("t", [b"x"])
    fields = fetch_fields("t", {0: 0}, session_epoch=0)
    with client.connect() as first, client.connect() as second:
        assert first.call("Fetch", 12, **fields).session_id != 0
        plain = second.call("Fetch", 12, **fields)
        assert (plain.session_id, fetch_answer(plain).high_watermark) == (0, 1)
    wait_limit_hit(node, "max.incremental.fetch.session.cache.slots")


def test_partitions(limited):
    node, client = limited({"max.partitions": 5})
    admin = Admin(client)
    client.create_topic("u", 3)
    for refusal in (client.try_create_topic("v", 2), admin.try_grow("u", 5)):
        assert refusal.error_code == Error.POLICY_VIOLATION
        assert "max.partitions is 5" in refusal.error_message
    wait_limit_hit(node, "max.partitions")
    admin.configure(BROKER, EVERY_BROKER, {"max.partitions": 1})  # What exists goes on.
    assert admin.try_edit(2, "u", ("retention.ms", 0, "5000")).error_code == Error.NONE
    admin.configure(BROKER, EVERY_BROKER, {"max.partitions": 6})
    client.create_topic("v", 2)


def test_producer_ids(limited):
    node, client = limited({"max.producers.per.partition": 2})

    def write(producer, sequence):
        batch = build_batch([b"x"], producer_id=producer, producer_epoch=0, sequence=sequence)
        return client.try_produce(1, "t", batch).error_code

    producers = [client.new_producer_id() for _ in range(3)]
    assert [write(each, 0) for each in producers] == [0, 0, Error.THROTTLING_QUOTA_EXCEEDED]
    assert write(producers[0], 1) == Error.NONE
    wait_limit_hit(node, "max.producers.per.partition")


def test_groups_and_their_memory(limited):
    node, client = limited({"group.shard.max.groups": 2, "group.shard.max.bytes": 50_000})
    first, second, third = (Group(client, name) for name in "abc")
    commits = [group.commit("t", {0: 1}) for group in (first, second, third)]
    assert commits == [[0], [0], [Error.INVALID_COMMIT_OFFSET_SIZE]]
    assert third.beat("m", 0, topics=["t"]).error_code == Error.GROUP_MAX_SIZE_REACHED
    wait_limit_hit(node, "group.shard.max.groups")
    large = ClassicMember(first, metadata=bytes(50_000))
    assert large.join(version=3).error_code == Error.GROUP_MAX_SIZE_REACHED
    wait_limit_hit(node, "group.shard.max.bytes")
    assert first.commit("t", {0: 2}) == [0]


def test_members(limited):
    node, client = limited({"group.max.size": 1, "group.consumer.max.size": 1})
    classic, modern = Group(client, "classic"), Group(client, "modern")
    ClassicMember(classic).settle()
    assert ClassicMember(classic).join(version=3).error_code == Error.GROUP_MAX_SIZE_REACHED
    wait_limit_hit(node, "group.max.size")
    joins = [modern.beat(member, 0, topics=["t"]).error_code for member in "ab"]
    assert joins == [0, Error.GROUP_MAX_SIZE_REACHED]
    wait_limit_hit(node, "group.consumer.max.size")


def test_transactional_ids_and_their_memory(limited):
    node, client = limited({"transaction.shard.max.ids": 2, "transaction.shard.max.bytes": 10_000})
    answers = [Producer(client, name).init() for name in ("a", "x" * 10_000, "b", "c", "a")]
    assert answers == [0, Error.POLICY_VIOLATION, 0, Error.POLICY_VIOLATION, 0]
    wait_limit_hit(node, "transaction.shard.max.ids")
    wait_limit_hit(node, "transaction.shard.max.bytes")
