"""`tidemark serve`, and the files that it reads."""

import json

import pytest

from harness.commands import Commands

PLAIN = "node.id=7\nlog.dirs=/data/é,/data/b\nauto.create.topics.enable=false\nnum.partitions=12\n"
EXPECTED = dict(line.split("=") for line in PLAIN.splitlines())


def in_effect(local, *arguments):
    lines = local.text("serve", "--check", *arguments).splitlines()
    return dict(line.split("=", 1) for line in lines)


def own_node(port, *more):
    settings = [f"listeners=PLAINTEXT://127.0.0.1:{port}", *more]
    return [f"--override={setting}" for setting in settings]


def test_with_no_file_it_is_a_cluster_on_the_default_port_that_keeps_its_data(isolated, tmp_path):
    for value in b"one\n", b"two\n":
        with isolated.start("serve") as node:
            isolated.output("produce", "t", "--timeout-ms=60000", stdin=value)
            assert isolated.output("consume", "t", "--group=g", "--until-end") == value
            assert node.interrupt() == 0
    assert "127.0.0.1:9092" in node.errors
    assert (tmp_path / "tidemark-data" / "t-0").is_dir()
    assert "127.0.0.1:9092 refused" in isolated.failure("topic", "list")


def test_a_node_serves_and_stops_with_its_standard_streams_closed(isolated, tmp_path):
    closing = [*isolated.prefix, "sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    with Commands(cwd=tmp_path, prefix=closing).start("serve") as node:
        isolated.output("produce", "t", "--timeout-ms=60000", stdin=b"one\n")
        assert node.interrupt() == 0


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.rstrip().encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode(),
        PLAIN.encode("utf-16"),
        PLAIN.encode("latin-1"),
        PLAIN.replace("é", "\\u00e9").encode(),
        PLAIN.replace("=", " : ").replace("\n", " \t\n\n  ! note\n  ").encode(),
        PLAIN.replace("=", " ").replace("false", "FALSE").encode(),
        PLAIN.replace(",", ",\\\r\n    ").encode(),
        PLAIN.replace("=", "\u00a0=\u00a0").replace("\n", "\u00a0\n").encode(),
    ],
    ids=range(11),
)
def test_a_file_reads_the_same_however_it_was_saved(local, tmp_path, content):
    (tmp_path / "server.properties").write_bytes(content)
    assert in_effect(local, "server.properties").items() >= EXPECTED.items()


def test_an_override_wins_over_the_file_and_what_is_printed_reads_back(local, tmp_path):
    (tmp_path / "a").write_text(PLAIN)
    assert in_effect(local, "a", "--override", "num.partitions=3")["num.partitions"] == "3"
    (tmp_path / "b").write_bytes(local.output("serve", "a", "--check"))
    assert in_effect(local, "b") == in_effect(local, "a")


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("num.partitions=many", ["num.partitions", '"many"', "from 1 to"]),
        ("log.cleanup.policy=shred", ['"shred"', "compact"]),
        ("process.roles=leader", ['"leader"', "broker"]),
        ("auto.create.topics.enable=yes", ["true or false"]),
        ("listeners=SSL://127.0.0.1:1", ["SSL"]),
        ("sasl.enabled.mechanisms=GSSAPI", ["GSSAPI", "SCRAM-SHA-512"]),
        ("authorizer.class.name=org.example.Authorizer", ["authorizer.class.name"]),
    ],
)
def test_a_bad_or_unsafe_setting_stops_it_with_the_file_and_line(isolated, tmp_path, line, parts):
    (tmp_path / "s.properties").write_text(f"# A node.\n\n{line}\n")
    message = isolated.failure("serve", "s.properties", status=2)
    assert all(part in message for part in ["s.properties:3", *parts]), message
    assert not (tmp_path / "tidemark-data").exists()


def test_a_missing_or_empty_file_is_named(local, tmp_path):
    (tmp_path / "empty").touch()
    assert '"empty" has no settings' in local.failure("serve", "empty", "--check", status=0)
    assert "could not open gone: No such file" in local.failure("serve", "gone", status=2)


def test_unknown_and_unused_settings_get_warnings_without_their_values(local, tmp_path):
    (tmp_path / "s").write_text("num.partitons=3\nzookeeper.connect=hunter2\n")
    unknown, unused = local.failure("serve", "s", "--check", status=0).splitlines()
    assert "s:1" in unknown and "num.partitions" in unknown
    assert "s:2" in unused and "zookeeper.connect" in unused and "hunter2" not in unused


def test_with_json_logs_every_line_is_json_and_no_warning_is_dropped(local, port):
    unknown = [f"unheard.of.{i}=x" for i in range(60)]
    with local.start("serve", *own_node(port, "logger.format=json", *unknown)) as node:
        local.output("topic", "list", "-b", f"127.0.0.1:{port}", "--timeout-ms=60000")
        assert node.interrupt() == 0
    events = [json.loads(line) for line in node.errors.splitlines()]
    assert [event["level"] for event in events if "warning" in event] == ["WARN"] * 60
    assert any(event["level"] == "INFO" for event in events)


def test_with_json_logs_a_failure_to_start_is_json_too(local, port, tmp_path):
    (tmp_path / "file").touch()
    message = local.failure("serve", *own_node(port, "logger.format=json", "log.dirs=file/data"))
    assert json.loads(message.splitlines()[-1])["level"] == "ERROR"


def test_a_port_in_use_is_named(shared, local):
    message = local.failure("serve", *own_node(shared[1].port))
    assert str(shared[1].port) in message and "in use" in message
