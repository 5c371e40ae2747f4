"""`tidemark acl`, and the other commands in the hands of a user with few permissions."""

import re
import shlex
from copy import copy

import pytest

from harness import wait_for
from harness.acls import (
    ALICE,
    CLUSTER,
    GROUP,
    TOPIC,
    TRANSACTIONAL_ID,
    Acl,
    listed_acls,
    properties_of,
    set_acls,
)
from harness.commands import Commands, table
from harness.groups import Group
from harness.paths import ROOT


@pytest.fixture
def cli(guarded):
    return Commands(guarded)


@pytest.fixture
def alices(guarded):
    cluster = copy(guarded)
    cluster.command_config = properties_of(guarded, ALICE)
    return Commands(cluster)


def test_the_shortcuts_add_and_remove_what_kafkas_do(cli, root):
    producer = shlex.split("--allow User:alice --producer --topic t --transactional-id id")
    consumer = shlex.split("--allow User:bob --consumer --topic t --group g --prefixed")
    alices = {Acl(operation, TOPIC, "t") for operation in ("Write", "Describe", "Create")}
    alices |= {Acl(operation, TRANSACTIONAL_ID, "id") for operation in ("Write", "Describe")}
    wanted = [("Read", TOPIC, "t"), ("Describe", TOPIC, "t"), ("Read", GROUP, "g")]
    bobs = {Acl(*each, "User:bob", pattern="Prefixed") for each in wanted}
    assert len(table(cli.text("acl", "add", *producer), "RESOURCE")) == len(alices)
    cli.text("acl", "add", *consumer)
    assert listed_acls(root) == alices | bobs

    assert len(cli.json("acl", "list", "--topic", "t", "--topic", "two")["acls"]) == 5
    assert len(cli.json("acl", "list", "--principal", "User:bob", "--topic", "t")["acls"]) == 2
    assert "--prefixed" in cli.failure("acl", "remove", *consumer[:-1])
    assert cli.json("acl", "remove", *consumer[:-1], "--if-exists") == {"acls": []}
    assert len(cli.json("acl", "remove", *producer)["acls"]) == len(alices)
    assert listed_acls(root) == bobs


def test_removing_what_a_principal_is_allowed_keeps_what_it_is_denied(cli, root):
    denial = Acl("Alter", CLUSTER, host="10.0.0.0/8").denied()
    set_acls(root, denial, Acl("Read", TOPIC, "t"), Acl("All", GROUP, "g", pattern="Prefixed"))
    cli.text("acl", "remove", "--allow", "User:alice")
    assert cli.json("acl", "list")["acls"] == [
        {
            "resource_type": "Cluster",
            "pattern_type": "Literal",
            "name": "kafka-cluster",
            "principal": "User:alice",
            "host": "10.0.0.0/8",
            "operation": "Alter",
            "permission": "Deny",
        }
    ]


def test_a_mistake_is_named_and_changes_nothing(cli, root):
    for line, cause in {
        "add --topic t --operation Read": "--allow or --deny",
        "add --allow alice --topic t --operation Read": "such as User:alice",
        "add --allow User:a --operation Read": "give --topic",
        "add --allow User:a --topic t": "give --operation",
        "add --allow User:a --topic t --operation Eat": "must be All, Read",
        "add --allow User:a --topic t --group g --operation Write": "not an operation on a Group",
        "add --allow User:a --topic shop* --operation Read": "--prefixed",
        "add --deny User:a --topic t --operation Read --host db1": "an IP address",
        "add --allow User:a --topic t --consumer": "needs --topic and --group",
        "add --allow User:a --topic t --cluster --producer": "no operation on a Cluster",
        "remove": "or a resource",
    }.items():
        assert cause in cli.failure("acl", *line.split(), status=2), line
    assert listed_acls(root) == set()


def test_a_name_cannot_act_on_the_terminal_or_the_log(guarded, cli, root):
    set_acls(root, Acl("Read", GROUP, "g\x1b[2J\nx"))
    assert "g\\x1b[2J\\x0ax" in cli.text("acl", "list")
    guarded[1].wait_for_log(r"created ACL .*Group:Literal:g\S+x")
    assert "\x1b" not in guarded[1].log()


def test_without_the_authorizer_it_says_what_to_set(shared):
    assert "authorizer.class.name" in Commands(shared).failure("acl", "list")


def test_every_command_of_the_manual_runs(cli):
    manual = (ROOT / "docs/acls.md").read_text()
    lines = re.findall(r"(?m)^tidemark (acl .*)", manual)
    outputs = [cli.text(*shlex.split(line, comments=True)) for line in lines]
    assert re.search(r"(?s)```\n(RESOURCE .*?)```", manual)[1] in outputs


def test_commands_work_with_what_the_shortcuts_allow(cli, alices, root, name):
    root.create_topic(name)
    cli.text(
        "acl",
        "add",
        "--allow=User:alice",
        "--producer",
        "--consumer",
        "--topic",
        name,
        "--group",
        name,
    )
    alices.output("produce", name, stdin=b"x\n")
    assert alices.output("consume", name, "--group", name, "--until-end") == b"x\n"
    assert [topic["name"] for topic in alices.json("topic", "list", "--all")["topics"]] == [name]
    assert alices.json("topic", "describe", name)["partitions"][0]["high_watermark"] == 1
    assert [group["name"] for group in alices.json("group", "list")["groups"]] == [name]
    assert name in alices.text("group", "describe", name)


def test_a_denied_command_says_so(alices, root, name):
    Group(root, name).commit(root.create_topic(name), {0: 0})
    for line in (
        "acl list",
        "acl remove --allow User:bob",
        "voter list",
        "quota list",
        "user list",
        "config get",
        *(f"topic {verb} {name}" for verb in ("create", "describe", "delete")),
        *(f"group {verb} {name}" for verb in ("describe", "delete")),
        f"consume {name}",
    ):
        assert re.search("(?i)authorization.failed", alices.failure(*line.split())), line


def test_a_view_that_hides_topics_is_no_ground_for_a_plan(alices, root, name):
    root.create_topic(name)
    assert "describe the cluster" in alices.failure("node", "list")
    set_acls(root, Acl("All", CLUSTER))
    for line in ("node drain 1", "node remove 1", "rebalance"):
        assert "describe every topic" in alices.failure(*line.split()), line
    set_acls(root, Acl("Describe", CLUSTER), Acl("Describe", TOPIC, "*"))
    assert alices.json("node", "list")["nodes"][0]["id"] == 1


def test_a_group_that_the_acls_hide_in_part_is_named_and_hides_no_other(alices, root, name):
    coordinated = Group(root, name)
    root.create_topic(name)
    joined = coordinated.beat("m", 0, topics=[name])
    wait_for(lambda: joined.assignment or coordinated.beat("m", joined.epoch).assignment, "a share")
    Group(root, f"{name}-seen").commit(name, {0: 0})
    set_acls(root, Acl("Describe", GROUP, name), Acl("Describe", GROUP, f"{name}-seen"))

    cause = "the ACLs do not let you describe every topic that its members read"
    for line in f"describe {name}", f"delete {name}", f"reset {name} --to end":
        assert cause in alices.failure("group", *line.split(), "--timeout-ms=86400000")
    listing = alices.run("group", "list")
    assert listing.returncode == 1 and f'"{name}" is left out' in listing.stderr.decode()
    assert [row["GROUP"] for row in table(listing.stdout.decode(), "GROUP")] == [f"{name}-seen"]
