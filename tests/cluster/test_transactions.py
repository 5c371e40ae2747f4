"""What a transactional producer is told, in both protocols."""

import copy

import pytest

from harness import wait_until_equal
from harness.batches import TRANSACTIONAL, build_batch
from harness.client import produce_answer
from harness.protocol import Error
from harness.transactions import Producer, new_producer, read_committed, wait_committed

pytestmark = pytest.mark.kafka
both_versions = pytest.mark.parametrize("version", [1, 2])


@pytest.fixture
def spread(client, name):
    """A partition on each broker, so that markers are both local and remote."""
    return client.create_topic(name, assignment=[[1, 2, 3], [2, 3, 1], [3, 1, 2]])


@pytest.mark.threads
@both_versions
def test_records_show_in_all_partitions_or_in_none(client, spread, name, version):
    producer = new_producer(client, name, version)
    shown = []
    for value, commit in [(b"a", True), (b"b", False), (b"c", True)]:
        for partition in range(3):
            producer.send(spread, value, partition)
            assert read_committed(client, spread, partition) == (shown, False)
        epoch = producer.epoch
        assert producer.end(commit) == Error.NONE
        assert producer.epoch == epoch + (version == 2)
        shown += [value] * commit
    for partition in range(3):
        wait_committed(client, spread, [b"a", b"c"], partition)


def test_pipelined_writes_keep_their_order_while_the_first_is_verified(client, topic, name):
    producer = new_producer(client, name, 2)
    values = [b"%d" % i for i in range(5)]
    with client.connect(1) as connection:
        for value in values:
            connection.send("Produce", 12, **producer.next_write(topic, value))
            producer.sequences[producer.producer_id, producer.epoch, topic, 0] += 1
        answers = [produce_answer(connection.receive()) for _ in values]
    assert [(a.error_code, a.base_offset) for a in answers] == [(0, i) for i in range(5)]
    assert producer.end(True) == Error.NONE
    wait_committed(client, topic, values)


def test_a_write_to_a_partition_that_was_never_added_is_refused(client, spread, name):
    producer = new_producer(client, name)
    producer.send(spread, b"added", 0)
    for partition in (1, 2):
        assert producer.write(spread, b"x", partition, version=10) == Error.INVALID_TXN_STATE
        assert producer.write(spread, b"x", partition, version=11) == Error.TRANSACTION_ABORTABLE
        assert client.offset(spread, partition=partition) == 0


@pytest.mark.parametrize(
    ("version", "error"), [(1, Error.TRANSACTION_ABORTABLE), (2, Error.INVALID_PRODUCER_EPOCH)]
)
def test_a_write_that_comes_after_its_transaction_is_refused(client, spread, name, version, error):
    producer = new_producer(client, name, version)
    producer.send(spread, b"in time")
    late = copy.copy(producer)
    assert producer.end(False) == Error.NONE
    producer.wait_state("CompleteAbort")
    for partition in range(3):
        assert late.write(spread, b"late", partition) == error
        wait_committed(client, spread, [], partition)


def test_a_late_end_cannot_end_the_next_transaction(client, topic, name):
    producer = new_producer(client, name, 2)
    producer.send(topic, b"first")
    late = copy.copy(producer)
    assert producer.end(True) == Error.NONE
    producer.send(topic, b"second")
    assert late.end(True) == Error.PRODUCER_FENCED
    assert read_committed(client, topic) == ([b"first"], False)


@both_versions
def test_a_new_producer_aborts_the_old_ones_transaction_and_fences_it(
    client, topic, group, name, version
):
    zombie = new_producer(client, name, version)
    zombie.send(topic, b"zombie")
    successor = new_producer(client, name, version)
    assert (successor.producer_id, successor.epoch) == (zombie.producer_id, 2)
    successor.send(topic, b"successor")
    old, new = Error.INVALID_PRODUCER_EPOCH, Error.PRODUCER_FENCED
    assert zombie.write(topic, b"x") == old
    assert [zombie.add(topic, version=v) for v in range(4)] == [old, old, new, new]
    assert [zombie.add_offsets(group, v) for v in range(5)] == [old, old, new, new, new]
    assert [zombie.end(True, v) for v in range(1, 6)] == [old, new, new, new, new]
    assert successor.end(True) == Error.NONE
    assert [zombie.init(version=v) for v in (3, 4, 5)] == [old, new, new]
    wait_committed(client, topic, [b"successor"])


@pytest.mark.parametrize(("version", "error"), [(1, "PRODUCER_FENCED"), (2, "INVALID_TXN_STATE")])
def test_a_transaction_that_takes_too_long_is_aborted(client, topic, name, version, error):
    producer = new_producer(client, name, version, timeout_ms=1)
    assert producer.add(topic) == Error.NONE
    producer.wait_state("CompleteAbort")
    assert producer.write(topic, b"late") == Error.INVALID_PRODUCER_EPOCH
    assert producer.end(True) == Error[error]
    assert producer.init() == Error.NONE
    producer.send(topic, b"again")
    assert producer.end(True) == Error.NONE
    wait_committed(client, topic, [b"again"])


@both_versions
@pytest.mark.parametrize("commit", [True, False])
def test_an_end_may_be_repeated_but_not_reversed(client, topic, name, version, commit):
    producer = new_producer(client, name, version)
    assert producer.end(True) == Error.INVALID_TXN_STATE
    assert producer.end(False) == (Error.NONE if version == 2 else Error.INVALID_TXN_STATE)
    producer.send(topic, b"once")
    retry = copy.copy(producer)
    assert producer.end(commit) == Error.NONE
    assert retry.end(not commit) == Error.INVALID_TXN_STATE
    assert retry.end(commit) == Error.NONE
    assert retry.epoch == producer.epoch
    wait_committed(client, topic, [b"once"] * commit)


def test_a_producer_may_raise_its_own_epoch_and_repeat_that(client, name):
    producer = new_producer(client, name)
    retry, stale = copy.copy(producer), copy.copy(producer)
    assert (producer.init(), producer.epoch) == (Error.NONE, 1)
    assert (retry.init(), retry.epoch) == (Error.NONE, 1)
    assert (producer.init(), producer.epoch) == (Error.NONE, 2)
    assert stale.init() == Error.PRODUCER_FENCED


def test_wrong_calls_are_refused(client, topic, group, name):
    for timeout_ms in (-1, 0, 900_001):
        assert Producer(client, name).init(timeout_ms) == Error.INVALID_TRANSACTION_TIMEOUT
    producer = new_producer(client, name)
    unknown, impostor = copy.copy(producer), copy.copy(producer)
    unknown.id += "-unknown"
    impostor.producer_id += 1_000_000
    for stranger in (unknown, impostor):
        errors = {stranger.add(topic), stranger.add_offsets(group), stranger.write(topic, b"x")}
        errors |= {stranger.end(True, 4), stranger.end(False, 5)}
        errors |= {stranger.write_offsets(group, topic, {0: 1})}
        assert errors == {Error.INVALID_PRODUCER_ID_MAPPING}
    assert impostor.init() == Error.PRODUCER_FENCED
    missing = [Error.OPERATION_NOT_ATTEMPTED, Error.UNKNOWN_TOPIC_OR_PARTITION]
    assert producer.try_add(topic, [0, 1]) == missing
    assert producer.describe().transaction_state == "Empty"
    other = 1 + producer.coordinator() % 3
    answer = client.call(other, "EndTxn", 4, committed=True, **producer.identity())
    assert answer.error_code == Error.NOT_COORDINATOR
    batch = build_batch([b"x"], producer_id=1, producer_epoch=0, sequence=0, flags=TRANSACTIONAL)
    answer = client.try_produce(1, topic, batch)
    assert answer.error_code == Error.TRANSACTIONAL_ID_AUTHORIZATION_FAILED


def test_a_deleted_topic_does_not_hold_a_transaction_up(client, topic, name):
    doomed = client.create_topic(f"{name}-doomed")
    producer = new_producer(client, name, 2)
    producer.send(doomed, b"gone")
    producer.send(topic, b"kept")
    assert client.try_delete_topic(doomed).error_code == Error.NONE
    assert producer.end(True) == Error.NONE
    producer.wait_state("CompleteCommit")
    wait_committed(client, topic, [b"kept"])


def test_transactions_are_described_and_listed(client, spread, name):
    busy, idle = new_producer(client, f"{name}-busy"), new_producer(client, f"{name}-idle")
    assert busy.try_add(spread, [2, 0]) == [0, 0]
    seen = busy.describe()
    assert (seen.transaction_state, seen.transaction_timeout_ms) == ("Ongoing", 600_000)
    assert (seen.producer_id, seen.producer_epoch) == (busy.producer_id, 0)
    assert [(t.topic, sorted(t.partitions)) for t in seen.topics] == [(spread, [0, 2])]
    assert idle.describe().transaction_start_time_ms == -1 < seen.transaction_start_time_ms
    assert Producer(client, name).describe().error_code == Error.TRANSACTIONAL_ID_NOT_FOUND

    def listed(**filters):
        answers = [client.call(broker, "ListTransactions", 2, **filters) for broker in (1, 2, 3)]
        ids = [each.transactional_id for answer in answers for each in answer.transaction_states]
        return sorted(each for each in ids if each.startswith(name))

    wait_until_equal(listed, [busy.id, idle.id], "the list")
    assert listed(state_filters=["Ongoing", "Nonsense"]) == [busy.id]
    assert listed(state_filters=["Nonsense"]) == []
    assert listed(producer_id_filters=[idle.producer_id]) == [idle.id]
    assert listed(state_filters=["Ongoing"], duration_filter=600_000) == []
    assert listed(transactional_id_pattern=".*-bus[xy]") == [busy.id]
    answer = client.call(1, "ListTransactions", 0, state_filters=["Empty", "Nonsense"])
    assert answer.unknown_state_filters == ["Nonsense"]
    answer = client.call(busy.coordinator(), "ListTransactions", 2, transactional_id_pattern="(")
    assert answer.error_code == Error.INVALID_REGULAR_EXPRESSION


def test_an_operator_can_abort_in_one_partition(client, topic, name):
    producer = new_producer(client, name)
    producer.send(topic, b"stuck")
    marker = {
        "producer_id": producer.producer_id,
        "producer_epoch": producer.epoch,
        "transaction_result": False,
        "coordinator_epoch": 0,
        "topics": [{"name": topic, "partition_indexes": [0]}],
    }
    for broker, error in [(2, Error.NOT_LEADER_OR_FOLLOWER), (1, Error.NONE)]:
        answer = client.call(broker, "WriteTxnMarkers", 1, markers=[marker])
        assert answer.markers[0].topics[0].partitions[0].error_code == error
    wait_committed(client, topic, [])
