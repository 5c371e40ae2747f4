"""What the walk of the table cannot show: mixed requests, open connections, hosts and groups."""

import pytest

from harness import wait_for, wait_until_equal
from harness.acls import (
    ALICE,
    AUTHORIZER,
    CLUSTER,
    EVERY_ACL,
    GROUP,
    GUARDED,
    ROOT,
    TOPIC,
    TRANSACTIONAL_ID,
    Acl,
    log_in_as_root,
    operation_number,
    set_acls,
)
from harness.batches import build_batch
from harness.client import fetch_answer, fetch_fields, fetched_values, produce_fields
from harness.groups import Group
from harness.protocol import Error
from harness.transactions import new_producer
from harness.web import Web

DENIED = Error.TOPIC_AUTHORIZATION_FAILED
WAIT = {"timeout_ms": 30_000}


@pytest.fixture
def mine(root, name):
    return root.create_topic(f"{name}-mine")


@pytest.fixture
def theirs(root, name):
    return root.create_topic(f"{name}-theirs")


def topic_id(root, topic):
    return root.metadata([topic]).topics[0].topic_id


def codes(items, key="name"):
    return {getattr(item, key): item.error_code for item in items}


def bits(*operations):
    return {operation_number(operation) for operation in operations}


@pytest.mark.kafka
def test_a_mixed_request_is_decided_topic_by_topic(root, alice, mine, theirs, name):
    set_acls(root, Acl("All", TOPIC, mine), Acl("All", GROUP, name))
    both, outcome = (theirs, mine), {mine: Error.NONE, theirs: DENIED}

    data = [produce_fields(topic, build_batch([b"x"]))["topic_data"][0] for topic in both]
    written = alice.call(None, "Produce", 11, **produce_fields("", None) | {"topic_data": data})
    assert {t.name: t.partition_responses[0].error_code for t in written.responses} == outcome
    assert (root.values(mine), root.values(theirs)) == ([b"x"], [])

    group = Group(alice, name)
    offset = [{"partition_index": 0, "committed_offset": 1}]
    committed = group.call(
        "OffsetCommit", 9, topics=[{"name": t, "partitions": offset} for t in both]
    )
    assert {t.name: t.partitions[0].error_code for t in committed.topics} == outcome
    assert Group(root, name).offsets() == {(mine, 0): 1}

    growth = [{"name": topic, "count": 2, "assignments": None} for topic in both]
    assert codes(alice.call(None, "CreatePartitions", 3, topics=growth, **WAIT).results) == outcome

    change = [{"name": "retention.ms", "config_operation": 0, "value": "999999999"}]
    resources = [{"resource_type": 2, "resource_name": t, "configs": change} for t in both]
    changed = alice.call(None, "IncrementalAlterConfigs", 1, resources=resources)
    assert codes(changed.responses, "resource_name") == outcome

    deleted = alice.call(None, "DeleteTopics", 5, topic_names=list(both), **WAIT)
    assert codes(deleted.responses) == outcome
    assert len(root.partitions(theirs)) == 1


@pytest.mark.kafka
def test_a_transaction_takes_all_of_the_partitions_or_none(root, alice, mine, theirs, name):
    set_acls(root, Acl("Write", TOPIC, mine), Acl("Write", TRANSACTIONAL_ID, name))
    producer = new_producer(alice, name)
    fields = producer.identity() | {
        "topics": [{"name": t, "partitions": [0]} for t in (mine, theirs)]
    }
    answer = alice.call(
        None, "AddPartitionsToTxn", 3, **{f"v3_and_below_{k}": v for k, v in fields.items()}
    )
    results = answer.results_by_topic_v3_and_below
    assert {each.name: each.results_by_partition[0].partition_error_code for each in results} == {
        mine: Error.OPERATION_NOT_ATTEMPTED,
        theirs: DENIED,
    }
    assert producer.describe().transaction_state == "Empty"


@pytest.mark.kafka
def test_a_topic_id_gives_neither_records_nor_the_name(root, alice, theirs):
    root.produce(theirs, [b"secret"])
    its_id = topic_id(root, theirs)
    fetched = fetch_answer(
        alice.call(None, "Fetch", 16, **fetch_fields("", {0: 0}, topic_id=its_id))
    )
    assert (fetched.error_code, fetched.high_watermark, fetched_values(fetched)) == (DENIED, -1, [])
    by_id = [{"name": None, "topic_id": its_id}]
    (described,) = alice.call(None, "Metadata", 12, topics=by_id).topics
    (deleted,) = alice.call(None, "DeleteTopics", 6, topics=by_id, **WAIT).responses
    assert [(each.error_code, each.name) for each in (described, deleted)] == [(DENIED, None)] * 2

    set_acls(root, Acl("Read", TOPIC, theirs))
    fetched = fetch_answer(
        alice.call(None, "Fetch", 16, **fetch_fields("", {0: 0}, topic_id=its_id))
    )
    assert fetched_values(fetched) == [b"secret"]
    (deleted,) = alice.call(None, "DeleteTopics", 6, topics=by_id, **WAIT).responses
    assert (deleted.error_code, deleted.name) == (DENIED, theirs)


@pytest.mark.kafka
def test_a_session_follows_the_acls_even_for_idle_partitions(root, alice, mine):
    set_acls(root, Acl("Read", TOPIC, mine))
    with alice.connect() as connection:
        first = connection.call("Fetch", 12, **fetch_fields(mine, {0: 0}, session_epoch=0))

        def more(epoch):
            fields = fetch_fields(mine, {}, session_id=first.session_id, session_epoch=epoch)
            return connection.call("Fetch", 12, **fields)

        assert more(1).responses == []
        set_acls(root)
        assert fetch_answer(more(2)).error_code == DENIED
        root.produce(mine, [b"later"])
        refused = fetch_answer(more(3))
        assert (refused.error_code, fetched_values(refused)) == (DENIED, [])
        set_acls(root, Acl("Read", TOPIC, mine))
        assert fetched_values(fetch_answer(more(4))) == [b"later"]


def test_a_waiting_fetch_gets_nothing_that_is_written_after_a_revocation(root, alice, mine):
    set_acls(root, Acl("Read", TOPIC, mine))
    with alice.connect() as connection:
        connection.send("Fetch", 12, **fetch_fields(mine, {0: 0}, max_wait_ms=600_000))
        set_acls(root)
        root.produce(mine, [b"secret"])
        answer = fetch_answer(connection.receive())
    assert (answer.error_code, fetched_values(answer)) == (DENIED, [])


@pytest.mark.kafka
def test_creating_a_topic_by_asking_for_it_needs_create(root, alice, name):
    def asked(topic):
        return alice.metadata([topic], create=True).topics[0].error_code

    describe = Acl("Describe", TOPIC, name, pattern="Prefixed")
    set_acls(root, describe)
    assert asked(name) == DENIED
    assert alice.metadata([name]).topics[0].error_code == Error.UNKNOWN_TOPIC_OR_PARTITION
    set_acls(root, describe, Acl("Create", TOPIC, name))
    wait_until_equal(lambda: asked(name), Error.NONE, "the topic")
    assert asked(f"{name}-2") == DENIED
    set_acls(root, describe, Acl("Create", CLUSTER))
    wait_until_equal(lambda: asked(f"{name}-2"), Error.NONE, "the second topic")


@pytest.mark.kafka
def test_the_creator_of_a_topic_sees_its_settings_only_with_describe_configs(root, alice, name):
    create = Acl("Create", TOPIC, name, pattern="Prefixed")
    set_acls(root, create, Acl("DescribeConfigs", TOPIC, f"{name}-shown"))
    hidden, shown = alice.try_create_topic(name), alice.try_create_topic(f"{name}-shown")
    assert (hidden.error_code, hidden.topic_config_error_code) == (Error.NONE, DENIED)
    assert (hidden.num_partitions, hidden.configs) == (-1, [])
    assert shown.num_partitions == 1 and shown.configs


@pytest.mark.kafka
def test_authorized_operations_are_those_that_would_be_allowed(root, alice, mine, name):
    Group(root, name).commit(mine, {0: 0})
    acls = [Acl("Write", TOPIC, mine), Acl("AlterConfigs", TOPIC, "*"), Acl("All", GROUP, name)]
    set_acls(root, *acls, Acl("Delete", GROUP, "*").denied(), Acl("Create", CLUSTER))

    def of_cluster():
        answer = alice.call(None, "DescribeCluster", 1, include_cluster_authorized_operations=True)
        return answer.authorized_operations

    wanted = [{"name": mine}]
    brief = alice.call(
        None, "Metadata", 12, topics=wanted, include_topic_authorized_operations=True
    )
    paged = alice.call(None, "DescribeTopicPartitions", 0, topics=wanted)
    expected = bits("Write", "Describe", "AlterConfigs", "DescribeConfigs")
    assert set(brief.topics[0].authorized_operations) == expected
    assert paged.topics[0].topic_authorized_operations == sum(1 << bit for bit in expected)
    groups = alice.call(
        None, "DescribeGroups", 5, groups=[name], include_authorized_operations=True
    )
    operations = groups.groups[0].authorized_operations
    assert set(operations) == bits("Read", "Describe", "AlterConfigs", "DescribeConfigs")
    assert not of_cluster()
    set_acls(root, Acl("Alter", CLUSTER))
    assert set(of_cluster()) == bits("Alter", "Describe")


@pytest.mark.kafka
def test_principals_hosts_and_denials(root, alice, bob, mine):
    def readers():
        clients = {"alice": alice, "bob": bob, "root": root}
        return [
            who for who, client in clients.items() if not client.try_fetch(1, mine, 0).error_code
        ]

    everyone = Acl("Read", TOPIC, "*", "User:*")
    set_acls(root, Acl("Read", TOPIC, mine, host="127.0.0.1"))
    assert readers() == ["alice", "root"]
    set_acls(root, Acl("Read", TOPIC, mine, host="127.0.0.2"))
    assert readers() == ["root"]
    set_acls(root, everyone, Acl("All", TOPIC, mine[:5], pattern="Prefixed").denied())
    assert readers() == ["bob", "root"]
    set_acls(
        root,
        Acl("Read", TOPIC, mine),
        Acl("Read", TOPIC, "*", "User:*", host="127.0.0.0/8").denied(),
    )
    assert readers() == ["root"]


def test_a_member_is_assigned_only_the_topics_that_it_may_describe(
    root, alice, bob, mine, theirs, name
):
    members = {"alice": Group(alice, name), "bob": Group(bob, name)}
    epochs, held = dict.fromkeys(members, 0), {who: {} for who in members}

    def shares():
        for who, group in members.items():
            regex = None if epochs[who] else f"{name}-.*"
            beat = group.beat(who, epochs[who], regex=regex, owned=held[who])
            assert beat.error_code == Error.NONE
            epochs[who] = beat.epoch
            held[who] = held[who] if beat.assignment is None else beat.assignment
            assert who == "bob" or ids[theirs] not in held[who]
        return {who: set(topics) for who, topics in held.items()}

    ids = {topic: topic_id(root, topic) for topic in (mine, theirs)}
    joining, bobs = Acl("Read", GROUP, name, "User:*"), Acl("Describe", TOPIC, "*", "User:bob")
    set_acls(root, joining, Acl("Describe", TOPIC, mine))
    wait_until_equal(shares, {"alice": {ids[mine]}, "bob": set()}, "the shares")
    set_acls(root, joining, Acl("Describe", TOPIC, mine), bobs)
    wait_until_equal(shares, {"alice": {ids[mine]}, "bob": {ids[theirs]}}, "the shares")
    set_acls(root, joining, bobs)
    wait_until_equal(shares, {"alice": set(), "bob": set(ids.values())}, "the shares")


def test_a_denial_is_logged_and_counted_but_a_shorter_list_is_not(new_cluster):
    # Its own node: on the shared one, a fetch that an earlier test left waiting is denied too.
    cluster = new_cluster(GUARDED, brokers=1, start=False)
    log_in_as_root(cluster)
    cluster.start()
    alice, theirs = cluster.client.logged_in(ALICE), cluster.client.create_topic("theirs")
    web = Web(cluster[1]).sending(ROOT.basic())
    before = web.metric("acl_denials_total")
    assert alice.metadata(None).topics == []
    assert web.metric("acl_denials_total") == before
    line = 'principal="User:alice" host="127.0.0.1" api="Fetch" operation="Read" resource="Topic"'
    alice.metadata([f"{theirs}-{number}" for number in range(1000)])
    assert web.metric("acl_denials_total") == before + 1000
    assert cluster[1].log().count(theirs) < 1000

    def logged():
        alice.try_fetch(1, theirs, 0)
        return f'denied an operation {line} name="{theirs}"' in cluster[1].log()

    wait_for(logged, "a line in the log")


def test_the_console_is_no_way_around_the_acls(guarded, theirs):
    for path in ("/api/v1/topics", f"/api/v1/topics/{theirs}", "/metrics"):
        assert theirs in Web(guarded[1]).get(path, headers=ROOT.basic()).text
        assert Web(guarded[1]).get(path, headers=ALICE.basic()).status == 403


def test_a_resource_with_no_acl_can_be_open_to_everyone(new_cluster):
    client = new_cluster(AUTHORIZER | {"allow.everyone.if.no.acl.found": True}, brokers=1).client
    client.produce(client.create_topic("open"), [b"x"])
    client.create_topic("shut")
    set_acls(client, Acl("Read", TOPIC, "sh", pattern="Prefixed"))
    wait_until_equal(lambda: client.try_fetch(1, "shut", 0).error_code, DENIED, "the denial")
    assert client.values("open") == [b"x"]


def test_without_the_authorizer_acls_are_refused(client):
    creations = [Acl("Read", TOPIC, "t").creation()]
    answers = [
        client.call(None, "DescribeAcls", 3, **EVERY_ACL),
        *client.call(None, "CreateAcls", 3, creations=creations).results,
        *client.call(None, "DeleteAcls", 3, filters=[EVERY_ACL]).filter_results,
    ]
    assert [answer.error_code for answer in answers] == [Error.SECURITY_DISABLED] * 3
