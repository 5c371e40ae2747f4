"""`log import` and `log export`, on directories made here. tests/conformance has Kafka's own."""

import struct

import pytest

from harness.admin import TOPIC
from harness.batches import TRANSACTIONAL, Record, build_batch, stored_batches, stored_values
from harness.client import EARLIEST
from harness.commands import Commands
from harness.protocol import Error, frame
from harness.scenes import numbered, wait_replicated, wait_stored
from harness.transactions import wait_committed

FOREIGN = 1 << 62


def placed(offset, batch, epoch=7):
    return struct.pack(">q", offset) + batch[8:12] + struct.pack(">i", epoch) + batch[16:]


@pytest.fixture
def source(tmp_path, name):
    """Writes a directory for the topic `name`. Each segment is its base and its batches."""

    def write(segments, start=None):
        directory = tmp_path / f"{name}-0"
        directory.mkdir(exist_ok=True)
        for base, batches in segments.items():
            (directory / f"{base:020}.log").write_bytes(b"".join(batches))
        lines = f"0\n1\n{name} 0 {start}\n" if start else "0\n0\n"
        (tmp_path / "log-start-offset-checkpoint").write_text(lines)
        return directory

    return write


@pytest.fixture
def commands(shared):
    return Commands(shared)


def offsets_and_values(client, topic):
    return [(record.offset, record.value) for record in client.consume(topic)]


@pytest.mark.threads
def test_offsets_stay_however_far_apart(shared, client, commands, topic, source):
    start, far, end = 5_000_000_000, 9_000_000_000, 9_000_000_100
    near = [placed(start, build_batch([b"deleted", b"a"])), placed(start + 9, build_batch([b"b"]))]
    directory = source({start: near, far: [placed(far, build_batch([b"c"]))], end: []}, start + 1)
    report = commands.text("log", "import", directory)
    assert "Imported 3 records" in report and f"{start + 1} and ends at {end}" in report
    assert client.offset(topic, EARLIEST) == start + 1
    assert client.produce(topic, [b"d"]) == end
    expected = [(start + 1, b"a"), (start + 9, b"b"), (far, b"c"), (end, b"d")]
    assert offsets_and_values(client, topic) == expected
    wait_replicated(shared, topic)
    assert "Imported 3 records" in commands.text("log", "import", directory)
    assert offsets_and_values(client, topic) == expected


def test_producer_with_an_id_of_the_old_cluster_is_not_taken_for_a_repeat(
    client, commands, topic, source
):
    identity = {"producer_id": client.new_producer_id(), "producer_epoch": 0, "sequence": 0}
    commands.text("log", "import", source({0: [placed(0, build_batch([b"old"], **identity))]}))
    assert client.produce_batch(topic, build_batch([b"new"], **identity)) == 1


def test_open_transaction_is_refused_unless_it_is_to_be_aborted(client, commands, topic, source):
    identity = {"producer_id": 4, "producer_epoch": 2, "sequence": 0, "flags": TRANSACTIONAL}
    batches = [placed(0, build_batch([b"open"], **identity)), placed(1, build_batch([b"plain"]))]
    directory = source({0: batches})
    refusal = commands.failure("log", "import", directory)
    assert "producer 4 has a transaction open" in refusal and "--abort-open" in refusal
    assert "Would import" in commands.text("log", "import", "--abort-open", "--dry-run", directory)
    assert client.offset(topic) == 0
    assert "aborts 1 open" in commands.text("log", "import", "--abort-open", directory)
    wait_committed(client, topic, [b"plain"])


def test_interrupted_import_goes_on_where_it_stopped(admin, client, commands, topic, source):
    values = [*(value.ljust(900_000) for value in numbered(0, 6)), bytes(1_100_000)]
    directory = source({0: [placed(at, build_batch([v])) for at, v in enumerate(values)]})
    refusal = commands.failure("log", "import", directory)
    assert "offset 6" in refusal and "max.message.bytes" in refusal
    assert client.offset(topic) == 4
    admin.configure(TOPIC, topic, {"max.message.bytes": 2 << 20})
    commands.text("log", "import", directory)
    assert client.values(topic) == values


@pytest.mark.threads
def test_import_outlasts_its_leader(new_trio, source):
    cluster = new_trio()
    values = [value.ljust(900_000) for value in numbered(0, 6)]
    directory = source({0: [placed(2 * at, build_batch([v])) for at, v in enumerate(values)]})
    cluster[3].freeze()
    command = "log", "import", directory, "--topic", "t", "--timeout-ms", 60_000
    with Commands(cluster).start(*command) as running:
        wait_stored(cluster, 2, "t", 7)
        cluster.kill(1)
        cluster[3].thaw()
        assert running.wait() == 0, running.errors
    assert offsets_and_values(cluster.client, "t") == [(2 * at, v) for at, v in enumerate(values)]


@pytest.mark.parametrize("written", [1, 2, 3])
def test_partition_with_other_records_is_left_alone(client, commands, topic, source, written):
    client.produce(topic, numbered(0, written))
    directory = source({0: [placed(0, build_batch([b"a", b"b"])), placed(2, build_batch([b"c"]))]})
    assert "holds other records" in commands.failure("log", "import", directory)
    assert client.values(topic) == numbered(0, written)


def test_empty_log_does_not_raise_the_start_of_another(client, commands, topic, source):
    client.produce(topic, numbered(0, 5))
    assert client.try_delete_records(1, topic, 1).error_code == Error.NONE
    assert "holds other records" in commands.failure("log", "import", source({3: []}))
    assert client.values(topic) == numbered(1, 5)


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (placed(1, build_batch([b"b"]))[:-1], "at byte 69"),
        (placed(1, build_batch([b"b"]))[:-1] + b"!", "CRC"),
        (placed(1, build_batch([b"b"], magic=1)), "before Kafka 0.11"),
        (placed(0, build_batch([b"b"])), "repeats earlier offsets"),
        (placed(1, build_batch([Record(b"b", offset=1), Record(b"c", offset=0)])), "out of order"),
    ],
    ids=["torn", "flipped", "old", "repeated", "shuffled"],
)
def test_nothing_of_a_damaged_directory_is_imported(client, commands, topic, source, last, cause):
    directory = source({0: [placed(0, build_batch([b"a"])), last]})
    refusal = commands.failure("log", "import", directory)
    assert f"{0:020}.log" in refusal and cause in refusal
    assert client.offset(topic) == 0


@pytest.mark.parametrize(
    "segments",
    [{0: [placed(1 << 60, build_batch([b"a"]))]}, {1 << 60: []}, {0: [], 1 << 60: []}],
    ids=["batch", "start", "end"],
)
def test_absurd_offset_is_not_filled_up_to(client, commands, topic, source, segments):
    assert f"skips to offset {1 << 60}" in commands.failure("log", "import", source(segments))
    assert client.offset(topic) == 0


def test_mistaken_operands_are_named(shared, commands, topic, source, tmp_path):
    directory = source({0: []})
    assert "Create it first" in commands.failure("log", "import", directory, "--topic", "absent")
    internal = "log", "import", directory, "--topic", "__consumer_offsets"
    assert "internal topic" in commands.failure(*internal, status=2)
    assert "No such file" in commands.failure("log", "import", tmp_path / "absent-0")
    live = shared[1].partition_dir(topic)
    assert f"in use by process {shared[1].pid}" in commands.failure("log", "import", live)
    (directory / f"{0:020}.log.swap").touch()
    assert "stop it cleanly" in commands.failure("log", "import", directory)
    beyond = directory.rename(tmp_path / f"{topic}-1")
    assert "has no partition 1" in commands.failure("log", "import", beyond)


def test_path_cannot_act_on_the_terminal(commands, topic, tmp_path):
    directory = tmp_path / "\x1b[2J" / f"{topic}-0"
    directory.mkdir(parents=True)
    refusal = commands.failure("log", "import", directory)
    assert "holds no segment" in refusal and "\x1b" not in refusal


def test_broker_takes_no_batch_that_names_one_of_its_producers(client, topic):
    batch = placed(0, build_batch([b"a"], producer_id=1, producer_epoch=0, sequence=0))
    request = struct.pack(">hhihx", 1140, 0, 1, -1) + bytes([len(topic) + 1]) + topic.encode()
    request += struct.pack(">iqqiB", 0, 0, 0, 1000, len(batch) + 1) + batch + b"\0"
    with client.connect(1) as connection:
        connection.socket.sendall(frame(request))
        assert struct.unpack_from(">ixh", connection.receive_frame())[1] == Error.INVALID_RECORD
    assert client.offset(topic) == 0


def test_export_fills_only_an_empty_partition_of_kafka(source, tmp_path):
    identity = {"producer_id": 4, "producer_epoch": 0, "sequence": 0, "flags": TRANSACTIONAL}
    far = 3_000_000_000
    batches = [placed(5, build_batch([b"a"])), placed(far, build_batch([b"b"], **identity))]
    export = "log", "export", "--abort-open", source({5: batches[:1], far: batches[1:]})
    target = tmp_path / "kafka" / "t-0"
    target.mkdir(parents=True)
    assert "not the directory of a partition of Kafka" in Commands().failure(*export, target)
    for file in ("partition.metadata", "leader-epoch-checkpoint", f"{0:020}.log", f"{0:020}.index"):
        (target / file).touch()
    assert "Exported 2 records" in Commands().text(*export, target)
    assert {path.suffix for path in target.iterdir()} == {".metadata", ".log"}
    kept = [batch for batch in stored_batches(target) if batch.records()]
    assert [(b.base_offset, b.leader_epoch, b.producer_id) for b in kept] == [
        (5, 0, -1),
        (far, 0, FOREIGN + 4),
        (far + 1, 0, FOREIGN + 4),
    ]
    assert "has been written to" in Commands().failure(*export, target)
    assert stored_values(target)[:2] == [b"a", b"b"]
