"""A stateful Kafka Streams application with exactly_once_v2: java/CountDigits.java."""

from collections import Counter

from drivers import BUILT, CONFLUENT

from harness import wait_for, wait_until_equal
from harness.client import EARLIEST
from harness.groups import QUICK_GROUPS
from harness.paths import java_tool
from harness.scenes import STEADY
from harness.transactions import QUICK_TRANSACTIONS
from harness.writer import Writer

PARTITIONS = range(3)


def broker_with_open_transaction(client):
    for node in client.reachable():
        listed = client.call(node.id, "ListTransactions", 0, state_filters=["Ongoing"])
        if listed.transaction_states:
            return node.id
    return None


def test_counts_stay_exact_when_a_broker_dies_and_then_the_application(new_cluster, run, tmp_path):
    cluster = new_cluster(STEADY | QUICK_GROUPS | QUICK_TRANSACTIONS | {"min.insync.replicas": 2})
    client = cluster.client
    for topic in ("numbers", "counts"):
        client.create_topic(topic, len(PARTITIONS))
    java, *arguments = java_tool("CountDigits", BUILT)
    # RocksDB unpacks its library there, and a killed process leaves it behind.
    command = [java, f"-Djava.io.tmpdir={tmp_path}", *arguments, cluster.bootstrap, tmp_path]
    reader = run(CONFLUENT.command("consume", cluster.bootstrap, "counts"))

    def wait_caught_up():
        written = sum(client.offset("numbers", partition=p) for p in PARTITIONS)
        wait_for(lambda: len(reader.lines()) > written, "the counts to catch up", 120)

    def wait_open_transaction():
        return wait_for(lambda: broker_with_open_transaction(client), "an open transaction")

    application = run(command)
    with Writer(client, "numbers", pause_s=0.03) as writer:
        wait_caught_up()
        cluster.kill(wait_open_transaction())
        writer.wait_progress()
        wait_caught_up()

        wait_open_transaction()
        application.kill()
        writer.wait_progress()
        run(command)  # It restores its store from the changelog.
        wait_caught_up()
    writer.check_nothing_lost()

    totals = Counter(
        value.decode()[-1] for p in PARTITIONS for value in client.values("numbers", p)
    )

    def counts():
        lines = reader.lines()
        return {digit: [int(line.value) for line in lines if line.key == digit] for digit in totals}

    expected = {digit: list(range(1, total + 1)) for digit, total in totals.items()}
    wait_until_equal(counts, expected, "each digit's counts")
    (repartitioned,) = (
        t.name for t in client.metadata(None).topics if t.name.endswith("repartition")
    )
    wait_for(lambda: client.offset(repartitioned, EARLIEST) > 0, "it to delete what it has read")
