"""Each client commits, aborts, is fenced by its successor, and reads only what was committed."""

import re

import pytest
from drivers import DRIVERS, KCAT

from harness import wait_until_equal
from harness.groups import QUICK_GROUPS, Group
from harness.scenes import STEADY
from harness.transactions import QUICK_TRANSACTIONS, Producer, wait_committed

SCRIPTED = [driver for driver in DRIVERS if driver is not KCAT]
SETTINGS = STEADY | QUICK_GROUPS | QUICK_TRANSACTIONS
PARTITIONS = range(3)
KEYS = "abcdefgh"
FENCED = re.compile("fenced|old epoch|newer producer", re.IGNORECASE)


def sends(value):
    return [f"send {key} {value}" for key in KEYS]


def wait_written(client, topic, value):
    """Whether committed or not."""

    def count():
        return sum(client.values(topic, p).count(value.encode()) for p in PARTITIONS)

    wait_until_equal(count, len(KEYS), f"the number of records {value!r}")


def check_read(reader, values):
    """The last of the values is the last that was written."""

    def read():
        lines = reader.lines()
        return {key: [line.value for line in lines if line.key == key] for key in KEYS}

    wait_until_equal(read, dict.fromkeys(KEYS, values), "what the consumer read")


def check_commit_abort_and_fencing(cluster, name, run, capfd, driver, version):
    client = cluster.client
    client.create_topic(name, len(PARTITIONS))
    client.produce(client.create_topic(f"{name}-in"), [b"a", b"b", b"c"])
    transactional_id = f"{name}-id"
    command = driver.command("transact", cluster.bootstrap, name, transactional_id)
    reader = run(driver.command("consume", cluster.bootstrap, name))

    zombie = run(command)
    zombie.say(*sends("first"), "offset 1", "commit", *sends("aborted"), "offset 2", "abort")
    zombie.say(*sends("second"), "commit", *sends("fenced"))
    wait_written(client, name, "fenced")
    check_read(reader, ["first", "second"])
    assert Group(client, transactional_id).offsets() == {(f"{name}-in", 0): 1}
    # Only the newer protocol takes an epoch for each transaction.
    assert Producer(client, transactional_id).describe().producer_epoch == {1: 0, 2: 3}[version]

    successor = run(command)
    successor.say(*sends("third"), "commit")
    assert successor.finish() == 0
    capfd.readouterr()
    zombie.say("commit")
    assert zombie.finish() != 0
    assert FENCED.search(complaint := capfd.readouterr().err), complaint
    check_read(reader, ["first", "second", "third"])


@pytest.mark.kafka
@pytest.mark.parametrize("driver", SCRIPTED, ids=str)
def test_commit_abort_and_fencing(shared, name, run, capfd, driver):
    check_commit_abort_and_fencing(shared, name, run, capfd, driver, driver.transaction_version)


@pytest.mark.parametrize("driver", [d for d in DRIVERS if d.transaction_version == 2], ids=str)
def test_client_falls_back_to_the_older_protocol(new_cluster, run, capfd, driver):
    cluster = new_cluster(SETTINGS | {"transaction.version": 1}, brokers=1)
    check_commit_abort_and_fencing(cluster, "t", run, capfd, driver, 1)


# kafka-python cannot: see "Faults of clients" in docs/compatibility.md.
@pytest.mark.parametrize("driver", [d for d in SCRIPTED if d.name != "kafka-python"], ids=str)
def test_open_transaction_outlives_its_coordinator(new_cluster, run, driver):
    cluster = new_cluster(SETTINGS)
    client = cluster.client
    client.create_topic("t", len(PARTITIONS), settings={"min.insync.replicas": 2})
    producer = run(driver.command("transact", cluster.bootstrap, "t", "id"))
    producer.say(*sends("before"))
    wait_written(client, "t", "before")

    cluster.kill(Producer(client, "id").coordinator())
    producer.say("commit", *sends("after"), "commit")
    assert producer.finish() == 0
    check_read(run(KCAT.command("consume", cluster.bootstrap, "t")), ["before", "after"])


@pytest.mark.kafka
def test_kcat_commits_aborts_and_is_fenced(shared, client, topic, run, capfd):
    def begin(value):
        producer = run(KCAT.command("transact", shared.bootstrap, topic, topic))
        # kcat reads in blocks of 1,024 bytes, which these lines fill exactly.
        producer.write([("k" * (14 - len(value)), value)] * 64)
        wait_until_equal(lambda: client.values(topic).count(value.encode()), 64, "its records")
        return producer

    aborting = begin("aborted")
    aborting.interrupt()
    aborting.finish()
    assert Producer(client, topic).describe().transaction_state.endswith("Abort")

    zombie = begin("fenced")
    assert begin("committed").finish() == 0
    capfd.readouterr()
    assert zombie.finish() != 0
    assert FENCED.search(complaint := capfd.readouterr().err), complaint

    wait_committed(client, topic, [b"committed"] * 64)
    reader = run(KCAT.command("consume", shared.bootstrap, topic))
    wait_until_equal(lambda: [each.value for each in reader.lines()], ["committed"] * 64, "values")
