"""Idempotent producers: duplicates, gaps and epochs, across restarts and failover."""

import pytest

from harness import wait_until_equal
from harness.admin import TOPIC, Admin
from harness.batches import build_batch
from harness.client import produce_answer, produce_fields
from harness.protocol import Error
from harness.scenes import STEADY

OUT_OF_ORDER = (Error.OUT_OF_ORDER_SEQUENCE_NUMBER, -1)


class Producer:
    def __init__(self, client, topic):
        self.client, self.topic, self.id = client, topic, client.new_producer_id()

    def send(self, sequence, count=1, epoch=0):
        """(error, base offset)"""
        values = [b"%d" % (sequence + i) for i in range(count)]
        batch = build_batch(values, producer_id=self.id, producer_epoch=epoch, sequence=sequence)
        answer = self.client.try_produce(self.client.leader(self.topic), self.topic, batch)
        return answer.error_code, answer.base_offset


@pytest.fixture
def producer(client, topic):
    return Producer(client, topic)


@pytest.mark.kafka
def test_retry_of_any_of_the_last_five_batches_gets_its_first_offset(client, topic, producer):
    for i in range(6):
        assert producer.send(2 * i, count=2) == (0, 2 * i)
    for i in range(1, 6):
        assert producer.send(2 * i, count=2) == (0, 2 * i)
    assert producer.send(0, count=2) == OUT_OF_ORDER
    assert client.offset(topic) == 12


@pytest.mark.kafka
def test_gap_or_overlap_is_refused(client, topic, producer):
    assert producer.send(0, count=3) == (0, 0)
    assert producer.send(4) == OUT_OF_ORDER
    assert producer.send(2, count=2) == OUT_OF_ORDER
    assert producer.send(3) == (0, 3)


@pytest.mark.kafka
def test_new_epoch_starts_at_zero_and_fences_the_old(producer):
    assert producer.send(0) == (0, 0)
    assert producer.send(1, epoch=1) == OUT_OF_ORDER
    assert producer.send(0, epoch=1) == (0, 1)
    assert producer.send(1, epoch=0) == (Error.INVALID_PRODUCER_EPOCH, -1)


@pytest.mark.kafka
def test_unknown_producer_may_start_anywhere_and_sequences_wrap(client, topic, producer):
    client.produce(topic, [b"another producer's"])
    assert producer.send(2**31 - 2, count=2) == (0, 1)
    assert producer.send(0) == (0, 3)


@pytest.mark.kafka
@pytest.mark.threads
def test_every_init_producer_id_version_gives_a_new_id(client):
    ids = [client.new_producer_id(broker) for broker in (1, 2, 3)]
    for version in range(6):
        answer = client.call(2, "InitProducerId", version, transactional_id=None)
        assert (answer.error_code, answer.producer_epoch) == (Error.NONE, 0)
        ids.append(answer.producer_id)
    assert len(set(ids)) == len(ids) and min(ids) >= 0


@pytest.mark.parametrize("ending", ["stop", "kill", "kill-and-lose-snapshots"])
def test_producer_state_survives_a_restart(new_cluster, ending):
    cluster = new_cluster(brokers=1, settings={"log.segment.bytes": 1 << 20})
    client = cluster.client
    producer = Producer(client, client.create_topic("t"))
    assert producer.send(0, count=2, epoch=1) == (0, 0)
    for _ in range(3):  # The producer's batch is then in an old segment.
        client.produce("t", [bytes(700_000)])

    cluster.stop() if ending == "stop" else cluster.kill()
    if ending == "kill-and-lose-snapshots":
        for snapshot in cluster[1].partition_dir("t").glob("*.snapshot"):
            snapshot.unlink()
    cluster.start()

    assert producer.send(0, count=2, epoch=1) == (0, 0)
    assert producer.send(3, epoch=1) == OUT_OF_ORDER
    assert producer.send(2, epoch=0) == (Error.INVALID_PRODUCER_EPOCH, -1)
    assert producer.send(2, epoch=1) == (0, 5)
    assert client.new_producer_id() > producer.id + 3


def test_retry_at_a_new_leader_is_stored_once(new_cluster):
    cluster = new_cluster(controllers=1, settings=STEADY)
    client = cluster.client
    producer = Producer(client, client.create_topic("t", assignment=[[1, 2, 3]]))
    assert producer.send(0, count=2) == (0, 0)
    cluster.kill(1)
    assert producer.send(0, count=2) == (0, 0)
    assert producer.send(2) == (0, 2)
    assert client.values("t") == [b"0", b"1", b"2"]


def test_idle_producer_is_forgotten(new_cluster):
    often = {"replica.high.watermark.checkpoint.interval.ms": 100}
    client = new_cluster({"producer.id.expiration.ms": 500} | often, brokers=1).client
    producer = Producer(client, client.create_topic("t"))
    assert producer.send(0) == (0, 0)
    wait_until_equal(lambda: producer.send(50), (0, 1), "the answer to a gap")


def test_gap_behind_a_refused_batch_asks_for_a_retry_and_not_a_new_epoch(client, topic, producer):
    for sequence in range(7):
        assert producer.send(sequence) == (0, sequence)

    def send(sequence):
        batch = build_batch([b"x"], producer_id=producer.id, producer_epoch=0, sequence=sequence)
        response = connection.call("Produce", 9, **produce_fields(topic, batch))
        return produce_answer(response).error_code

    with client.connect(client.leader(topic)) as connection:
        assert send(8) == Error.OUT_OF_ORDER_SEQUENCE_NUMBER
        Admin(client).configure(TOPIC, topic, {"min.insync.replicas": 9})
        wait_until_equal(lambda: send(8), Error.NOT_ENOUGH_REPLICAS, "the answer")
        assert send(7) == Error.NOT_ENOUGH_REPLICAS
        Admin(client).configure(TOPIC, topic, {"min.insync.replicas": 1})
        wait_until_equal(lambda: send(8), Error.NOT_LEADER_OR_FOLLOWER, "the answer")
        assert send(0) == Error.OUT_OF_ORDER_SEQUENCE_NUMBER
        assert (send(7), send(8)) == (Error.NONE, Error.NONE)
