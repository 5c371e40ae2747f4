"""Open transactions in /api/v1 and /metrics."""

from harness import wait_for, wait_until_equal
from harness.scenes import STEADY, numbered
from harness.transactions import QUICK_TRANSACTIONS, new_producer
from harness.web import Web


def test_open_transactions_show_from_their_first_write_to_their_end(new_cluster):
    cluster = new_cluster(STEADY | QUICK_TRANSACTIONS, brokers=3, controllers=1)
    cluster.client.create_topic("t", assignment=[[1, 2, 3], [2, 3, 1]])
    webs = {i: Web(cluster[i]) for i in (1, 2, 3)}

    def metric(name, **labels):
        return {i: web.metric(name, **labels) for i, web in webs.items()}

    def stability():
        partition = webs[3].api("topics/t/partitions/0")
        keys = "last_stable_offset", "high_watermark", "open_transactions"
        return [partition[key] for key in keys]

    assert webs[1].api("transactions") == {"count": 0, "transactions": [], "missing": None}
    assert metric("open_transactions") == {1: 0, 2: 0, 3: 0}

    cluster.client.produce("t", numbered(0, 4))
    older, newer, _idle = (new_producer(cluster.client, name) for name in ('z"ü', "a", "idle"))
    older.send("t", b"x")
    older.send("t", b"x", partition=1)
    home = older.coordinator()
    wait_for(lambda: webs[home].metric("oldest_transaction_age_seconds"), "the age to grow")
    newer.send("t", b"y")
    cluster.client.produce("t", numbered(0, 3))

    listing = Web(cluster[101]).api("transactions")
    first, second = listing["transactions"]
    assert (listing["count"], listing["missing"], second["id"]) == (2, None, "a")
    assert first.pop("age_ms") >= second["age_ms"] + 1000
    assert first == {
        "id": older.id,
        "state": "Ongoing",
        "producer_id": older.producer_id,
        "producer_epoch": older.epoch,
        "coordinator": home,
        "timeout_ms": 600_000,
        "topics": [{"name": "t", "partitions": [0, 1]}],
    }
    assert metric("open_transactions") == {i: [home, newer.coordinator()].count(i) for i in webs}
    assert stability() == [4, 9, 2]
    assert metric("last_stable_offset_lag_records", topic="t") == {1: 5, 2: 1, 3: 0}

    cluster[home].freeze()
    partial = Web(cluster[home % 3 + 1]).api("transactions")
    assert f"broker {home} " in partial["missing"]
    cluster[home].thaw()

    assert older.end(commit=False) == 0
    wait_until_equal(stability, [5, 10, 1], "the offsets")
    assert newer.end(commit=True) == 0
    wait_until_equal(stability, [11, 11, 0], "the offsets")
    wait_until_equal(lambda: webs[1].api("transactions")["count"], 0, "the count")
    assert metric("open_transactions") == {1: 0, 2: 0, 3: 0}
    assert metric("oldest_transaction_age_seconds") == {1: 0, 2: 0, 3: 0}
    assert metric("last_stable_offset_lag_records") == {1: 0, 2: 0, 3: 0}
