"""`tidemark consume --group` and `tidemark group`."""

import pytest

from harness import wait_for, wait_until_equal
from harness.commands import Commands, table
from harness.groups import QUICK_GROUPS, ClassicMember, Group
from harness.scenes import WATCHFUL, numbered


@pytest.fixture
def filled(client, name):
    """A topic whose two partitions have 10 and 5 records. The group has the same name."""
    client.create_topic(name, partitions=2)
    client.produce(name, numbered(0, 10, b"a"), 0)
    client.produce(name, numbered(0, 5, b"b"), 1)
    return name


def test_a_group_resumes_after_the_last_record_printed(cli, filled):
    first = cli.output("consume", filled, "--group", filled, "-n4").split()
    rest = cli.output("consume", filled, "--group", filled, "--until-end").split()
    assert len(first) == 4
    assert sorted(first + rest) == numbered(0, 10, b"a") + numbered(0, 5, b"b")
    assert cli.output("consume", filled, "--group", filled, "--until-end") == b""


def test_members_share_the_partitions_and_are_shown(cli, client, filled):
    def shares():
        members = cli.run("group", "describe", filled).stdout.decode().split("\n\n")[-1]
        return "INSTANCE" in members and [row["PARTITIONS"] for row in table(members, "MEMBER")]

    command = "consume", filled, "--group", filled
    with cli.start(*command) as one, cli.start(*command) as two:
        wait_until_equal(shares, ["1", "1"], "the members' shares")
        for partition in 0, 1:
            client.produce(filled, [b"late"], partition)
        wait_for(lambda: "late" in one.text and "late" in two.text, "each to read its own")
        assert "has members" in cli.failure("group", "delete", filled)
        assert "has members" in cli.failure("group", "reset", filled, "--to=end", "--execute")
        assert (one.interrupt(), two.interrupt()) == (0, 0)
    assert len(set((one.text + two.text).split())) == 16
    described = cli.json("group", "describe", filled)
    assert (described["state"], described["lag"]) == ("Empty", 0)


def test_lag_is_listed_and_described(cli, filled, group):
    group.commit(filled, {0: 7, 1: 1})
    (row,) = [row for row in table(cli.text("group", "list"), "GROUP") if row["GROUP"] == filled]
    assert (row["STATE"], row["LAG"]) == ("Empty", "7")
    rows = table(cli.text("group", "describe", filled), "TOPIC")
    assert [(r["COMMITTED"], r["HW"], r["LAG"]) for r in rows] == [
        ("7", "10", "3"),
        ("1", "5", "4"),
    ]


def test_a_member_of_the_newer_protocol_is_described(cli, filled, group):
    group.beat("member", 0, topics=[filled])
    wait_until_equal(
        lambda: [m["partition_count"] for m in cli.json("group", "describe", filled)["members"]],
        [2],
        "its share",
    )
    assert cli.json("group", "describe", filled)["type"] == "consumer"


def test_reset_shows_first_and_moves_on_execute(cli, filled, group):
    group.commit(filled, {0: 7, 1: 1})
    plan = cli.json("group", "reset", filled, "--to=-2")
    assert [(row["from"], row["to"]) for row in plan["partitions"]] == [(7, 8), (1, 3)]
    assert "offset 7" in cli.failure("group", "reset", filled, "--to=7", "--execute")
    assert group.offsets() == {(filled, 0): 7, (filled, 1): 1}

    cli.output("group", "reset", filled, "--to=end", "--execute")
    cli.output("group", "reset", filled, "-t", filled, "-p1", "--to=3", "--execute")
    assert cli.text("consume", filled, "--group", filled, "-e") == "b3\nb4\n"


def test_delete_forgets_the_offsets(cli, filled, group):
    group.commit(filled, {0: 7})
    assert cli.text("group", "delete", filled) == f"Deleted group {filled}.\n"
    assert group.offsets() == {}
    for words in ["delete"], ["describe"], ["reset", "--to=end"]:
        assert "does not exist" in cli.failure("group", *words, filled)
    assert "does not exist" in cli.text("group", "delete", filled, "--if-exists")


def test_names_stay_text(cli, client, name):
    odd = f"{name}\x1b[2J\n"
    ClassicMember(Group(client, odd)).settle()
    for text in cli.text("group", "list"), cli.text("group", "describe", odd):
        assert f"{name}\\x1b[2J\\x0a" in text and "\x1b" not in text
    assert odd in [group["name"] for group in cli.json("group", "list")["groups"]]


def test_a_member_gets_past_a_frozen_leader_that_is_also_its_coordinator(new_trio):
    cluster = new_trio(settings=WATCHFUL | QUICK_GROUPS)
    group = Group(cluster.client, "g")
    frozen = group.coordinator()
    cluster.client.create_topic("u", assignment=[[frozen, *({1, 2, 3} - {frozen})]])
    cluster.client.produce("u", [b"before"])
    with Commands(cluster).start("consume", "u", "--group=g") as consumer:
        wait_until_equal(group.offsets, {("u", 0): 1}, "the commit")
        cluster[frozen].freeze()
        cluster.client.produce("u", [b"after"])
        consumer.wait_for_text("after")
        assert consumer.interrupt() == 0, consumer.errors
    assert consumer.text == "before\nafter\n"
    assert group.offsets() == {("u", 0): 2}
