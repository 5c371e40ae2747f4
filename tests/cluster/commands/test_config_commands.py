"""`tidemark config` and `topic alter`."""

import pytest

from harness import wait_for, wait_until_equal
from harness.commands import Commands, table
from harness.protocol import Error
from harness.scenes import STEADY, produce_once, wait_replicated


def test_a_topics_setting_takes_effect_and_can_be_unset(cli, shared, topic):
    def shown():
        (row,) = cli.json("config", "get", "max.message.bytes", "--topic", topic)["settings"]
        return row["value"], row["source"]

    def outcome():
        return produce_once(shared, 1, topic, bytes(2000), acks=1)[0]

    done = cli.text("config", "set", "--topic", topic, "max.message.bytes = 1000")
    assert done == f"Set max.message.bytes=1000 for topic {topic}.\n"
    wait_until_equal(shown, ("1000", "topic"), "the setting")
    wait_until_equal(outcome, Error.MESSAGE_TOO_LARGE, "a large write")
    rows = table(cli.text("config", "get", "-t", topic), "SETTING")
    assert rows == [{"SETTING": "max.message.bytes", "SOURCE": "topic", "VALUE": "1000"}]

    cli.output("config", "set", "--topic", topic, "--unset", "max.message.bytes")
    wait_until_equal(shown, ("1048588", "default"), "the setting")
    wait_until_equal(outcome, Error.NONE, "a large write")


def test_a_brokers_setting_wins_over_the_clusters_and_that_over_the_file(new_cluster):
    cluster = new_cluster(STEADY | {"num.partitions": 2})
    cli = Commands(cluster)

    def wait_shown(*expected, options=()):
        def shown():
            rows = cli.json("config", "get", "num.partitions", *options)["settings"]
            return tuple((row["value"], row["source"], row["nodes"]) for row in rows)

        wait_until_equal(shown, expected, "the setting")

    wait_shown(("2", "file", [1, 2, 3]))
    cli.output("config", "set", "num.partitions=5")
    wait_shown(("5", "cluster", [1, 2, 3]))
    assert "5 partitions" in cli.text("topic", "create", "t")
    cli.output("config", "set", "--node=2", "num.partitions=7")
    wait_shown(("5", "cluster", [1, 3]), ("7", "node", [2]))
    wait_shown(("7", "node", [2]), options=["--node=2"])
    cli.output("config", "set", "--unset=num.partitions")
    wait_shown(("2", "file", [1, 3]), ("7", "node", [2]))
    assert len(cli.json("config", "get", "--all")["settings"]) > 50


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("config set -t T retention.ms=5000000 segment.ms=soon", 1, '"soon"'),
        ("config set -t T retention.ms=5000000 retension.bytes=1", 1, "retention.bytes"),
        ("config set -t T retention.ms=5000000 --dry-run", 0, ""),
        ("config set -t T retention.ms", 2, "is not NAME=VALUE"),
        ("config set -t T", 2, "give NAME=VALUE"),
        ("config set -t nowhere retention.ms=1", 1, "does not exist"),
        ("config set log.dirs=/elsewhere", 1, "log.dirs"),
        ("config set --node 9 num.partitions=2", 1, "9"),
        ("config get -t T retension.ms", 1, "Did you mean retention.ms?"),
        ("config get --node 9", 1, "node 9 is not a live broker"),
        ("topic alter T", 2, "give --partitions"),
        ("topic alter T -c retention.ms=5000000 -p 1", 1, "INVALID_PARTITIONS"),
        ("topic alter T -c retention.ms=5000000 -p 3 -r 4", 1, "needs 4 replicas, but only 3"),
        ("topic alter T -c min.insync.replicas=2 -r 1", 1, "below its min.insync.replicas, 2"),
        ("topic alter T -c retention.ms=5000000 -p 3 -r 3 --dry-run", 0, ""),
    ],
)
def test_a_refusal_or_a_dry_run_changes_nothing(cli, client, name, words, status, message):
    client.create_topic(name, assignment=[[1, 2], [2, 3]])
    words = [name if word == "T" else word for word in words.split()]
    assert message in cli.failure(*words, status=status)
    described = cli.json("topic", "describe", name)
    assert described["settings"] == {}
    assert [partition["replicas"] for partition in described["partitions"]] == [[1, 2], [2, 3]]


def test_alter_adds_partitions_and_replicas_and_takes_replicas_away(cli, shared, client, name):
    def wait_factors(expected):
        wait_until_equal(
            lambda: [len(partition.replica_nodes) for partition in client.partitions(name)],
            expected,
            "the replication factors",
        )

    client.create_topic(name, assignment=[[2]])
    client.produce(name, [b"kept"])
    cli.output("topic", "alter", name, "-p3", "-r3", "--config=min.insync.replicas=3")
    wait_factors([3, 3, 3])
    wait_replicated(shared, name)
    assert "already has 3 partitions" in cli.text("topic", "alter", name, "-p3")
    assert "below its min.insync.replicas" in cli.failure("topic", "alter", name, "-r2")
    cli.output("topic", "alter", name, "-r2", "--unset=min.insync.replicas")
    wait_factors([2, 2, 2])
    assert client.values(name) == [b"kept"]


def warnings(cli, *words):
    done = cli.run(*words)
    assert done.returncode == 0, done.stderr
    return done.stderr.decode()


def test_unsetting_what_is_not_set_there_is_warned_of(cli, topic):
    for words in ("config", "set", "--topic", topic), ("topic", "alter", topic):
        assert "changes nothing" in warnings(cli, *words, "--unset=segment.ms", "--dry-run")
    assert '"nonsense" is not set for every broker' in warnings(
        cli, "config", "set", "--unset=nonsense"
    )

    on_node = "config", "set", "--node=2"
    cli.text(*on_node, "logger.level=info")
    slip = *on_node, "--unset=logger.levl"
    wait_for(lambda: "did you mean logger.level?" in warnings(cli, *slip), "node 2 to have it")
    assert "changes nothing" in warnings(cli, "config", "set", "--unset=logger.level")
    assert warnings(cli, *on_node, "--unset=logger.level") == ""


def test_a_topic_that_would_refuse_every_safe_write_is_warned_of(cli, topic):
    too_many = "min.insync.replicas=4"
    for words in (
        ("topic", "create", f"{topic}-new", "--config"),
        ("topic", "alter", topic, "--config"),
        ("config", "set", "--topic", topic),
    ):
        assert "only 3 replicas, so it refuses" in warnings(cli, *words, too_many, "--dry-run")
        assert warnings(cli, *words, "min.insync.replicas=3", "--dry-run") == ""


def test_a_change_that_finds_no_controller_does_not_just_blame_the_broker(new_cluster):
    cluster = new_cluster()
    cluster.kill(2, 3)
    cli, words = Commands(cluster), ("config", "set", "logger.level=info", "--timeout-ms=1000")
    wait_for(lambda: "controller" in cli.failure(*words), "the controller to be named")
