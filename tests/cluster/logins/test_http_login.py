"""The HTTP listener of a secured cluster, and what is kept out of everything that a node shows."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from harness import wait_for
from harness.commands import Commands
from harness.logins import ACLS, ADMIN, MECHANISMS, NODE, Login, admits, allow, store_user
from harness.paths import tidemark_binary
from harness.web import Web

PAGES = ["/", "/main.js", "/metrics", "/api/v1", "/api/v1/node", "/api/v1/topics", "/nothing"]


def test_only_health_is_shown_without_a_login(secured, alice):
    web = Web(secured[1])
    assert [web.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]
    for path in PAGES:
        reply = web.get(path)
        assert (reply.status, reply.headers["WWW-Authenticate"][:6]) == (401, "Basic ")
    wrong = [replace(alice, password="wrong").basic(), Login("nobody", "wrong").basic()]
    wrong += [
        {"Authorization": text} for text in ("", "Basic", "Basic !", "Basic YQ==", "Bearer a")
    ]
    replies = [web.get("/metrics", headers=headers) for headers in wrong]
    assert {(reply.status, reply.text) for reply in replies} == {(401, web.get("/").text)}


@pytest.mark.threads
def test_a_user_of_the_file_or_of_the_metadata_sees_the_cluster(secured, alice, name):
    stored = store_user(secured.client, Login(name, "with:a colon"))
    for login in alice, stored:
        web = Web(secured[2]).sending(login.basic())
        assert [web.get(path).status for path in PAGES] == [200] * 6 + [404]
        brokers = wait_for(lambda web=web: web.api("cluster"), "the summary")["brokers"]
        assert len(brokers) == 3
    assert web.metric("logins_total") > 0


def test_with_acls_a_page_needs_describe_on_the_cluster(new_secured, alice):
    cluster = new_secured(ACLS, brokers=1, controllers=1)
    cluster.client.create_topic("t")
    assert Web(cluster[1]).sending(alice.basic()).get("/metrics").status == 403
    allow(cluster.client, "alice", "CLUSTER", "kafka-cluster", "DESCRIBE")
    for node in 1, 101:
        web = Web(cluster[node]).sending(alice.basic())
        topics = wait_for(lambda web=web: web.api("topics"), "the ACL to hold")["topics"]
        assert [topic["name"] for topic in topics] == ["t"]


def test_the_login_can_be_asked_for_or_waived(new_secured, new_cluster):
    assert Web(new_secured({"http.login.required": False}, brokers=1)[1]).get("/").status == 200
    settings = {"http.login.required": True, "sasl.jaas.config": NODE.jaas(ADMIN)}
    plain = new_cluster(settings, brokers=1)
    assert Web(plain[1]).get("/").status == 401
    assert Web(plain[1]).sending(ADMIN.basic()).get("/").status == 200
    assert "has no effect" not in plain[1].log()
    assert plain.cli("user", "set", "bob", stdin="secret-of-bob").returncode == 0
    web = Web(plain[1]).sending(Login("bob", "secret-of-bob").basic())
    wait_for(lambda: web.get("/").status == 200, "bob to be known")


def test_no_password_is_shown_anywhere(secured, alice, name):
    client, node = secured.client, secured[1]
    store_user(client, Login(name, "secret-stored"))
    mistaken = [replace(alice, password="secret-mistyped"), Login("secret-as-name", "x")]
    for login in mistaken:
        assert not any(admits(client, login.by(mechanism), 1) for mechanism in MECHANISMS)
        assert Web(node).sending(login.basic()).get("/").status == 401

    resource = {"resource_type": 4, "resource_name": "1", "configuration_keys": None}
    described = client.call(1, "DescribeConfigs", 4, resources=[resource], include_synonyms=True)
    (jaas,) = [one for one in described.results[0].configs if one.name == "sasl.jaas.config"]
    assert (jaas.value, jaas.is_sensitive) == (None, True)
    change = {"name": "sasl.jaas.config", "config_operation": 0, "value": "secret-altered"}
    resource = {"resource_type": 4, "resource_name": "1", "configs": [change]}
    altered = client.call(1, "IncrementalAlterConfigs", 1, resources=[resource])
    assert altered.responses[0].error_code != 0

    web = Web(node).sending(ADMIN.basic())
    routes = [route for route in web.api("")["routes"] if "NAME" not in route]
    shown = [str(described), str(altered), *(web.get(path).text for path in ["/metrics", *routes])]
    shown += [each.log() for each in secured.nodes.values()]
    module = "a.ScramLoginModule required"
    for override in [
        "num.partitions=2",
        f'sasl.jaas.config={module} username="node" password="secret-unended;',
        f"sasl.jaas.config={module} username=node password=secret-in secret-two-words;",
        f'listener.name.controller.plain.sasl.jaas.config="{module} password=secret-quoted;"',
        f"listener.name.gone.plain.sasl.jaas.config={module} user_a=secret-idle;",
        "sasl.password=secret-misplaced",
        f'sasl.jaas.config={module}\nusername="node"\npassword="secret-on-its-own-line";',
    ]:
        path = node.directory / f"{name}.properties"
        path.write_text(f"{node.properties_path.read_text()}{override}\n")
        command = [tidemark_binary(), "serve", "--check", path]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        shown += [done.stdout + done.stderr]
    assert all(shown)
    assert [line for text in shown for line in text.splitlines() if "secret-" in line] == []


@pytest.mark.parametrize("command", [["serve"], ["cluster", "--nodes=1", "--port=0"]])
def test_a_secret_override_leaves_the_process_list(tmp_path, command):
    overrides = [
        "listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
        f"sasl.jaas.config={NODE.jaas()}",
        f"listener.name.plaintext.scram-sha-256.sasl.jaas.config={NODE.jaas(ADMIN)}",
        "http.listener=",
    ]
    if command == ["serve"]:
        overrides += ["listeners=PLAINTEXT://127.0.0.1:0"]
    words = [*command, "--override", "ssl.key.password=secret-of-the-key"]
    with Commands(cwd=tmp_path).start(*words, *(f"--override={o}" for o in overrides)) as running:
        running.wait_for_text(r"\bready\b")
        listed = Path(f"/proc/{running.process.pid}/cmdline").read_text()
        assert running.interrupt() == 0
    assert overrides[0] in listed and "secret-" not in listed
