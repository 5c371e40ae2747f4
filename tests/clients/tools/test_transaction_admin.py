"""kafka-transactions."""

import pytest
from tool_host import Tools, table

from harness.protocol import Error
from harness.scenes import cut_log
from harness.transactions import STATE_TOPIC, new_producer, wait_committed


def columns(row, *names):
    return [row[name] for name in names]


@pytest.mark.kafka
def test_transactions_are_listed_described_and_terminated(tools, client, topic):
    client.produce(topic, [b"plain"])
    producer = new_producer(client, topic)
    producer.send(topic, b"open")
    identity = [str(producer.coordinator()), str(producer.producer_id), "Ongoing"]
    names = "ProducerId", "TransactionState"

    (row,) = table(tools("transactions", "list", "--transactional-id-pattern", topic))
    assert columns(row, "Coordinator", *names) == identity
    assert topic not in tools("transactions", "list", "--duration-filter", 3_600_000).split()
    (row,) = table(tools("transactions", "describe", "--transactional-id", topic))
    assert columns(row, "CoordinatorId", *names) == identity
    assert columns(row, "TransactionTimeoutMs", "TopicPartitions") == ["600000", f"{topic}-0"]
    rows = table(tools("transactions", "describe-producers", "--topic", topic, "--partition", 0))
    starts = {row["ProducerId"]: row["CurrentTransactionStartOffset"] for row in rows}
    assert starts.pop(str(producer.producer_id)) == "1" and list(starts.values()) == ["None"]
    assert "absent" in tools.refusal("transactions", "describe", "--transactional-id", "absent")

    tools("transactions", "forceTerminateTransaction", "--transactionalId", topic)
    wait_committed(client, topic, [b"plain"])
    assert producer.end(commit=True) == Error.PRODUCER_FENCED


def test_hanging_transaction_is_found_and_aborted(new_cluster, host):
    cluster = new_cluster({"transaction.state.log.num.partitions": 1}, brokers=1)
    client, tools = cluster.client, Tools(host, cluster.bootstrap)
    client.create_topic("t")
    new_producer(client, "lost").send("t", b"hanging")
    # A power cut takes from the only coordinator all but the id's first record.
    cluster.kill()
    cut_log(cluster, 1, STATE_TOPIC, 1)
    cluster.start()
    sound = new_producer(client, "sound")
    sound.send("t", b"open")

    def hanging():
        arguments = "--broker-id", 1, "--max-transaction-timeout", 0
        rows = table(tools("transactions", "find-hanging", *arguments))
        return [columns(row, "Topic", "Partition", "StartOffset") for row in rows]

    assert hanging() == [["t", "0", "0"]]
    tools("transactions", "abort", "--topic", "t", "--partition", 0, "--start-offset", 0)
    assert hanging() == []
    assert sound.end(commit=True) == Error.NONE
    wait_committed(client, "t", [b"open"])
