"""Frames, version negotiation and pipelining."""

import random
import struct

import pytest

from harness import wait_until_equal
from harness.batches import build_batch
from harness.client import fetch_answer, fetch_fields, produce_answer, produce_fields
from harness.protocol import Error, api_key, encode_request, frame

SERVED = {
    "Produce": (0, 12),
    "Fetch": (4, 17),
    "ListOffsets": (1, 7),
    "Metadata": (0, 13),
    "FindCoordinator": (0, 6),
    "ApiVersions": (0, 4),
    "CreateTopics": (2, 7),
    "DeleteTopics": (1, 6),
    "InitProducerId": (0, 5),
    "AddPartitionsToTxn": (0, 3),
    "AddOffsetsToTxn": (0, 4),
    "EndTxn": (0, 5),
    "WriteTxnMarkers": (1, 1),
    "SaslHandshake": (0, 1),
    "SaslAuthenticate": (0, 2),
    "DescribeUserScramCredentials": (0, 0),
    "AlterUserScramCredentials": (0, 0),
    "TxnOffsetCommit": (0, 5),
    "DescribeTransactions": (0, 0),
    "ListTransactions": (0, 2),
    "OffsetForLeaderEpoch": (2, 4),
    "DescribeConfigs": (1, 4),
    "ElectLeaders": (0, 2),
    "AlterConfigs": (0, 2),
    "IncrementalAlterConfigs": (0, 1),
    "CreatePartitions": (0, 3),
    "AlterPartitionReassignments": (0, 1),
    "ListPartitionReassignments": (0, 0),
    "UnregisterBroker": (0, 0),
    "DeleteRecords": (0, 2),
    "DescribeClientQuotas": (0, 1),
    "AlterClientQuotas": (0, 1),
    "DescribeQuorum": (0, 2),
    "DescribeLogDirs": (1, 4),
    "DescribeTopicPartitions": (0, 0),
    "DescribeCluster": (0, 2),
    "OffsetCommit": (2, 9),
    "OffsetFetch": (1, 9),
    "OffsetDelete": (0, 0),
    "JoinGroup": (0, 9),
    "SyncGroup": (0, 5),
    "Heartbeat": (0, 4),
    "LeaveGroup": (0, 5),
    "DescribeGroups": (0, 6),
    "ListGroups": (0, 5),
    "DeleteGroups": (0, 2),
    "ConsumerGroupHeartbeat": (0, 1),
    "ConsumerGroupDescribe": (0, 1),
}
SOFTWARE = {"client_software_name": "harness", "client_software_version": "1"}


def header(key, version, correlation_id=7):
    return struct.pack(">hhih", key, version, correlation_id, -1)


def advertised(response):
    return {api.api_key: (api.min_version, api.max_version) for api in response.api_keys}


@pytest.mark.kafka
@pytest.mark.parametrize("version", range(5))
def test_api_versions_covers_what_clients_need(client, version):
    response = client.call(1, "ApiVersions", version, **SOFTWARE)
    assert response.error_code == Error.NONE
    for api, (least, most) in SERVED.items():
        low, high = advertised(response)[api_key(api)]
        assert low <= least and most <= high, api
    assert max(advertised(response)) < 1000


@pytest.mark.kafka
def test_api_versions_from_the_future_gets_our_range_and_keeps_the_connection(client):
    with client.connect(1) as connection:
        connection.socket.sendall(frame(header(18, 99) + b"\0a body that we cannot know"))
        answer = struct.unpack(">ihihhh", connection.receive_frame())
        assert answer[:5] == (7, Error.UNSUPPORTED_VERSION, 1, 18, 0)
        assert connection.call("ApiVersions", min(answer[5], 4), **SOFTWARE).error_code == 0


MALFORMED = {
    "negative-length": struct.pack(">i", -1),
    "oversized": struct.pack(">i", 2**31 - 1),
    "one-past-the-limit": struct.pack(">i", 104_857_601),
    "empty": frame(b""),
    "short-header": frame(b"\0\x03\0"),
    "unknown-key": frame(header(999, 0)),
    "negative-key": frame(header(-5, 0)),
    "unknown-version": frame(header(3, 99) + b"\0\0\0\0"),
    "negative-version": frame(header(3, -1) + b"\0\0\0\0"),
    "missing-body": frame(header(3, 1)),
    "client-id-past-the-end": frame(struct.pack(">hhih", 3, 1, 7, 500)),
    "huge-array": frame(header(3, 1) + struct.pack(">i", 2**31 - 1)),
    "huge-compact-array": frame(header(3, 12) + b"\0\xff\xff\xff\xff\x07"),
    "endless-varint": frame(header(3, 12) + b"\0" + b"\xff" * 20),
    "string-past-the-end": frame(header(3, 1) + struct.pack(">ih", 1, 500) + b"abc"),
    "http": b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "tls": b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
}


@pytest.mark.kafka
@pytest.mark.parametrize("case", MALFORMED)
def test_malformed_frame_closes_that_connection_only(client, case):
    with client.connect(1) as bystander, client.connect(1) as connection:
        assert bystander.call("ApiVersions", 0).error_code == Error.NONE
        connection.socket.sendall(MALFORMED[case])
        assert connection.closes_without_answer()
        assert bystander.call("ApiVersions", 0).error_code == Error.NONE


def test_frames_that_only_claim_to_be_large_take_no_memory(new_cluster):
    cluster = new_cluster(brokers=1)
    before = cluster[1].memory_bytes("VmData")
    connections = [cluster.client.connect() for _ in range(30)]
    for connection in connections:
        connection.socket.sendall(struct.pack(">i", 100_000_000) + header(0, 7))
    for _ in range(10):  # Each loop has then read what came earlier.
        cluster.client.metadata([])
    assert not any(connection.has_answer() for connection in connections)
    assert cluster[1].memory_bytes("VmData") - before < 100_000_000
    for connection in connections:
        connection.socket.close()


@pytest.mark.threads
def test_mutated_requests_never_harm_a_node(new_cluster):
    client = new_cluster(brokers=1, settings={"auto.create.topics.enable": False}).client
    client.create_topic("kept")
    client.produce("kept", [b"kept"])
    client.create_topic("t")
    one = [{"partition_index": 0, "timestamp": -1}]
    requests = [
        *(encode_request("Produce", v, **produce_fields("t", build_batch([b"x"]))) for v in (3, 9)),
        *(encode_request("Fetch", v, **fetch_fields("t", {0: 0})) for v in (4, 11, 12, 17)),
        *(encode_request("Metadata", v, topics=[{"name": "t"}]) for v in (1, 12)),
        encode_request("ListOffsets", 7, topics=[{"name": "t", "partitions": one}]),
        encode_request(
            "DescribeConfigs", 4, resources=[{"resource_type": 2, "resource_name": "t"}]
        ),
        encode_request("InitProducerId", 4, transactional_id=None),
        encode_request("FindCoordinator", 4, coordinator_keys=["g"]),
    ]
    rng = random.Random(1)
    for _ in range(1500):
        data = bytearray(rng.choice(requests))
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(2, len(data))] = rng.choice([0, 1, 0x7F, 0x80, 0xFF])
        with client.connect() as connection:
            connection.socket.sendall(frame(bytes(data[: rng.choice([None, None, -1, -5])])))
            connection.has_answer(within_s=0.02)
    assert client.values("kept") == [b"kept"]


@pytest.mark.kafka
def test_request_may_arrive_a_byte_at_a_time(client):
    with client.connect(1) as connection:
        for byte in frame(encode_request("ApiVersions", 3, 42, **SOFTWARE)):
            assert not connection.has_answer(within_s=0.001)
            connection.socket.sendall(bytes([byte]))
        assert struct.unpack_from(">ih", connection.receive_frame()) == (42, Error.NONE)


@pytest.mark.kafka
def test_unknown_tagged_fields_are_skipped(client):
    unknown_tag = b"\x01\x63\x03abc"
    with client.connect(1) as connection:
        body = b"\x01\x00\x00" + unknown_tag  # No topics, and two flags.
        connection.socket.sendall(frame(header(3, 12) + unknown_tag + body))
        assert struct.unpack_from(">i", connection.receive_frame()) == (7,)


@pytest.mark.kafka
@pytest.mark.threads
def test_pipelined_produces_are_appended_and_answered_in_order(client, topic):
    values = [b"%d" % i for i in range(300)]
    with client.connect(1) as connection:
        for i, value in enumerate(values):
            acks = (-1, 1, 0)[i % 3]
            connection.send("Produce", 9, **produce_fields(topic, build_batch([value]), acks=acks))
        offsets = [produce_answer(connection.receive()).base_offset for _ in range(200)]
    assert offsets == [i for i in range(300) if i % 3 != 2]
    wait_until_equal(lambda: client.values(topic), values, "the records")


@pytest.mark.kafka
def test_answers_wait_behind_a_parked_fetch(client, topic):
    with client.connect(1) as connection:
        connection.send("Fetch", 12, **fetch_fields(topic, {0: 0}, max_wait_ms=60_000))
        connection.send("ApiVersions", 0)
        assert not connection.has_answer(within_s=0.2)
        client.produce(topic, [b"wake"])
        assert fetch_answer(connection.receive()).high_watermark == 1
        assert connection.receive().api_keys


@pytest.mark.threads
def test_client_that_does_not_read_holds_up_nobody_else(client, topic):
    client.produce(topic, [bytes(500_000)])
    with client.connect(1) as stalled:
        for _ in range(100):
            stalled.send("Fetch", 12, **fetch_fields(topic, {0: 0}))
        for i in range(1, 10):
            assert client.produce(topic, [b"x"]) == i
        for _ in range(100):
            assert len(fetch_answer(stalled.receive()).records) > 500_000


def test_connections_past_the_limit_are_closed_and_room_returns(new_cluster):
    client = new_cluster(brokers=1, settings={"max.connections": 20}).client
    connections = []
    with pytest.raises(ConnectionError):
        for _ in range(21):
            connections.append(client.connect())
            connections[-1].call("ApiVersions", 0)
    assert len(connections) > 10
    assert connections[0].call("ApiVersions", 0).error_code == Error.NONE
    for connection in connections:
        connection.socket.close()
    wait_until_equal(lambda: client.call(1, "ApiVersions", 0).error_code, 0, "a new answer")


def test_idle_connection_is_closed_but_not_one_with_a_parked_fetch(new_cluster):
    client = new_cluster(brokers=1, settings={"connections.max.idle.ms": 1000}).client
    client.create_topic("t")
    with client.connect() as busy, client.connect() as idle:
        busy.send("Fetch", 12, **fetch_fields("t", {0: 0}, max_wait_ms=60_000))
        assert idle.closes_without_answer()
        client.produce("t", [b"x"])
        assert fetch_answer(busy.receive()).high_watermark == 1
