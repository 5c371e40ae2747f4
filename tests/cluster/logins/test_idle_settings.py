"""A setting for logins that guards nothing is warned of."""

import pytest

from harness.certificates import write_properties
from harness.commands import Commands
from harness.logins import NODE

JAAS = NODE.jaas()
WITH_SASL = {
    "listeners": "SASL_PLAINTEXT://127.0.0.1:0,OPEN://127.0.0.1:0",
    "listener.security.protocol.map": "OPEN:PLAINTEXT",
    "sasl.jaas.config": JAAS,
}


@pytest.mark.parametrize(
    ("others", "setting", "value", "why"),
    [
        ({}, "sasl.jaas.config", JAAS, "no listener uses SASL"),
        ({}, "sasl.enabled.mechanisms", "PLAIN", "no listener uses SASL"),
        ({}, "connections.max.reauth.ms", 1000, "no listener uses SASL"),
        ({}, "sasl.mechanism.inter.broker.protocol", "PLAIN", "PLAINTEXT does not use SASL"),
        (WITH_SASL, "sasl.mechanism.controller.protocol", "PLAIN", "CONTROLLER does not use SASL"),
        (WITH_SASL, "listener.name.open.sasl.jaas.config", JAAS, "that listener does not use SASL"),
        (WITH_SASL, "listener.name.open.plain.sasl.jaas.config", JAAS, "OPEN does not offer PLAIN"),
        (WITH_SASL, "listener.name.open.plain.connections.max.reauth.ms", 1, "OPEN does not offer"),
        (WITH_SASL, "listener.name.opne.plain.sasl.jaas.config", JAAS, "no such listener"),
    ],
    ids=lambda one: one if isinstance(one, str) and " " not in one else "",
)
def test_in_a_nodes_file(tmp_path, others, setting, value, why):
    path = write_properties(tmp_path / "node.properties", others | {setting: value})
    done = Commands().run("serve", path, "--check")
    assert done.returncode == 0
    (warning,) = done.stderr.decode().splitlines()
    assert f"{setting} has no effect: " in warning and why in warning


def test_in_a_commands_file(shared, tmp_path):
    settings = {"sasl.jaas.config": JAAS, "sasl.password": "secret"}
    path = write_properties(tmp_path / "client.properties", settings)
    done = Commands().run("topic", "list", "-b", shared[1].address, "--command-config", path)
    for setting in settings:
        assert f'"{setting}" has no effect unless security.protocol' in done.stderr.decode()


def test_what_a_commands_file_overrules_is_named_without_its_value(shared, tmp_path):
    path = tmp_path / "client.properties"
    lines = ["security.protocol=SASL_PLAINTEXT", "sasl.mechanism=PLAIN", "sasl.username=u"]
    lines += ["sasl.password=hunter1", "sasl.password=hunter2"]
    lines += ['sasl.jaas.config=PlainLoginModule required username="v" password="hunter3";']
    path.write_text("\n".join(lines))
    done = Commands().run("topic", "list", "-b", shared[1].address, "--command-config", path)
    errors = done.stderr.decode()
    assert f':4: "sasl.password" has no effect: {path}:5 sets it again' in errors
    assert ":6: sasl.jaas.config has no effect: sasl.username and sasl.password are set" in errors
    assert "hunter" not in errors
