"""kafka-acls, and the Java client within what it allows."""

import pytest
from tool_host import Tools

from harness.acls import ALICE, TOPIC, Acl, properties_of, wait_acls

pytestmark = pytest.mark.kafka


def test_acls(host, guarded, name):
    tools, root = Tools(host, guarded.bootstrap), guarded.client
    alices = ("--command-config", properties_of(guarded, ALICE), "--topic", root.create_topic(name))

    def acls(*arguments):
        return tools("acls", *guarded.security_options, *arguments)

    grant = ("--allow-principal", "User:alice", "--topic", name[:8])
    grant += ("--resource-pattern-type", "prefixed")
    acls("--add", *grant, "--producer")
    wanted = ("Write", "Describe", "Create")
    wait_acls(root, 1, {Acl(each, TOPIC, name[:8], pattern="Prefixed") for each in wanted})
    acls("--add", *grant, "--consumer", "--group", "readers")
    listing = acls("--list", "--topic", name, "--resource-pattern-type", "match")
    assert "principal=User:alice, host=*, operation=WRITE, permissionType=ALLOW" in listing
    assert "readers" not in listing

    tools("console-producer", *alices, stdin="hello\n")
    reading = ("--group", "readers-1", "--from-beginning", "--max-messages", 1)
    assert tools("console-consumer", *alices, *reading).strip() == "hello"
    assert "ClusterAuthorizationException" in tools.refusal("acls", *alices, "--list")

    acls("--remove", "--force", *grant, "--producer", "--consumer", "--group", "readers")
    wait_acls(root, 1, set())
