"""kafka-consumer-groups."""

import pytest
from drivers import CONFLUENT
from tool_host import table

from harness import wait_for, wait_until_equal
from harness.scenes import numbered

pytestmark = pytest.mark.kafka


@pytest.mark.parametrize("protocol", CONFLUENT.protocols)
def test_consumer_groups(tools, shared, client, topic, run, protocol):
    group = f"readers-of-{topic}"

    def groups(*arguments):
        return tools("consumer-groups", "--group", group, *arguments)

    def offsets():
        rows = table(groups("--describe"))
        return [(row["TOPIC"], row["CURRENT-OFFSET"], row["LAG"]) for row in rows]

    client.produce(topic, numbered(0, 10))
    member = run(CONFLUENT.command("group", shared.bootstrap, topic, group, protocol))
    wait_for(lambda: len(member.lines()) == 10, "the member to read")
    wait_until_equal(offsets, [(topic, "10", "0")], "the group's offsets")
    assert group in tools("consumer-groups", "--list", "--type", protocol, "--state", "Stable")
    assert "Stable" in groups("--describe", "--state")
    (row,) = table(groups("--describe", "--members", "--verbose"))
    assert (row["CLIENT-ID"], row["CURRENT-ASSIGNMENT"]) == ("rdkafka", f"{topic}:0")

    member.stop()
    wait_for(lambda: "Empty" in groups("--describe", "--state"), "the group to be empty")
    groups("--reset-offsets", "--topic", topic, "--shift-by", -3, "--execute")
    assert offsets() == [(topic, "7", "3")]
    assert "Successful" in groups("--delete-offsets", "--topic", topic)
    assert topic not in groups("--describe").split()
    assert "was successful" in groups("--delete")
    assert group not in tools("consumer-groups", "--list").split()
