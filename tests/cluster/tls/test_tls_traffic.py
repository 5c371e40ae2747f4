"""What works in the clear works over TLS."""

import contextlib
import random
import socket
import ssl
import threading

import confluent_kafka
import kafka
import pytest

from harness import wait_for
from harness.batches import build_batch
from harness.client import (
    FETCH_VERSION,
    PRODUCE_VERSION,
    fetch_answer,
    fetch_fields,
    fetched_values,
    produce_answer,
    produce_fields,
)
from harness.protocol import Connection, encode_request, frame
from harness.scenes import STEADY, numbered, wait_replicated, wait_successor
from harness.waiting import TIMEOUT_S
from harness.web import Web

pytestmark = [pytest.mark.threads, pytest.mark.xdist_group("tls")]


def test_librdkafka_commits_a_transaction_and_reads_it(secured, alice, name):
    secured.client.create_topic(name, partitions=3)
    common = {"bootstrap.servers": secured.bootstrap, **alice.librdkafka()}
    producer = confluent_kafka.Producer({**common, "transactional.id": name})
    producer.init_transactions(TIMEOUT_S)
    producer.begin_transaction()
    for partition in range(3):
        producer.produce(name, b"%d" % partition, partition=partition)
    producer.commit_transaction(TIMEOUT_S)
    producer.close()

    consumer = confluent_kafka.Consumer({**common, "group.id": name})
    with contextlib.closing(consumer):
        consumer.assign([confluent_kafka.TopicPartition(name, p, 0) for p in range(3)])
        assert sorted(m.value() for m in consumer.consume(3, TIMEOUT_S)) == [b"0", b"1", b"2"]


def test_kafka_python_writes_over_tls_1_2(secured, alice, name):
    secured.client.create_topic(name)
    context = alice.context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    producer = kafka.KafkaProducer(
        bootstrap_servers=secured.bootstrap, security_protocol="SSL", ssl_context=context
    )
    with contextlib.closing(producer):
        producer.send(name, b"old").get(TIMEOUT_S)
    assert secured.client.values(name) == [b"old"]


def test_records_of_every_size_reach_followers_and_a_reader_that_lags(secured, name):
    client = secured.client
    client.create_topic(name, assignment=[[1, 2, 3]], settings={"max.message.bytes": 8 << 20})
    rng = random.Random(1)
    sizes = [0, 1, 16_300, 16_384, 49_152, 114_688, 262_144, (2 << 20) - 100, 5 << 20]
    values = [rng.randbytes(size) for size in sizes]
    for value in values:
        client.produce_batch(name, build_batch([value]))
    wait_replicated(secured, name)

    fields = fetch_fields(name, {0: 0}, partition_max_bytes=16 << 20, max_bytes=16 << 20)
    with client.connect(1) as reader:
        for _ in range(3):  # More than the kernel holds, so the broker has to stop and go on.
            reader.send("Fetch", FETCH_VERSION, **fields)
        assert client.metadata([], 1).brokers
        for _ in range(3):
            assert fetched_values(fetch_answer(reader.receive())) == values


class Wire:
    """A TLS client whose records the test puts on the socket itself."""

    def __init__(self, node, context):
        self.socket = socket.create_connection((node.host, node.port), TIMEOUT_S)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing, server_hostname=node.host)
        self.until_done(self.tls.do_handshake)  # Its last flight is still to be sent.

    def until_done(self, step):
        while True:
            try:
                return step()
            except ssl.SSLWantReadError:
                self.socket.sendall(self.outgoing.read())
                received = self.socket.recv(1 << 16)
                assert received, "the broker hung up"
                self.incoming.write(received)

    def produce(self, topic, value, acks):
        fields = produce_fields(topic, build_batch([value]), acks=acks)
        self.tls.write(frame(encode_request("Produce", PRODUCE_VERSION, 1, **fields)))


def test_records_may_be_cut_at_any_byte(secured, alice, name):
    secured.client.create_topic(name, assignment=[[1]])
    wire = Wire(secured[1], alice.context())
    with wire.socket, secured.client.connect(1) as other:
        wire.socket.sendall(wire.outgoing.read())
        wire.produce(name, b"slowly", acks=1)
        for byte in wire.outgoing.read():
            wire.socket.sendall(bytes([byte]))
            other.call("ApiVersions", 0)  # Time for the broker to take this byte alone.
        assert wire.until_done(wire.tls.read)
    assert secured.client.values(name) == [b"slowly"]


def test_what_arrives_with_the_handshake_and_the_goodbye_is_stored(secured, alice, name):
    secured.client.create_topic(name, assignment=[[1]])
    wire = Wire(secured[1], alice.context())
    with wire.socket:
        for value in numbered(0, 3):
            # A fetch that waits holds back the requests behind it.
            fields = fetch_fields(name, {0: 0}, max_wait_ms=20, min_bytes=1 << 20)
            wire.tls.write(frame(encode_request("Fetch", FETCH_VERSION, 1, **fields)))
            wire.produce(name, value, acks=0)
        with contextlib.suppress(ssl.SSLWantReadError):
            wire.tls.unwrap()
        wire.socket.sendall(wire.outgoing.read())
        wait_for(lambda: secured.client.values(name) == numbered(0, 3), "all three records")


def test_a_damaged_record_ends_the_connection_and_stores_nothing(secured, alice, name):
    secured.client.create_topic(name, assignment=[[1]])
    wire = Wire(secured[1], alice.context())
    with wire.socket:
        wire.produce(name, b"changed on the way", acks=1)
        records = wire.outgoing.read()
        wire.socket.sendall(records[:-1] + bytes([records[-1] ^ 1]))
        with pytest.raises(ssl.SSLError, match="BAD_RECORD_MAC"):
            wire.until_done(wire.tls.read)
    assert secured.client.values(name) == []


def test_the_console_is_served_over_tls_and_asks_the_other_nodes(secured, authority, name):
    secured.client.create_topic(name, assignment=[[2, 3]])
    secured.client.produce(name, [b"one"])
    web = Web(secured[1], authority.anonymous.context())
    assert web.url.startswith("https://")
    assert web.api(f"topics/{name}")["partitions"][0]["high_watermark"] == 1
    with pytest.raises(ConnectionError):
        Web(secured[1]).get("/healthz")


def test_the_controller_listener_shakes_hands_on_a_worker(secured, alice):
    """Clients that stop after their hello make the controller listener sign, and go away."""
    controller = secured.raft_leader()
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        alice.context().wrap_bio(ssl.MemoryBIO(), outgoing, False, "localhost").do_handshake()
    hello = outgoing.read()

    def greet(wait):
        for _ in range(40):
            address = (controller.host, controller.controller_port)
            with socket.create_connection(address, TIMEOUT_S) as peer:
                peer.sendall(hello)
                assert not wait or peer.recv(1) == b"\x16"

    before = controller.thread_cpu_ns()
    impatient = threading.Thread(target=greet, args=[False])
    impatient.start()
    greet(True)
    impatient.join()
    used = {name: ns - before.get(name, 0) for name, ns in controller.thread_cpu_ns().items()}
    assert used["worker-tls-node"] > 0


def test_a_cluster_of_only_tls_survives_its_leader(new_secured):
    cluster = new_secured(STEADY | {"ssl.client.auth": "required"}, brokers=3)
    victim = cluster.raft_leader().id
    others = [i for i in cluster.nodes if i != victim]
    cluster.client.create_topic("t", assignment=[[victim, *others]])
    cluster.client.produce("t", numbered(0, 50))

    cluster.kill(victim)
    successor = wait_successor(cluster, "t", victim)
    with Connection("localhost", cluster[successor].port, tls=cluster.client.tls) as connection:
        fields = produce_fields("t", build_batch(numbered(50, 100)))
        answer = produce_answer(connection.call("Produce", PRODUCE_VERSION, **fields))
    assert (answer.error_code, answer.base_offset) == (0, 50)

    cluster[victim].wipe()
    cluster.start(victim)
    wait_replicated(cluster, "t")
    assert cluster.client.values("t") == numbered(0, 100)
    assert "could not secure" not in cluster.logs(lines=1000)
