"""CreatePartitions."""

import pytest

from harness import wait_until_equal
from harness.protocol import Error
from harness.scenes import wait_replicated

pytestmark = pytest.mark.kafka


def test_new_partitions_serve_and_the_old_keep_their_records(shared, client, name, admin):
    client.create_topic(name, assignment=[[1, 2]])
    client.produce(name, [b"old"])
    assert admin.try_grow(name, 9, validate_only=True).error_code == Error.NONE
    assert admin.try_grow(name, 2, [[3, 1]]).error_code == Error.NONE
    assert admin.try_grow(name, 5).error_code == Error.NONE

    wait_until_equal(lambda: len(client.partitions(name)), 5, "the number of partitions")
    replicas = [partition.replica_nodes for partition in client.partitions(name)]
    assert replicas[:2] == [[1, 2], [3, 1]]
    assert {len(set(ids)) for ids in replicas} == {2}
    assert {ids[0] for ids in replicas[2:]} == {1, 2, 3}
    assert [client.produce(name, [b"new"], p) for p in range(5)] == [1, 0, 0, 0, 0]
    wait_replicated(shared, name)


@pytest.mark.parametrize(
    ("count", "assignment", "error"),
    [
        (1, None, Error.INVALID_PARTITIONS),
        (-1, None, Error.INVALID_PARTITIONS),
        (3, [[1, 2, 3]], Error.INVALID_REPLICA_ASSIGNMENT),
        (2, [[1, 2]], Error.INVALID_REPLICA_ASSIGNMENT),
        (3, [[1, 2, 3], [1, 2, 9]], Error.INVALID_REPLICA_ASSIGNMENT),
        (2, [[1, 2, 2]], Error.INVALID_REPLICA_ASSIGNMENT),
    ],
)
def test_a_bad_request_adds_none(client, topic, admin, count, assignment, error):
    answer = admin.try_grow(topic, count, assignment)
    assert answer.error_code == error and answer.error_message
    assert len(client.partitions(topic)) == 1
