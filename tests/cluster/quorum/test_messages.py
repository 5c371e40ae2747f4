"""The guards around the Raft library, and bad frames, against one real voter."""

import signal

import pytest
from scripted_leader import (
    APPEND,
    HELLO,
    VOTE,
    VOTE_RESULT,
    ScriptedLeader,
    compact,
    frame,
    hello,
    numbers,
)

from harness import wait_for, wait_until_equal
from harness.sync_probe import SyncProbe
from harness.voters import read_frame, send_frame


@pytest.fixture
def leader(new_quorum):
    with ScriptedLeader(new_quorum(snapshot_entries=8, start=False)) as scripted:
        scripted.meet()
        yield scripted


def wait_values(voter, through):
    wait_until_equal(lambda: voter.ask("values"), list(range(2, through + 1)), "its values")


def wait_closed(connection):
    with pytest.raises(ConnectionError):
        while True:
            read_frame(connection)


def test_g1_snapshot_that_arrives_while_one_is_stored_is_dropped(leader):
    leader.send(leader.append(1, 12, commit=1))
    leader.wait_stored(12)
    # The first commits, the second starts its own snapshot, and the last shows the log's end.
    heartbeat = leader.append(12, 12, commit=12)
    leader.send(heartbeat, heartbeat, leader.snapshot(40), leader.append(40, 40, commit=12))
    while (result := leader.hear_append_result()) == (2, 0, 12):
        pass
    assert result == (2, 40, 12)

    wait_for(lambda: leader.send(leader.snapshot(40)) or leader.voter.status().restores, "it")
    leader.send(leader.append(40, 44, commit=44))
    wait_values(leader.voter, 44)


def test_g4_repeated_entries_do_not_mislabel_a_snapshot(leader):
    leader.send(leader.append(1, 14, commit=1))
    leader.wait_stored(14)
    leader.send(leader.append(14, 14, commit=12), leader.append(8, 9, commit=14))
    snapshots = wait_for(lambda: list(leader.voter.log_dir.glob("snapshot-*")), "its snapshot")
    assert {path.name.split("-")[2] for path in snapshots} == {"12"}


def test_g5_late_answer_to_a_pre_vote_leaves_the_term_alone(leader):
    vote = frame(VOTE, numbers(leader.member, 2, 1, 1) + bytes(2))
    leader.send(vote, leader.vote_result(3, pre_vote=True), leader.append(1, 1, commit=1))
    assert leader.hear_append_result() == (2, 0, 1)


def test_g6_answer_to_a_deposed_leader_acknowledges_nothing(leader):
    leader.send(leader.append(1, 5, commit=1, term=3))
    leader.wait_stored(5)
    leader.send(leader.append(5, 5, commit=1, term=3), leader.snapshot(40, term=2))
    assert [leader.hear_append_result() for _ in range(2)] == [(3, 0, 5), (3, 0, 0)]


def test_g8_member_votes_before_it_has_heard_of_its_promotion(leader):
    leader.send(leader.snapshot(40, votes=False))
    wait_for(lambda: leader.voter.status().restores, "the snapshot")
    assert not leader.voter.status().votes
    leader.send(frame(VOTE, numbers(leader.member, 3, 41, 2) + b"\0\1"))
    assert leader.hear(VOTE_RESULT)[:9] == numbers(3) + b"\1"
    assert not leader.voter.status().votes


def test_g10_impossible_messages_close_their_connection_and_no_more(leader):
    def append(term, after, after_term, *entries):
        head = numbers(leader.member, term, after, after_term, 3)
        return frame(APPEND, head + compact(list(entries)))

    def entry(term, kind=2, data=bytes(8)):
        return numbers(term) + bytes([kind]) + compact(data) + b"\0"

    leader.send(leader.append(1, 3, commit=3))
    wait_values(leader.voter, 3)
    members_cut_short = b"\1" + (2).to_bytes(7, "little")
    impossible = [
        (append(3, 3, 3, entry(3)), "contradicts an entry that is committed"),
        (append(3, 2, 2, entry(3)), "contradicts an entry that is committed"),
        (append(2, 3, 2, entry(1)), "do not fit together"),
        (append(2, 3, 2, entry(9)), "do not fit together"),
        (append(2, 3, 2, entry(2, 3, members_cut_short)), "no valid list of members"),
        (append((1 << 64) - 1, 3, 2), "term is out of range"),
        (leader.snapshot(0), "do not fit together"),
    ]
    for message, cause in impossible:
        with leader.voter.connect() as connection:
            send_frame(connection, leader.hello)
            send_frame(connection, message)
            wait_closed(connection)
        leader.voter.wait_for_log(cause)

    with leader.voter.connect() as leader.speaking:
        leader.send(leader.hello, leader.append(3, 5, commit=5))
        wait_values(leader.voter, 5)


def test_g11_nothing_is_appended_after_entries_that_could_not_be_removed(new_quorum):
    with ScriptedLeader(new_quorum(start=False)) as leader:
        voter = leader.voter
        probe = SyncProbe(voter)
        leader.meet()
        leader.send(leader.append(1, 10, commit=3))
        leader.wait_stored(10)
        probe.fail_once("*/raft/tmp-*")
        replacement = leader.append(7, 9, commit=9, term=3, entry_term=3)
        leader.send(replacement)
        assert voter.wait_exit() == 1
        assert "could not truncate the metadata log" in voter.log()
        assert not [path for path in voter.log_dir.glob("open-*") if any(path.read_bytes())]

        leader.meet()
        leader.send(replacement)
        wait_values(voter, 9)


def test_g13_removal_of_entries_that_a_crash_interrupts_is_finished(new_quorum):
    with ScriptedLeader(new_quorum(start=False)) as leader:
        probe = SyncProbe(leader.voter)
        leader.meet()
        leader.send(leader.append(1, 10, commit=3))
        leader.wait_stored(10)
        probe.hold("*/raft/tmp-*")  # The shorter copy of the segment.
        replacement = leader.append(7, 9, commit=9, term=3, entry_term=3)
        leader.send(replacement)
        probe.wait_held()
        probe.crash_once("*/raft")
        probe.release()
        assert leader.voter.wait_exit() == -signal.SIGKILL

        leader.meet()
        leader.send(replacement)
        wait_values(leader.voter, 9)


def test_voter_whose_history_differs_stops_before_it_applies_more(leader):
    leader.send(leader.append(1, 3, commit=3))
    wait_values(leader.voter, 3)
    leader.send(leader.append(3, 4, commit=4, running=lambda _: 1))
    assert leader.voter.wait_exit() == 1
    assert "entries before it differ" in leader.voter.log()


def test_bad_frames_close_their_connection_and_no_more(leader):
    def append_of(entry):
        return frame(APPEND, numbers(leader.member, 2, 1, 1, 1) + entry)

    good = leader.append(1, 3, commit=3)
    bad_frames = [
        good[:-9],
        good[:2] + b"\0\x09" + good[4:],
        frame(1019, b""),
        append_of(b"\xff\xff\xff\xff\x07"),
        append_of(compact([numbers(2) + b"\x09" + compact(bytes(8)) + b"\0"])),
        append_of(compact([numbers(2) + b"\x01" + compact(bytes(7)) + b"\0"])),
        leader.snapshot(40, position=1 << 40),
        hello(9 << 32, leader.members),
    ]
    too_long = (17 << 20).to_bytes(4)
    for bad in [too_long, *(len(each).to_bytes(4) + each for each in bad_frames)]:
        with leader.voter.connect() as connection:
            send_frame(connection, leader.hello)
            connection.sendall(bad)
            wait_closed(connection)
    for first in [good, frame(HELLO, b""), hello(9 << 32 | 5), hello(leader.member)]:
        with leader.voter.connect() as connection:
            send_frame(connection, first)
            wait_closed(connection)
    assert leader.voter.status().count == 0

    with leader.voter.connect() as leader.speaking:
        leader.send(leader.hello, good)
        wait_values(leader.voter, 3)
