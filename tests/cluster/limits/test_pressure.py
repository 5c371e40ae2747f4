"""Under a cap on memory, clients that ask for far more than the cap leave a sound one served."""

import resource
import struct
from contextlib import ExitStack, suppress

import pytest

from harness import wait_for, wait_until_equal
from harness.batches import Record, build_batch, compress, encode_record, varint
from harness.certificates import secure
from harness.client import fetch_fields, produce_answer, produce_fields
from harness.crowd import GREETING, Crowd, cap_memory, gets_answer, wait_limit_hit, was_closed
from harness.protocol import Error, encode_request, frame
from harness.scenes import STEADY
from harness.web import Web

MIB = 1 << 20
CAP = 176 * MIB
QUEUED = 24 * MIB
SETTINGS = STEADY | {"queued.max.request.bytes": QUEUED, "socket.request.max.bytes": 8 * MIB}


def start_capped(cluster):
    cluster.start()
    cluster.client.create_topic("t")
    cap_memory(cluster[1], CAP)
    return cluster


@pytest.fixture
def capped(new_cluster):
    return start_capped(new_cluster(SETTINGS, brokers=1, start=False))


def check_served(cluster):
    """A large write and its read, on new connections."""
    value = bytes(range(256)) * 2000
    offset = cluster.client.produce("t", [value])
    assert value in cluster.client.try_fetch(1, "t", offset).records


def check_memory_returns(cluster):
    wait_until_equal(lambda: Web(cluster[1]).metric("queued_bytes"), 0, "the queued bytes")


def test_ten_thousand_connections(capped):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 19_000:
        pytest.skip("the hard limit on open files is too low")
    with Crowd(capped[1]) as crowd:
        for _ in range(100):  # Each is answered once, and then claims to send 8 MiB.
            wave = [crowd.join(GREETING + struct.pack(">i", 8 * MIB)) for _ in range(100)]
            assert all(map(gets_answer, wave))
        check_served(capped)
        assert Web(capped[1]).metric("connections") >= 10_000


@pytest.mark.threads
@pytest.mark.parametrize(("count", "sent"), [(600, 40_000), (30, 6 * MIB)])
def test_clients_that_stop_in_the_middle_of_a_request(capped, count, sent):
    with Crowd(capped[1]) as crowd:
        for _ in range(count):
            crowd.join(struct.pack(">i", 8 * MIB) + bytes(sent))
        wait_limit_hit(capped[1], "queued.max.request.bytes")
        for _ in range(3):
            for trickler in crowd.sockets:
                with suppress(ConnectionError):
                    trickler.send(b"x")
            check_served(capped)
        assert not all(map(was_closed, crowd.sockets))
    check_memory_returns(capped)


def test_strangers_on_the_controller_listener_that_stop_in_the_middle(capped):
    with Crowd(capped[1], port=capped[1].controller_port) as crowd:
        for _ in range(30):
            crowd.join(struct.pack(">i", 8 * MIB) + bytes(6 * MIB))
        capped[1].wait_for_log("slow to speak to the controller listener")
        capped.client.create_topic("new")
        check_served(capped)


def test_clients_that_never_read(capped):
    # A kilobyte of these is answered with megabytes, more than the kernel's buffers take.
    wanted = [{"resource_type": 4, "resource_name": "1", "configuration_keys": None}] * 20
    fields = {"resources": wanted, "include_synonyms": True, "include_documentation": True}
    requests = frame(encode_request("DescribeConfigs", 4, **fields)) * 30
    with Crowd(capped[1]) as crowd:
        for _ in range(30):
            crowd.join(requests)
        wait_limit_hit(capped[1], "queued.max.request.bytes")
        wait_for(lambda: Web(capped[1]).metric("connections") < 15, "most to be closed")
        check_served(capped)
    check_memory_returns(capped)


def test_consumers_that_never_read_hold_no_records_in_memory(capped):
    capped.client.produce("t", [bytes(1_000_000)])
    requests = frame(encode_request("Fetch", 12, **fetch_fields("t", {0: 0}))) * 50
    with Crowd(capped[1]) as crowd:
        for _ in range(30):
            crowd.join(requests)
        wait_limit_hit(capped[1], "queued.max.connection.bytes")
        check_served(capped)
        assert not any(map(was_closed, crowd.sockets))


def test_tls_clients_that_never_read_or_stop_in_the_middle(new_cluster, authority):
    cluster = new_cluster(SETTINGS, brokers=1, start=False)
    secure(cluster, authority.issue("pressed"))
    client = start_capped(cluster).client
    client.produce("t", [bytes(1_000_000)])
    fetches = frame(encode_request("Fetch", 12, **fetch_fields("t", {0: 0}))) * 50
    with ExitStack() as stack:
        for data in [fetches, struct.pack(">i", 8 * MIB) + bytes(6 * MIB)] * 25:
            with suppress(OSError):
                stack.enter_context(client.connect()).socket.sendall(data)
        wait_limit_hit(cluster[1], "queued.max.request.bytes")
        check_served(cluster)
    check_memory_returns(cluster)


def test_large_requests_that_arrive_together_within_the_limit_are_all_kept(capped):
    values = [bytes([i]) * 300_000 for i in range(40)]  # More than a loop has buffers to lend.
    fields = [produce_fields("t", build_batch([value])) for value in values]
    requests = [frame(encode_request("Produce", 11, **each)) for each in fields]
    with Crowd(capped[1]) as crowd:
        members = [crowd.join(request[:50_000]) for request in requests]
        wait_for(lambda: Web(capped[1]).metric("queued_bytes") > 40 * 40_000, "the first parts")
        for member, request in zip(members, requests, strict=True):
            member.sendall(request[50_000:])
            assert gets_answer(member)
    assert capped.client.values("t") == values


def test_fetch_sessions_of_very_many_partitions(capped):
    fields = fetch_fields("absent", {0: 0}, session_epoch=0)
    one = encode_request("Fetch", 7, **fields)  # It ends with the partition, and an empty list.
    partitions = b"".join(struct.pack(">iqqi", i, 0, 0, 1) for i in range(20_000))
    request = frame(one[:-32] + struct.pack(">i", 20_000) + partitions + one[-4:])
    with Crowd(capped[1]) as crowd:
        for _ in range(30):
            gets_answer(crowd.join(request))
        wait_limit_hit(capped[1], "queued.max.request.bytes")
        check_served(capped)
    check_memory_returns(capped)


def build_bomb(codec, count=20, size=10 * MIB):
    """Records of zeros. A stream may be made of several, so the zeros are compressed only once."""
    head = encode_record(Record(bytes(size)), 0)[: -size - 1]
    at = len(varint(size)) + 2  # The offset follows the length, the attributes and the time.
    zeros = compress(codec, bytes(size + 1))
    heads = [head[:at] + varint(i) + head[at + 1 :] for i in range(count)]
    body = b"".join(compress(codec, each) + zeros for each in heads)
    assert len(body) * 1000 < count * size > CAP
    return build_batch([b""] * count, codec=codec, body=body)


def test_batches_that_inflate_a_thousandfold(capped):
    client = capped.client
    client.create_topic("bombs")
    for codec in ("gzip", "zstd"):
        bomb = build_bomb(codec)
        assert client.try_produce(1, "bombs", bomb).error_code == Error.NONE

    # This one request has over 100 GiB of records, and every loop gets two.
    fields = produce_fields("bombs", bomb, acks=1, timeout_ms=600_000)
    fields["topic_data"][0]["partition_data"] *= 700
    with Crowd(capped[1]) as crowd:
        for _ in range(6):
            crowd.join(frame(encode_request("Produce", 11, **fields)))
        wait_for(lambda: client.offset("bombs") > 100, "the work to begin")
        check_served(capped)
        with client.connect() as sound:  # It waits its turn with them, but is not refused.
            dense = produce_fields("t", build_batch([bytes(MIB)], codec="zstd"))
            assert produce_answer(sound.call("Produce", 11, **dense)).error_code == Error.NONE
        assert client.offset("bombs") < 20 * 700


def test_a_search_by_time_makes_way_between_partitions(new_cluster):
    cluster = new_cluster({**STEADY, "num.network.threads": 1}, brokers=1)
    client = cluster.client
    client.create_topic("t", partitions=2)
    client.produce_batch("t", build_bomb("zstd"))
    wanted = [{"partition_index": index, "timestamp": 0} for index in (0, 1)]
    with client.connect() as searcher, client.connect() as producer:
        for connection in (searcher, producer):
            connection.call("ApiVersions", 0)
        cluster[1].freeze()  # So that the node finds both requests at once, in this order.
        searcher.send("ListOffsets", 7, replica_id=-1, topics=[{"name": "t", "partitions": wanted}])
        producer.send("Produce", 11, **produce_fields("t", build_batch([b"x"]), partition=1))
        cluster[1].thaw()
        assert [answer.offset for answer in searcher.receive().topics[0].partitions] == [0, 0]
