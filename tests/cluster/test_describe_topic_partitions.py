"""DescribeTopicPartitions and its pages."""

import pytest

from harness import wait_until_equal
from harness.protocol import Error

pytestmark = pytest.mark.kafka


def describe(client, names, limit=2000, cursor=None):
    fields = {"topics": [{"name": name} for name in names], "response_partition_limit": limit}
    place = cursor and {"topic_name": cursor[0], "partition_index": cursor[1]}
    return client.call(None, "DescribeTopicPartitions", 0, cursor=place, **fields)


def pages(client, names, limit):
    cursor = None
    while True:
        page = describe(client, names, limit, cursor)
        yield [(t.name, p.partition_index) for t in page.topics for p in t.partitions]
        if page.next_cursor is None:
            return
        cursor = page.next_cursor.topic_name, page.next_cursor.partition_index


def test_pages_hold_each_partition_once_in_order_of_name(client, name):
    a, b = client.create_topic(f"{name}a", 3), client.create_topic(f"{name}b", 2)
    everything = [(a, 0), (a, 1), (a, 2), (b, 0), (b, 1)]
    for limit in (0, 1, 2, 3, 5, 6):
        size = max(limit, 1)
        expected = [everything[at : at + size] for at in range(0, 5, size)]
        assert list(pages(client, [b, a, b], limit)) == expected
    of_all_topics = [each for page in pages(client, [], 4) for each in page]
    assert of_all_topics == sorted(set(of_all_topics))
    assert [each for each in of_all_topics if each[0] in (a, b)] == everything
    assert describe(client, [a], cursor=(a, 3)).topics[0].partitions == []


def test_bad_name_or_cursor_gets_kafkas_error(client, topic):
    answers = describe(client, [topic, "zz-missing", "zz/bad"]).topics
    assert [answer.error_code for answer in answers] == [
        Error.NONE,
        Error.UNKNOWN_TOPIC_OR_PARTITION,
        Error.INVALID_TOPIC_EXCEPTION,
    ]
    assert answers[0].topic_id == client.metadata([topic]).topics[0].topic_id
    for cursor in ("other", 0), (topic, -1):
        (answer,) = describe(client, [topic], cursor=cursor).topics
        assert (answer.error_code, answer.partitions) == (Error.INVALID_REQUEST, [])


def test_replicas_are_shown_as_in_sync_eligible_or_offline(new_trio):
    cluster = new_trio()

    def state():
        (p,) = describe(cluster.client, ["t"]).topics[0].partitions
        lists = p.replica_nodes, p.isr_nodes, p.eligible_leader_replicas, p.offline_replicas
        return p.leader_id, *map(sorted, lists)

    assert state() == (1, [1, 2, 3], [1, 2, 3], [], [])
    cluster.stop(3)
    wait_until_equal(state, (1, [1, 2, 3], [1, 2], [], [3]), "the partition")
    cluster.stop(2)
    wait_until_equal(state, (1, [1, 2, 3], [1], [2], [2, 3]), "the partition")
