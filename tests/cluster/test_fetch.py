"""Fetch: limits, long poll, sessions and topic ids."""

import uuid

import pytest

from harness.batches import build_batch, parse_batches
from harness.client import fetch_answer, fetch_fields, fetched_values
from harness.protocol import Error

pytestmark = pytest.mark.kafka


def by_partition(response):
    return {p.partition_index: fetched_values(p) for t in response.responses for p in t.partitions}


@pytest.fixture
def three(client, name):
    """Three partitions led by broker 1."""
    return client.create_topic(name, assignment=[[1, 2]] * 3)


def test_every_fetch_version_reads(client, topic):
    client.produce(topic, [b"a", b"b"])
    topic_id = client.metadata([topic]).topics[0].topic_id
    for version in range(4, 18):
        response = client.call(
            1, "Fetch", version, **fetch_fields(topic, {0: 0}, topic_id=topic_id)
        )
        answer = fetch_answer(response)
        assert (answer.error_code, answer.high_watermark, answer.last_stable_offset) == (0, 2, 2)
        assert answer.log_start_offset == (0 if version >= 5 else -1)
        assert fetched_values(answer) == [b"a", b"b"]
        assert version < 13 or response.responses[0].topic_id == topic_id


def test_read_committed_sees_records_outside_transactions(client, topic):
    client.produce(topic, [b"a"])
    assert fetched_values(client.try_fetch(1, topic, 0, isolation_level=1)) == [b"a"]


def test_offset_inside_a_batch_returns_the_whole_batch(client, topic):
    client.produce(topic, [b"a"])
    client.produce(topic, [b"b", b"c", b"d"])
    assert fetched_values(client.try_fetch(1, topic, 2)) == [b"b", b"c", b"d"]


def test_errors_and_the_end_of_the_log_carry_empty_records_not_null(client, topic):
    client.produce(topic, [b"a"])
    cases = [
        (client.try_fetch(1, topic, 1), Error.NONE),
        (client.try_fetch(1, topic, 2), Error.OFFSET_OUT_OF_RANGE),
        (client.try_fetch(1, topic, -1), Error.OFFSET_OUT_OF_RANGE),
        (client.try_fetch(1, topic, 0, partition=1), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_fetch(1, topic, 0, partition=-1), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_fetch(1, f"{topic}-not", 0), Error.UNKNOWN_TOPIC_OR_PARTITION),
        (client.try_fetch(1, topic, 0, leader_epoch=99), Error.UNKNOWN_LEADER_EPOCH),
    ]
    assert [(a.error_code, a.records) for a, _ in cases] == [(error, b"") for _, error in cases]


def test_broker_without_the_partition_names_the_leader(shared, client, three):
    topic_id = client.metadata([three]).topics[0].topic_id
    response = client.call(3, "Fetch", 16, **fetch_fields(three, {0: 0}, topic_id=topic_id))
    assert fetch_answer(response).error_code == Error.NOT_LEADER_OR_FOLLOWER
    assert fetch_answer(response).current_leader.leader_id == 1
    assert [(e.node_id, e.port) for e in response.node_endpoints] == [(1, shared[1].port)]


def test_follower_serves_no_consumer(client, topic):
    client.produce(topic, [b"a"])
    answer = fetch_answer(client.call(2, "Fetch", 10, **fetch_fields(topic, {0: 0})))
    assert (answer.error_code, answer.records) == (Error.NOT_LEADER_OR_FOLLOWER, b"")


def test_unknown_topic_id(client):
    response = client.call(1, "Fetch", 13, **fetch_fields("", {0: 0}, topic_id=uuid.uuid4()))
    assert fetch_answer(response).error_code == Error.UNKNOWN_TOPIC_ID


def test_only_the_first_batch_may_exceed_the_limits(client, three):
    for partition in (1, 2):
        client.produce(three, [bytes(5000)], partition)
        client.produce(three, [b"second"], partition)
    for limit in ("max_bytes", "partition_max_bytes"):
        response = client.call(
            1, "Fetch", 12, **fetch_fields(three, {0: 0, 2: 0, 1: 0}, **{limit: 10})
        )
        assert list(by_partition(response).items()) == [(0, []), (2, [bytes(5000)]), (1, [])]


def test_limits_bound_the_answer(client, three):
    for partition in range(3):
        for _ in range(5):
            client.produce(three, [bytes(1000)], partition)
    fields = fetch_fields(three, {0: 0, 1: 0, 2: 0}, partition_max_bytes=3500, max_bytes=5000)
    answers = client.call(1, "Fetch", 12, **fields).responses[0].partitions
    assert [len(parse_batches(answer.records)) for answer in answers] == [3, 1, 0]
    assert sum(len(answer.records) for answer in answers) <= 5000


def test_large_answer_arrives_whole(client, topic):
    values = [bytes([i]) * 900_000 for i in range(12)]
    for value in values:
        client.produce(topic, [value])
    assert fetched_values(client.try_fetch(1, topic, 0, partition_max_bytes=20 << 20)) == values


@pytest.mark.threads
def test_parked_fetches_wake_when_any_of_their_partitions_grows(client, three):
    connections = [client.connect(1) for _ in range(6)]
    for connection in connections:
        connection.send("Fetch", 12, **fetch_fields(three, {0: 0, 1: 0, 2: 0}, max_wait_ms=600_000))
    assert not connections[0].has_answer(within_s=0.2)
    client.produce(three, [b"wake"], partition=1)
    for connection in connections:
        with connection:
            assert by_partition(connection.receive()) == {0: [], 1: [b"wake"], 2: []}


def test_fetch_stays_parked_until_min_bytes(client, topic):
    with client.connect(1) as connection:
        fields = fetch_fields(topic, {0: 0}, max_wait_ms=600_000, min_bytes=2000)
        connection.send("Fetch", 12, **fields)
        client.produce(topic, [b"small"])
        assert not connection.has_answer(within_s=0.3)
        client.produce(topic, [bytes(2000)])
        assert fetched_values(fetch_answer(connection.receive())) == [b"small", bytes(2000)]


def test_fetch_returns_what_there_is_after_max_wait(client, topic):
    client.produce(topic, [b"small"])
    answer = client.try_fetch(1, topic, 0, max_wait_ms=100, min_bytes=1 << 20)
    assert fetched_values(answer) == [b"small"]


@pytest.mark.threads
def test_parked_fetch_ends_when_its_topic_is_deleted(client, topic):
    with client.connect(1) as connection:
        connection.send("Fetch", 12, **fetch_fields(topic, {0: 0}, max_wait_ms=600_000))
        assert not connection.has_answer(within_s=0.1)
        assert client.try_delete_topic(topic).error_code == Error.NONE
        gone = Error.UNKNOWN_TOPIC_OR_PARTITION, Error.NOT_LEADER_OR_FOLLOWER
        assert fetch_answer(connection.receive()).error_code in gone


@pytest.mark.threads
def test_clients_may_leave_while_their_requests_wait(client, topic):
    for offset in range(20):
        with client.connect(1) as connection:
            connection.send("Fetch", 12, **fetch_fields(topic, {0: offset}, max_wait_ms=600_000))
        assert client.produce_batch(topic, build_batch([b"x"])) == offset


class Session:
    def __init__(self, client, topic, offsets, version=12):
        self.connection, self.topic, self.version = client.connect(1), topic, version
        self.topic_id = client.metadata([topic]).topics[0].topic_id
        self.id = self.epoch = 0
        self.first = self.fetch(offsets)
        self.id = self.first.session_id

    def fetch(self, offsets, **fields):
        fields = {"session_id": self.id, "session_epoch": self.epoch, **fields}
        self.epoch += 1
        fields = fetch_fields(self.topic, offsets, topic_id=self.topic_id, **fields)
        return self.connection.call("Fetch", self.version, **fields)


@pytest.mark.threads
@pytest.mark.parametrize("version", [7, 12, 17])
def test_session_answers_only_for_partitions_that_changed(client, three, version):
    session = Session(client, three, {0: 0, 1: 0}, version)
    assert session.id != 0
    assert by_partition(session.first) == {0: [], 1: []}
    assert by_partition(session.fetch({})) == {}

    client.produce(three, [b"one"], partition=1)
    assert by_partition(session.fetch({})) == {1: [b"one"]}
    assert by_partition(session.fetch({})) == {1: [b"one"]}
    assert by_partition(session.fetch({1: 1})) == {}

    client.produce(three, [b"zero"], partition=0)
    client.produce(three, [b"two"], partition=2)
    forget = [{"topic": three, "topic_id": session.topic_id, "partitions": [0]}]
    assert by_partition(session.fetch({2: 0}, forgotten_topics_data=forget)) == {2: [b"two"]}


def test_session_starves_no_partition(client, three):
    session = Session(client, three, {0: 0, 1: 0, 2: 0})
    for partition in range(3):
        client.produce(three, [bytes(1000)], partition)
    answers = [by_partition(session.fetch({}, max_bytes=1)) for _ in range(3)]
    assert sorted(p for answer in answers for p, values in answer.items() if values) == [0, 1, 2]


def test_session_errors(client, three):
    session = Session(client, three, {0: 0})
    assert session.fetch({}, session_epoch=9).error_code == Error.INVALID_FETCH_SESSION_EPOCH
    unknown = session.fetch({}, session_id=session.id ^ 0x5555)
    assert unknown.error_code == Error.FETCH_SESSION_ID_NOT_FOUND

    closed = session.fetch({0: 0}, session_epoch=-1)
    assert (closed.error_code, closed.session_id, by_partition(closed)) == (0, 0, {0: []})
    assert session.fetch({}, session_epoch=1).error_code == Error.FETCH_SESSION_ID_NOT_FOUND


@pytest.mark.parametrize("version", [4, 6, 7, 12])
def test_an_unknown_isolation_level_is_refused(client, topic, version):
    client.produce(topic, [b"x"])
    response = client.call(1, "Fetch", version, **fetch_fields(topic, {0: 0}, isolation_level=2))
    refused = response if version >= 7 else fetch_answer(response)
    assert refused.error_code == Error.INVALID_REQUEST
