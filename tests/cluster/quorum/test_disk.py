"""A voter's directory: snapshots, locks, versions, damage and a full disk."""

import os
import re
import shutil

import pytest
from crc32c import crc32c

from harness import wait_for
from harness.small_disk import SmallDisk


def segments(voter):
    return sorted(p for p in voter.log_dir.iterdir() if re.fullmatch(r"\d+-\d+", p.name))


def refusal(voter):
    voter.launch()
    assert voter.wait_exit() == 1
    return voter.log(this_run=True)


def flip(path, position):
    data = bytearray(path.read_bytes())
    data[position] ^= 1
    path.write_bytes(data)


def test_large_entries_and_snapshots_travel_in_parts(new_quorum):
    quorum = new_quorum(snapshot_entries=1024)
    away = quorum.followers()[0]
    away.kill()
    quorum.write(40)
    quorum.write(size=16 << 20)
    wait_for(lambda: all(any(v.log_dir.glob("snap*[0-9]")) for v in quorum.awake()), "snapshots")
    quorum.write(2, size=700_001)
    away.launch()
    quorum.check()
    assert away.status().restores > 0


def test_g2_segments_that_outlive_a_received_snapshot_are_not_continued(new_quorum, tmp_path):
    quorum = new_quorum()
    quorum.write(5)
    victim = quorum.followers()[0]
    assert victim.terminate() == 0
    stale = [shutil.copy(path, tmp_path) for path in segments(victim)]
    quorum.write(100)
    victim.launch()
    quorum.check()
    assert victim.status().restores == 1
    for voter in quorum.voters:
        voter.kill()

    # As a kill between storing the snapshot and deleting the old segments leaves it.
    for path in [*segments(victim), *victim.log_dir.glob("open-*")]:
        path.unlink()
    for path in stale:
        shutil.copy(path, victim.log_dir)
    for _ in range(2):
        quorum.start()
        quorum.write(8)
        quorum.check()
        victim.kill()
    victim.launch()
    quorum.check()


def test_directory_serves_one_process_and_one_node(new_quorum):
    quorum, other = new_quorum(), new_quorum(start=False)
    other[0].settings["log.dirs"] = other[1].settings["log.dirs"] = quorum[0].data_dir
    assert f"process {quorum[0].pid}" in refusal(other[0])
    quorum[0].kill()
    assert "belongs to node 0, but node.id is 1" in refusal(other[1])
    quorum.start()
    quorum.check()


def raise_version(voter):
    path = voter.data_dir / "identity"
    rest = b"\0\x09" + path.read_bytes()[6:]
    path.write_bytes(crc32c(rest).to_bytes(4) + rest)


DAMAGE = {
    "format version 9": raise_version,
    "identity file fails its checksum": lambda v: flip(v.data_dir / "identity", 9),
    "no identity file": lambda v: (v.data_dir / "identity").unlink(),
    "files are missing": lambda v: (v.log_dir / "metadata2").unlink(),
    "checksum mismatch": lambda v: flip(segments(v)[-1], -9),
    "snapshot .* fails its checksum": lambda v: flip(next(v.log_dir.glob("snap*[0-9]")), 40),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named_and_nothing_is_discarded(new_quorum, cause):
    quorum = new_quorum(1)
    quorum.write(40)
    voter = quorum[0]
    wait_for(lambda: any(voter.log_dir.glob("snap*[0-9]")), "a snapshot")
    assert voter.terminate() == 0
    DAMAGE[cause](voter)
    before = {path: path.read_bytes() for path in segments(voter)}
    assert re.search(cause, refusal(voter))
    assert {path: path.read_bytes() for path in segments(voter)} == before


def crash_after_a_large_entry(new_quorum):
    """Returns a dead sole voter's quorum, its open segment, and where the entries there end."""
    quorum = new_quorum(1)
    quorum.write(5)
    quorum.write(size=2048)
    quorum[0].kill()
    (segment,) = (path for path in quorum[0].log_dir.glob("open-*") if any(path.read_bytes()))
    return quorum, segment, len(segment.read_bytes().rstrip(b"\0"))


@pytest.mark.parametrize("before_end", [1, 2100, 2200], ids=["data", "header", "earlier"])
def test_g12_damage_in_an_open_segment_drops_no_acknowledged_entry(new_quorum, before_end):
    quorum, segment, end = crash_after_a_large_entry(new_quorum)
    flip(segment, end - before_end)
    before = segment.read_bytes()
    assert f'{segment.name}" is damaged' in refusal(quorum[0]).replace("\\", "")
    assert segment.read_bytes() == before
    flip(segment, end - before_end)
    quorum.start()
    quorum.check()


@pytest.mark.parametrize("tear", ["blank sector", "file too short", "first sector", "8 bytes left"])
def test_g12_voter_starts_after_an_interrupted_write(new_quorum, tear):
    quorum, segment, end = crash_after_a_large_entry(new_quorum)
    if tear == "blank sector":
        with segment.open("r+b") as file:
            os.pwrite(file.fileno(), bytes(512), (end - 1024) // 512 * 512)
        quorum.acknowledged.pop()
    elif tear == "file too short":
        os.truncate(segment, end - 1024)
        quorum.acknowledged.pop()
    elif tear == "first sector":
        segment.with_name("open-99").write_bytes(bytes(512) + b"x" * 512 + bytes(3072))
    else:
        os.truncate(segment, end + 8)
    quorum.start()
    quorum.check()


@pytest.fixture
def small_disk():
    disks = []

    def make(voter):
        disks.append(SmallDisk(voter, 24 << 20))
        return disks[-1]

    yield make
    for disk in disks:
        disk.close()


def exhaust(voter, disk):
    disk.fill()
    voter.wait_for_log("using its reserve")
    disk.fill()


def test_full_disk_spends_the_reserve_then_refuses_and_still_starts(small_disk, new_quorum):
    quorum = new_quorum(1, snapshot_entries=8, start=False)
    voter = quorum[0]
    disk = small_disk(voter)
    quorum.start()
    quorum.check()
    disk.fill()
    assert quorum.try_write(voter, size=1 << 20) == "committed"
    exhaust(voter, disk)
    assert quorum.try_write(voter, size=1 << 20) == "refused"
    wait_for(lambda: quorum.try_write(voter, size=100_000) == "refused", "the segments to fill")
    for _ in range(2):
        voter.kill()
        disk.fill()
        voter.launch()
        assert wait_for(voter.status, "it to start").votes
    disk.free()
    quorum.write(size=1 << 20)
    quorum.check()
    wait_for((voter.data_dir / "reserve").exists, "the reserve to return")


def test_leader_with_a_full_disk_hands_over_and_catches_up_later(small_disk, new_quorum):
    quorum = new_quorum(start=False)
    disks = [small_disk(voter) for voter in quorum.voters]
    quorum.start()
    quorum.check()
    full = quorum.leader()
    exhaust(full, disks[full.id])
    wait_for(lambda: quorum.leader() is not full, "another leader")
    quorum.write(size=1 << 20)
    quorum.write(60)
    assert full.status().count < quorum.leader().status().count
    disks[full.id].free()
    quorum.check()
