"""Byte rates for users and client ids."""

import json
import re
import shlex

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from harness import wait_for, wait_until_equal
from harness.batches import build_batch
from harness.client import fetch_answer, fetch_fields, fetched_values, produce_fields
from harness.commands import Commands, table
from harness.crowd import wait_limit_hit
from harness.logins import Login, require_logins
from harness.paths import ROOT
from harness.protocol import Error
from harness.quotas import (
    CONSUME,
    DEFAULT,
    PRODUCE,
    quota_entry,
    rates_of,
    set_quota,
    try_alter_quota,
)
from harness.scenes import wait_replicated
from harness.web import Web

PLENTY = 10**12
# No byte leaves these windows during a test. At 1 byte a second, they allow 100,000 bytes or more.
LONG_WINDOWS = {"quota.window.num": 3, "quota.window.size.seconds": 50_000}


def connect(client, client_id):
    connection = client.connect(1)
    connection.client_id = client_id
    return connection


def throttle_of_write(client, topic, client_id, size):
    with connect(client, client_id) as connection:
        fields = produce_fields(topic, build_batch([bytes(size)]))
        return connection.call("Produce", 11, **fields).throttle_time_ms


@pytest.fixture
def lone(new_cluster):
    cluster = new_cluster(LONG_WINDOWS | {"quota.max.clients": 20}, brokers=1)
    cluster.client.create_topic("t")
    return cluster


@pytest.mark.kafka
@pytest.mark.parametrize("version", [3, 11])
def test_a_producer_over_its_quota_is_answered_at_once_and_then_not_read(client, topic, version):
    set_quota(client, {"client-id": topic}, {PRODUCE: 100})
    with connect(client, topic) as connection:
        answer = connection.call(
            "Produce", version, **produce_fields(topic, build_batch([bytes(10**5)]))
        )
        # 1,000 s of bytes, less the ten windows that it had not used.
        assert 989_000 < answer.throttle_time_ms < 993_000
        connection.send("ApiVersions", 0)
        assert throttle_of_write(client, topic, "another", 10**5) == 0
        assert not connection.has_answer(within_s=0.1)
    assert len(client.values(topic)) == 2


def test_followers_copy_what_no_client_could_read(new_trio):
    cluster = new_trio()
    set_quota(cluster.client, {"user": DEFAULT}, {CONSUME: 1})
    cluster.client.produce("t", [bytes(500_000)])
    wait_replicated(cluster, "t")
    assert Web(cluster[1]).metric("throttled_requests_total") == 0
    with cluster.client.connect(1) as impostor:
        fields = fetch_fields("t", {0: 0}, replica_id=2)
        assert impostor.call("Fetch", 12, **fields).throttle_time_ms > 0


@pytest.mark.parametrize("version", [4, 12])
def test_a_consumer_over_its_quota_is_answered_at_once_and_then_not_read(client, topic, version):
    client.produce(topic, [bytes(10**5)])
    set_quota(client, {"client-id": topic}, {CONSUME: 100})
    with connect(client, topic) as connection:
        answer = connection.call("Fetch", version, **fetch_fields(topic, {0: 0}))
        assert answer.throttle_time_ms > 900_000
        connection.send("ApiVersions", 0)
        assert not connection.has_answer(within_s=0.1)


def test_a_throttled_producer_with_acks_0_may_write_and_leave(client, topic):
    set_quota(client, {"client-id": topic}, {PRODUCE: 1000})
    values = [bytes(12_500), b"last"]  # Its wait outlasts the 2 s that any paused link is given.
    with connect(client, topic) as connection:
        for value in values:
            connection.send("Produce", 11, **produce_fields(topic, build_batch([value]), acks=0))
    wait_until_equal(lambda: client.values(topic), values, "the records")


@pytest.mark.threads
def test_a_quota_is_shared_by_a_clients_connections_on_every_loop(lone):
    set_quota(lone.client, {"client-id": "app"}, {PRODUCE: 1})
    waits = [throttle_of_write(lone.client, "t", "app", 30_000) for _ in range(5)]
    assert [wait > 0 for wait in waits] == [False, False, False, True, True]
    web = Web(lone[1])
    assert web.metric("throttled_requests_total", quota=PRODUCE) == 2
    assert web.metric("throttle_seconds_total", quota=PRODUCE) == pytest.approx(sum(waits) / 1000)


def test_the_most_specific_quota_governs(lone):
    users, clients = [{"user": "ANONYMOUS"}, {"user": DEFAULT}], ["app", DEFAULT]
    with_client = [{"client-id": name} for name in clients]
    order = [user | each for user in users for each in [*with_client, {}]] + with_client
    for place, entity in enumerate(reversed(order)):
        is_strict = place % 2 == 0
        set_quota(lone.client, entity, {PRODUCE: 1 if is_strict else PLENTY})
        assert (throttle_of_write(lone.client, "t", "app", 200_000) > 0) == is_strict, entity
    for entity in order[:-1]:  # Each rate is looked for apart.
        set_quota(lone.client, entity, {PRODUCE: None, CONSUME: PLENTY})
    assert throttle_of_write(lone.client, "t", "app", 200_000) > 0


def test_a_users_clients_share_its_quota_and_a_default_is_each_clients_own(lone):
    set_quota(lone.client, {"client-id": DEFAULT}, {PRODUCE: 1})
    assert [throttle_of_write(lone.client, "t", name, 60_000) for name in "ab"] == [0, 0]
    set_quota(lone.client, {"user": "ANONYMOUS"}, {PRODUCE: 1})
    assert [throttle_of_write(lone.client, "t", name, 60_000) > 0 for name in "cd"] == [False, True]


def test_the_user_is_the_one_that_logged_in(new_cluster):
    cluster = new_cluster(LONG_WINDOWS, brokers=1, start=False)
    logins = [Login(user, "secret", "PLAIN") for user in ("alice", "bob", "carol")]
    require_logins(cluster, *logins)
    cluster.start()
    cluster.client.create_topic("t")
    set_quota(cluster.client, {"user": DEFAULT}, {PRODUCE: 1})
    set_quota(cluster.client, {"user": "alice"}, {PRODUCE: PLENTY})
    clients = [cluster.client.logged_in(login) for login in logins]
    waits = [throttle_of_write(client, "t", "app", 60_000) for client in clients * 2]
    assert [wait > 0 for wait in waits] == [False] * 4 + [True] * 2


def test_new_client_ids_past_the_tables_limit_share_one_allowance(lone):
    set_quota(lone.client, {"client-id": DEFAULT}, {PRODUCE: 1})
    set_quota(lone.client, {"client-id": "named"}, {PRODUCE: 1})
    waits = [throttle_of_write(lone.client, "t", f"c{i}", 60_000) for i in range(22)]
    assert [wait > 0 for wait in waits] == [False] * 21 + [True]
    assert throttle_of_write(lone.client, "t", "named", 60_000) == 0
    wait_limit_hit(lone[1], "quota.max.clients")


def test_a_consumer_over_its_quota_gets_an_empty_answer_and_misses_nothing(lone):
    client, values = lone.client, [bytes([i]) * 60_000 for i in range(3)]
    for value in values:
        client.produce("t", [value])
    set_quota(client, {"client-id": "app"}, {CONSUME: 1})
    with connect(client, "app") as connection:
        first = connection.call("Fetch", 12, **fetch_fields("t", {0: 0}, session_epoch=0))
        assert (first.throttle_time_ms, fetched_values(fetch_answer(first))) == (0, values[:1])
        session = {"session_id": first.session_id, "session_epoch": 1}
        second = connection.call("Fetch", 12, **fetch_fields("t", {0: 1}, **session))
        assert (second.responses, second.session_id) == ([], first.session_id)
        assert second.throttle_time_ms > 0
    with connect(client, "app") as connection:
        anew = connection.call("Fetch", 12, **fetch_fields("t", {0: 1}, session_epoch=0))
        assert (anew.responses, anew.session_id) == ([], 0)
        assert anew.throttle_time_ms <= second.throttle_time_ms  # A refusal costs it nothing.
    assert Web(lone[1]).metric("consumed_records_total") == 1


def test_librdkafka_is_throttled_and_moves_every_record(new_cluster):
    cluster = new_cluster({"quota.window.num": 1}, brokers=1)
    cluster.client.create_topic("t")
    set_quota(cluster.client, {"client-id": "app"}, {PRODUCE: 400_000, CONSUME: 400_000})
    values, waits = [b"%d" % i + bytes(10_000) for i in range(20)], []
    settings = {
        "bootstrap.servers": cluster.bootstrap,
        "client.id": "app",
        "throttle_cb": lambda event: waits.append(event.throttle_time),
    }
    producer = Producer(settings | {"batch.size": 50_000})
    for value in values:
        producer.produce("t", value, partition=0)
    assert producer.flush(45) == 0
    wait_for(lambda: producer.poll(0.01) >= 0 and any(waits), "the producer to report a throttle")

    waits.clear()
    read = []
    consumer = Consumer(settings | {"group.id": "g", "fetch.message.max.bytes": 60_000})
    consumer.assign([TopicPartition("t", 0, 0)])

    def has_all():
        read.extend(message.value() for message in consumer.consume(20, 0.05))
        return len(read) >= len(values) and any(waits)

    wait_for(has_all, "every record, and a throttle")
    consumer.close()
    assert read == values


@pytest.mark.parametrize(
    ("entity", "rates", "cause"),
    [
        ({"user": "u"}, {"request_percentage": 50, PRODUCE: 5}, "request_percentage"),
        ({"user": "u"}, {"controller_mutation_rate": 5}, "controller_mutation_rate"),
        ({"ip": "127.0.0.1"}, {"connection_creation_rate": 5}, '"ip"'),
        ({"user": "u"}, {PRODUCE: float("nan")}, "whole number"),
        ({"user": "u"}, {PRODUCE: 1e30}, "whole number"),
        ({"user": "u" * 513}, {PRODUCE: 5}, "1 to 512 bytes"),
    ],
)
def test_what_would_not_be_honoured_is_refused(client, entity, rates, cause):
    answer = try_alter_quota(client, entity, rates)
    assert (answer.error_code, cause in answer.error_message) == (Error.INVALID_REQUEST, True)
    assert rates_of(client, entity) == {}


def test_an_entity_that_is_named_twice_is_left_alone(client, name):
    entities = [{"user": name, "client-id": "c"}, {"client-id": "c", "user": name}, {"user": name}]
    entries = [quota_entry(entity, {PRODUCE: 5}) for entity in entities]
    answers = client.call(1, "AlterClientQuotas", 1, entries=entries).entries
    assert [each.error_code for each in answers] == [Error.INVALID_REQUEST] * 2 + [Error.NONE]
    assert rates_of(client, entities[0]) == {}


def test_quotas_outlast_a_restart_and_reach_a_broker_through_a_snapshot(new_cluster):
    cluster = new_cluster({"metadata.log.max.entries.between.snapshots": 3}, brokers=1)
    for i in range(6):
        set_quota(cluster.client, {"user": f"u{i}", "client-id": DEFAULT}, {CONSUME: i + 1})
    set_quota(cluster.client, {"user": "u0", "client-id": DEFAULT}, {CONSUME: None})
    wait_for(lambda: list(cluster[1].data_dir.rglob("snapshot-*.meta")), "a snapshot")
    cluster.kill()
    cluster.start()
    found = [rates_of(cluster.client, {"user": f"u{i}", "client-id": DEFAULT}) for i in range(6)]
    assert found == [{}] + [{CONSUME: i + 1} for i in range(1, 6)]


def test_the_manuals_commands_do_what_it_shows(new_cluster):
    cli = Commands(new_cluster(brokers=1))
    manual = (ROOT / "docs/quotas.md").read_text()
    steps = re.findall(r"(?m)^\$ tidemark (.*)\n((?:[^$`\n].*\n)*)", manual)
    assert len(steps) >= 4
    for command, shown in steps:
        assert cli.text(*shlex.split(command)) == shown


def test_the_command_checks_its_input_and_keeps_names_as_text(shared, name):
    cli, odd = Commands(shared), f"{name}\x1b[2J"
    assert "--user" in cli.failure("quota", "set", f"{PRODUCE}=5", status=2)
    for wrong in (f"{PRODUCE}=0", f"{PRODUCE}=1k", "request_percentage=5"):
        assert wrong.partition("=")[0] in cli.failure("quota", "set", "--user=u", wrong, status=2)
    assert "Would set" in cli.text("quota", "set", "--user", odd, f"{PRODUCE}=5", "--dry-run")
    assert rates_of(shared.client, {"user": odd}) == {}
    assert "\x1b" not in cli.text("quota", "set", "--user", odd, f"{PRODUCE}=5")
    set_quota(shared.client, {"user": odd}, {CONSUME: 6})
    assert f"{name}\\x1b[2J" in [row["USER"] for row in table(cli.text("quota", "list"), "USER")]
    listed = json.loads(cli.text("quota", "list", "--json"))["quotas"]
    assert [(each[PRODUCE], each[CONSUME]) for each in listed if each["user"] == odd] == [(5, 6)]
