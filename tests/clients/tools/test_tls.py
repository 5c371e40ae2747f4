"""Kafka's own tools over TLS, with stores that keytool made."""

import re
import shlex
import subprocess

import pytest
from tool_host import Tools

from harness.certificates import RSA, Credential, secure, write_properties
from harness.commands import Commands

PASSWORD = "changeit"
RULES = r"RULE:^CN=([^,]*),OU=Services$/svc-$1/L,DEFAULT"


def keytool(*arguments, cwd=None):
    command = ["keytool", "-J-XX:TieredStopAtLevel=1", "-noprompt", *map(str, arguments)]
    typed = f"{PASSWORD}\n" * 3
    subprocess.run(command, cwd=cwd, input=typed, text=True, capture_output=True, check=True)


def stores(keystore, truststore):
    return {
        f"ssl.{kind}.{name}": value
        for kind, path in (("keystore", keystore), ("truststore", truststore))
        for name, value in (("location", path), ("password", PASSWORD))
    }


def test_a_jks_store_converts_as_told_and_serves_java(new_cluster, host, tmp_path):
    jks, trust = tmp_path / "FILE", tmp_path / "trust.p12"
    own = ("-keystore", jks, "-storetype", "JKS", "-storepass", PASSWORD, "-keypass", PASSWORD)
    keytool("-genkeypair", "-keyalg", "EC", "-dname", "CN=n", "-ext", "san=ip:127.0.0.1", *own)
    keytool("-exportcert", "-rfc", "-file", certificate := tmp_path / "node.crt", *own)
    keytool("-importcert", "-file", certificate, "-keystore", trust, "-storepass", PASSWORD)
    cluster = new_cluster(brokers=1, start=False)
    node = cluster[1]
    node.settings["listener.security.protocol.map"] = "PLAINTEXT:SSL,CONTROLLER:SSL"
    node.settings |= stores(jks, trust) | {"ssl.client.auth": "requested"}
    node.write_properties()
    advice = Commands().failure("serve", node.properties_path, "--check", status=2)
    keytool(*shlex.split(re.search("`keytool (.*)`", advice)[1]), cwd=tmp_path)
    node.settings["ssl.keystore.location"] = tmp_path / "NEW.p12"
    cluster.client.tls = Credential(certificate).context()
    cluster.start()

    tools = Tools(host, cluster.bootstrap)
    settings = {"security.protocol": "SSL"} | stores(jks, trust)
    lines = "".join(f"{i} {'x' * 20_000}\n" for i in range(20))
    for version in ("TLSv1.2", "TLSv1.3"):
        path = write_properties(tmp_path / "c", settings | {"ssl.enabled.protocols": version})
        topic = ("--topic", version, "--command-config", path)
        tools("topics", "--create", *topic)
        tools("console-producer", *topic, stdin=lines)
        from_start = ("--partition", 0, "--offset", 0, "--max-messages", 20)
        assert tools("console-consumer", *topic, *from_start) == lines


@pytest.mark.kafka
def test_a_certificate_stands_for_the_same_user_as_in_kafka(new_cluster, host, authority, tmp_path):
    subjects = {
        "/OU=Services/CN=Billing": "svc-billing",
        "/C=SE/ST=Skåne/O=Acme, Inc./CN=a=b#c;d": r"CN=a\=b\#c\;d,O=Acme\, Inc.,ST=Skåne,C=SE",
        "/DC=org/emailAddress=a@b/CN=x+UID=y": (
            "CN=x+UID=y,1.2.840.113549.1.9.1=#1603614062,DC=org"
        ),
    }
    settings = {
        "ssl.client.auth": "required",
        "ssl.principal.mapping.rules": RULES,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:CN=java-node",
    }
    cluster = new_cluster(settings, brokers=1, start=False)
    secure(cluster, authority.issue("java-node", key_kind=RSA))
    cluster.start()
    tools = Tools(host, cluster.bootstrap)
    for i, (subject, user) in enumerate(subjects.items()):
        cluster.client.create_topic(topic := f"seen-by-{i}")
        grant = ("--add", "--allow-principal", f"User:{user}", "--operation", "Describe")
        tools("acls", *grant, "--topic", topic, *cluster.security_options)
        own = {"security.protocol": "SSL"} | authority.issue(f"java-{i}", subject).settings()
        path = write_properties(tmp_path / "c", own)
        assert tools("topics", "--list", "--command-config", path).split() == [topic]
