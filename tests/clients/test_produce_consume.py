"""Each client writes and reads with each of its codecs, and writes through a broker's death."""

import subprocess

import pytest
from drivers import DRIVERS, Line

from harness import wait_for
from harness.batches import stored_batches
from harness.scenes import STEADY

PARTITIONS = range(3)


def records(start, end):
    """Values that compress, since a client may send a batch plain if compression gains nothing."""
    return [(f"key{i % 50}", f"{i}:{'tidemark' * 30}") for i in range(start, end)]


def stored_lines(client, topic):
    return [
        Line(partition, record.offset, record.key.decode(), record.value.decode())
        for partition in PARTITIONS
        for record in client.consume(topic, partition)
    ]


def by_key(pairs):
    """Keeps each key's records in their order."""
    return sorted(pairs, key=lambda pair: pair[0])


@pytest.mark.kafka
@pytest.mark.parametrize(
    ("driver", "codec"), [(driver, codec) for driver in DRIVERS for codec in driver.codecs], ids=str
)
def test_round_trip(shared, client, name, run, driver, codec):
    client.create_topic(name, len(PARTITIONS))
    producer = run(driver.command("produce", shared.bootstrap, name, codec))
    producer.write(records(0, 1000))
    assert producer.finish() == 0

    stored = stored_lines(client, name)
    assert by_key((line.key, line.value) for line in stored) == by_key(records(0, 1000))
    batches = [
        batch for p in PARTITIONS for batch in stored_batches(shared[1].partition_dir(name, p))
    ]
    assert {batch.codec for batch in batches} == {codec}
    assert {batch.producer_id >= 0 for batch in batches} == {driver.idempotent}

    consumer = run(driver.command("consume", shared.bootstrap, name))
    wait_for(lambda: len(consumer.lines()) >= len(stored), "the consumer to read everything")
    assert sorted(consumer.lines(), key=lambda line: line.partition) == stored


@pytest.mark.parametrize("driver", DRIVERS, ids=str)
def test_producer_and_consumer_carry_on_when_a_leader_dies(new_cluster, run, driver):
    cluster = new_cluster(STEADY | {"group.initial.rebalance.delay.ms": 0})
    client = cluster.client
    client.create_topic("t", len(PARTITIONS), settings={"min.insync.replicas": 2})
    producer = run(driver.command("produce", cluster.bootstrap, "t", "none"))
    consumer = run(driver.command("consume", cluster.bootstrap, "t"))
    producer.write(records(0, 1000))
    wait_for(lambda: len({line.partition for line in consumer.lines()}) == 3, "the first records")

    producer.write(records(1000, 2000))
    cluster.raft_leader().kill()
    producer.write(records(2000, 3000))
    assert producer.finish() == 0

    stored = stored_lines(client, "t")
    pairs = [(line.key, line.value) for line in stored]
    if driver.idempotent:
        assert by_key(pairs) == by_key(records(0, 3000))
    else:
        assert set(pairs) == set(records(0, 3000))
    wait_for(lambda: set(consumer.lines()) == set(stored), "the consumer to read everything")


def test_kcat_with_acks_2_does_not_wait_for_a_frozen_follower(new_trio):
    cluster = new_trio()
    cluster[3].freeze()
    command = ["kcat", "-b", cluster[1].address, "-P", "-t", "t", "-X", "acks=2"]
    subprocess.run(command, input=b"x\n", timeout=45, check=True)
    assert [batch.end_offset for batch in stored_batches(cluster[2].partition_dir("t"))] == [1]
