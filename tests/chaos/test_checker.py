"""Each violation, planted in a clean history, is found and named."""

import pytest

from chaos.checker import check_history, check_replicas
from chaos.history import History, Read, Write

P = ("events", 0)


def history_of(values, idempotent=True):
    """All in flight together, then acknowledged and read at offsets 0, 1, 2..."""
    return History(
        writes=[
            Write(P, value, "producer", idempotent, sent_at=i, acknowledged_at=100 + i, offset=i)
            for i, value in enumerate(values)
        ],
        reads=[Read(P, i, i, value, "consumer", 200) for i, value in enumerate(values)],
    )


def kinds(history, log):
    return {violation.kind for violation in check_history(history, {P: list(log)})}


@pytest.mark.parametrize("idempotent", [True, False])
def test_a_clean_history_passes(idempotent):
    assert kinds(history_of("abc", idempotent), "abc") == set()


@pytest.mark.parametrize("offset", [2, None])
def test_an_acknowledged_record_that_is_missing_is_lost(offset):
    history = history_of("abc")
    history.reads.pop()
    history.writes[2].offset = offset
    assert kinds(history, "ab") == {"lost"}


@pytest.mark.parametrize("log", ["ab", "abc"])
def test_an_unacknowledged_record_may_or_may_not_be_stored(log):
    history = history_of("ab")
    history.writes.append(Write(P, "c", "producer", True, sent_at=3, error="timed out"))
    assert kinds(history, log) == set()


def test_a_record_must_be_at_its_acknowledged_offset():
    history = history_of("abc")
    history.writes[2].offset = 7
    assert kinds(history, "abc") == {"moved"}


@pytest.mark.parametrize(("idempotent", "expected"), [(True, {"duplicated"}), (False, set())])
def test_a_second_copy_is_wrong_only_when_idempotent(idempotent, expected):
    assert kinds(history_of("abc", idempotent), "abcb") == expected


@pytest.mark.parametrize(("idempotent", "expected"), [(True, {"reordered"}), (False, set())])
def test_records_in_flight_together_keep_their_order_only_when_idempotent(idempotent, expected):
    history = history_of("acb", idempotent)
    history.writes.sort(key=lambda write: write.value)
    assert kinds(history, "acb") == expected


def test_no_record_may_precede_one_acknowledged_before_it_was_sent():
    history = history_of("abc", idempotent=False)
    history.writes[0].sent_at, history.writes[0].acknowledged_at = 150, 151
    assert kinds(history, "abc") == {"reordered"}


def test_a_record_that_nobody_sent_is_found():
    assert kinds(history_of("ab"), "abx") == {"never sent"}


def test_an_unacknowledged_record_that_was_read_must_stay():
    history = history_of("abc")
    history.writes[2].acknowledged_at = history.writes[2].offset = None
    assert kinds(history, "ab") == {"read and gone"}


def test_an_offset_may_not_show_two_records():
    history = history_of("abc")
    history.reads.append(Read(P, 1, 1, "c", "other", 300))
    assert kinds(history, "abc") == {"read and changed"}


@pytest.mark.parametrize("position", [0, 2])
def test_a_consumer_may_neither_skip_nor_go_back(position):
    history = history_of("abc")
    history.reads.append(Read(P, position, 1, "b", "other", 300))
    assert kinds(history, "abc") == {"read out of order"}


def test_a_partition_that_is_gone_loses_its_records():
    assert {v.kind for v in check_history(history_of("a"), {})} == {"lost", "read and gone"}


def test_a_client_failure_is_a_violation():
    history = history_of("a")
    history.client_failures.append("consumer: offset out of range")
    assert kinds(history, "a") == {"client failed"}


def test_a_run_that_wrote_or_read_nothing_does_not_pass():
    assert kinds(History(), "") == {"not exercised"}
    assert kinds(History(writes=history_of("a").writes), "a") == {"not exercised"}


def test_identical_replicas_pass():
    assert check_replicas(P, {1: b"abc", 2: b"abc", 3: b"abc"}) == []


@pytest.mark.parametrize(("third", "byte"), [(b"axc", 1), (b"ab", 2), (b"abcd", 3), (b"", 0)])
def test_a_replica_that_differs_is_named_with_the_byte(third, byte):
    [violation] = check_replicas(P, {1: b"abc", 2: b"abc", 3: third})
    assert f"and 3 ({len(third)} bytes) part at byte {byte}" in violation.detail


def test_replicas_that_are_all_empty_do_not_pass():
    assert check_replicas(P, {1: b"", 2: b"", 3: b""}) != []
