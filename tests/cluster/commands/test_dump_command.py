"""`tidemark dump` on the files of a stopped node."""

import json
import os
import random
import shutil

import pytest

from harness import ClusterSpec, TidemarkCluster, wait_for
from harness.batches import CODECS, Record, build_batch, segment_files, stored_batches
from harness.protocol import Error
from harness.scenes import T0, TIDY
from harness.transactions import QUICK_TRANSACTIONS, new_producer

PRODUCER = {"producer_id": 77, "producer_epoch": 3}
ODD = Record(b"\xff\x00", b"\x1b[2J\xc2\x9b\n", (("name", None),), T0)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Topic t has 21 batches in several segments; topic c is compacted."""
    with TidemarkCluster(tmp_path_factory.mktemp("dump"), ClusterSpec(1, settings=TIDY)) as cluster:
        client = cluster.client
        client.create_topic("t", settings={"segment.bytes": 1024, "index.interval.bytes": 100})
        for i in range(20):
            records = [Record(b"v%d" % n, b"k%d" % n, timestamp=T0 + n) for n in (2 * i, 2 * i + 1)]
            batch = build_batch(records, codec=CODECS[i % 5], sequence=2 * i, **PRODUCER)
            client.produce_batch("t", batch)
        client.produce_batch("t", build_batch([ODD]))
        client.create_topic("c", settings={"cleanup.policy": "compact", "segment.bytes": 1024})
        for value in (b"1", b"2", None, bytes(2000)):
            client.produce_batch("c", build_batch([Record(value, b"key")]))
        wait_for(lambda: stored_batches(cluster[1].partition_dir("c"))[0].base_offset, "compaction")
        cluster.stop()
    return cluster[1].data_dir


@pytest.fixture
def data(original, tmp_path):
    copy = shutil.copytree(original, tmp_path / "data", ignore=shutil.ignore_patterns("ballast"))
    assert len(segment_files(copy / "t-0")) >= 3
    return copy


def batches_of(report):
    return [batch for file in report["files"] for batch in file["batches"]]


def problems(local, path):
    done = local.run("dump", "--verify", "--json", path)
    report = json.loads(done.stdout)
    assert done.returncode == 1 and b"found %d problem" % report["problem_count"] in done.stderr
    return [
        (os.path.basename(file["file"]), problem["offset"], problem["cause"])
        for file in report["files"]
        for problem in file["problems"]
    ]


def flip(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_batches_and_records_are_what_was_written(local, data):
    batches = batches_of(local.json("dump", "--records", data / "t-0"))
    assert [(b["base_offset"], b["last_offset"] + 1, b["bytes"], b["codec"]) for b in batches] == [
        (b.base_offset, b.end_offset, len(b.data), b.codec) for b in stored_batches(data / "t-0")
    ]
    assert batches[1].items() >= (PRODUCER | {"base_sequence": 2, "valid": True}).items()
    *plain, odd = [record for batch in batches for record in batch["records"]]
    assert plain == [
        {"offset": n, "timestamp": T0 + n, "key": f"k{n}", "value": f"v{n}", "headers": []}
        for n in range(40)
    ]
    assert (odd["key"], odd["value_base64"]) == (ODD.key.decode(), "/wA=")
    assert odd["headers"] == [{"name": "name", "value": None}]


def test_text_shows_a_range_and_nothing_that_could_act_on_a_terminal(local, data):
    text = local.text("dump", "--records", "--from", 39, "--to", 40, data / "t-0")
    assert f'    offset=39 timestamp={T0 + 39} key="k39" value="v39"\n' in text
    assert text.count("    offset=") == text.count("base_offset=") == 2
    assert all(line.isascii() and line.isprintable() for line in text.split("\n"))


def test_indexes_snapshots_and_markers_are_printed(local, data):
    def only_file(name):
        (file,) = local.json("dump", data / "t-0" / name)["files"]
        return file

    positions = {b.end_offset - 1: b.position for b in stored_batches(data / "t-0")}
    places, times = (only_file(f"{0:020}.{kind}")["entries"] for kind in ("index", "timeindex"))
    assert places and all(entry["position"] == positions[entry["offset"]] for entry in places)
    assert times and all(entry["timestamp"] == T0 + entry["offset"] for entry in times)
    last = {"last_sequence": 39, "last_offset": 39}
    assert only_file(f"{41:020}.snapshot")["producers"] == [PRODUCER | last]
    assert [m["start_offset"] for m in only_file("leader-epoch-journal")["markers"]] == [0]


def test_sound_directory_with_a_compacted_log_verifies_and_is_left_as_it_is(local, data):
    before = contents(data)
    report = local.json("dump", "--verify", data)
    kinds = {file["kind"] for file in report["files"]}
    assert kinds == {"segment", "offset_index", "time_index", "snapshot", "epochs"}
    assert sum(file.get("record_count", 0) for file in report["files"]) == 41 + 2
    assert local.text("dump", "--verify", data).endswith(f" in {len(report['files'])} files.\n")
    assert "delete_horizon" in batches_of(local.json("dump", data / "c-0"))[0]
    assert contents(data) == before


def test_bad_batch_is_named_and_those_after_it_are_still_read(local, data):
    first, bad = segment_files(data / "t-0")[0], stored_batches(data / "t-0")[2]
    flip(first, bad.position + 70)
    assert problems(local, data) == [(first.name, 4, "the batch has a wrong CRC")]
    assert f"PROBLEM at offset 4, byte {bad.position}: " in local.run("dump", first).stdout.decode()
    batches = batches_of(json.loads(local.run("dump", "--json", data / "t-0").stdout))
    assert [batch["valid"] for batch in batches] == [True] * 2 + [False] + [True] * 18


def test_change_to_any_byte_of_a_batch_is_found(local, data):
    first, batch = segment_files(data / "t-0")[0], stored_batches(data / "t-0")[0]
    for position in range(len(batch.data)):
        flip(first, position)
        assert problems(local, first), f"byte {position}"
        flip(first, position)


def test_torn_tail_and_missing_segment_are_found(local, data):
    first, second, *_, last = segment_files(data / "t-0")
    os.truncate(last, last.stat().st_size - 1)
    for path in data.glob(f"t-0/{second.stem}.*"):
        path.unlink()
    found = [problem for problem in problems(local, data / "t-0") if problem[0].endswith(".log")]
    assert [problem[:2] for problem in found] == [(first.name, int(second.stem)), (last.name, 40)]


@pytest.mark.parametrize(
    "name", [f"{0:020}.index", f"{0:020}.timeindex", f"{41:020}.snapshot", "leader-epoch-journal"]
)
def test_damage_beside_the_segments_is_found(local, data, name):
    flip(data / "t-0" / name, 7)
    assert name in {problem[0] for problem in problems(local, data)}


def test_files_of_noise_are_reported_whatever_their_kind(local, data):
    chance = random.Random(1)
    paths = [path for path in (data / "t-0").iterdir() if path.stem.isdigit()]
    for path in paths:
        path.write_bytes(chance.randbytes(240))
    assert {problem[0] for problem in problems(local, data)} == {path.name for path in paths}


def test_path_that_is_no_log_is_refused_by_name(local, data, tmp_path):
    os.mkfifo(tmp_path / "pipe.log")
    for path, cause in [
        ("missing", "No such file"),
        ("pipe.log", "not a regular file"),
        ("data/meta.properties", "not that of a file of a log"),
        (".", "neither a partition's directory"),
    ]:
        message = local.failure("dump", path)
        assert f'"{path}"' in message and cause in message
    assert "--records" in local.failure("dump", "--verify", "--records", data, status=2)


def test_transactions_show_in_segments_indexes_and_snapshots(new_cluster, local):
    cluster = new_cluster(QUICK_TRANSACTIONS, brokers=1)
    cluster.client.create_topic("t")
    producer = new_producer(cluster.client, "writer")
    for commit in (True, False):
        producer.send("t", b"ended")
        assert producer.end(commit) == Error.NONE
    producer.send("t", b"open")
    cluster.stop()
    directory = cluster[1].partition_dir("t")

    def listed(name, items):
        done = local.run("dump", "--json", directory / name)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["files"][0][items]

    markers = [batch.get("marker") for batch in listed(f"{0:020}.log", "batches")]
    assert markers == [None, "commit", None, "abort", None]
    index = f"{0:020}.txnindex"
    extent = {"first_offset": 2, "last_offset": 3, "last_stable_offset": 4}
    assert listed(index, "entries") == [{"producer_id": producer.producer_id} | extent]
    (state,) = listed(f"{5:020}.snapshot", "producers")
    assert (state["transaction_start"], state["coordinator_epoch"]) == (4, 0)
    flip(directory / index, 9)
    assert problems(local, directory) == [(index, 3, "the entry does not match the segment")]
