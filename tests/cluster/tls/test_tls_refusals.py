"""Each side of a connection that cannot be secured says why."""

import json
import os
import socket
import ssl

import pytest

from harness.certificates import Credential, write_properties
from harness.commands import Commands
from harness.protocol import Connection
from harness.waiting import TIMEOUT_S
from harness.web import Web

pytestmark = pytest.mark.xdist_group("tls")


@pytest.fixture
def config_of(tmp_path):
    def write(credential, settings=None):
        settings = {"security.protocol": "SSL"} | credential.settings() | (settings or {})
        return "--command-config", write_properties(tmp_path / "client.properties", settings)

    return write


def refusal(node, *options):
    return Commands().failure("topic", "list", "-b", node.address, *options)


def test_a_plaintext_client_is_told_and_logged_once(secured):
    node = secured[2]
    assert "security.protocol must be SSL" in refusal(node)
    for _ in range(20):
        with socket.create_connection((node.host, node.port), TIMEOUT_S) as plain:
            plain.sendall(b"GET / HTTP/1.0\r\n\r\n")
            assert plain.recv(100)[:2] == b"\x15\x03"
    node.wait_for_log(f"port={node.port} .*does not speak TLS")
    assert node.log().count("does not speak TLS") < 10


def test_a_tls_client_on_a_plain_port_is_told_and_logged(shared, config_of, alice):
    assert "its listener may not use TLS" in refusal(shared[1], *config_of(alice))
    shared[1].wait_for_log("speaks TLS, but this listener's protocol has none")


@pytest.mark.parametrize(
    ("fault", "told", "logged"),
    [
        ("none", "requires a certificate", "showed no certificate"),
        ("expired", "refused our certificate as expired", r"\(CN=late\) that expired at 20"),
        ("strange", "does not trust the issuer", "lacks its issuer, CN=stranger"),
        ("misused", "not meant for this use", "lacks clientAuth"),
    ],
)
def test_a_clients_certificate(secured, config_of, issuer, stranger, fault, told, logged):
    credential = {
        "none": lambda: issuer.anonymous,
        "expired": lambda: issuer.issue("late", days=-1),
        "strange": lambda: Credential(issuer.root, keystore=stranger.issue("eve").keystore),
        "misused": lambda: issuer.issue("server", extensions=["extendedKeyUsage=serverAuth"]),
    }[fault]()
    assert told in refusal(secured[1], *config_of(credential))
    secured[1].wait_for_log(logged)


def test_a_command_trusts_only_its_trust_store(secured, config_of, alice, issuer, stranger):
    said = refusal(secured[1], *config_of(Credential(stranger.root, keystore=alice.keystore)))
    assert "is not trusted: the trust store lacks its issuer, CN=ca" in said
    secured[1].wait_for_log("does not trust the issuer of our certificate")
    below_the_root = Credential(issuer.certificate, keystore=alice.keystore)
    assert Commands().json("topic", "list", "-b", secured[1].address, *config_of(below_the_root))


def test_nodes_verify_each_others_names_unless_told_not_to(new_secured, issuer, config_of):
    elsewhere = issuer.issue("elsewhere", hosts=["kafka.example", "10.0.0.1"])
    cluster = new_secured(credential=elsewhere, start=False)
    cluster.launch()
    cluster[1].wait_for_log("is for kafka.example 10.0.0.1 and not for 127.0.0.1")
    assert "following the controller" not in cluster[1].log()
    cluster.kill()

    unverified = {"ssl.endpoint.identification.algorithm": ""}
    cluster[1].settings |= unverified
    cluster.client.tls.check_hostname = False
    cluster.start()
    by_name = ("topic", "list", "-b", f"localhost:{cluster[1].port}")
    assert "and not for localhost" in Commands().failure(*by_name, *config_of(elsewhere))
    assert Commands().json(*by_name, *config_of(elsewhere, unverified))


def test_a_host_name_with_a_final_dot_fits_its_certificate(secured, config_of, alice, tmp_path):
    (hosts := tmp_path / "hosts").write_text("127.0.0.1 localhost.\n")
    private = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    cli = Commands(prefix=[*private, "sh", "-c", 'mount -B "$0" /etc/hosts && exec "$@"', hosts])
    if (tried := cli.run("version")).returncode != 0:
        pytest.skip(f"could not make a mount namespace: {tried.stderr.decode()}")
    assert cli.json("topic", "list", "-b", f"localhost.:{secured[1].port}", *config_of(alice))


def test_versions_and_suites(new_secured, node_key, stranger, config_of):
    settings = {
        "listener.name.plaintext.ssl.enabled.protocols": "TLSv1.2",
        "ssl.cipher.suites": "TLS_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
        "http.listener": "https://127.0.0.1:0",
        "http.ssl.client.auth": "required",
        "http.login.required": False,
    }
    node = new_secured(settings)[1]

    def agreed(port):
        with Connection(node.host, port, tls=node_key.context()) as connection:
            return connection.socket.cipher()[:2]

    old = ("ECDHE-ECDSA-CHACHA20-POLY1305", "TLSv1.2")
    assert agreed(node.port) == old
    assert agreed(node.controller_port) == ("TLS_AES_128_GCM_SHA256", "TLSv1.3")
    newer = config_of(node_key, {"ssl.enabled.protocols": "TLSv1.3"})
    assert "speaks no version of TLS" in refusal(node, *newer)
    other = config_of(node_key, {"ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"})
    assert "common cipher suite" in refusal(node, *other)
    node.wait_for_log("offers no cipher suite that fits")

    assert Web(node, node_key.context()).get("/healthz").status == 200
    for keystore in None, stranger.issue("mallory").keystore:
        with pytest.raises((ssl.SSLError, ConnectionError)):
            Web(node, Credential(node_key.trusted, keystore=keystore).context()).get("/healthz")
    node.wait_for_log("refused the certificate of an HTTPS client")


def test_the_time_for_a_handshake(new_secured):
    """No client has to finish one here, since a busy machine might not let it."""
    cluster = new_secured({"connections.max.handshake.ms": 100}, start=False)
    cluster.launch()
    node = cluster[1]
    node.wait_for_log(r"\bready\b")
    with socket.create_connection((node.host, node.port), TIMEOUT_S) as silent:
        assert silent.recv(1) == b""
    node.wait_for_log("connections.max.handshake.ms")


def test_commands_take_a_file_of_client_properties(secured, config_of, alice, name):
    settings = {
        "bootstrap.servers": f"SSL://{secured[3].address}",
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": alice.pkcs12("secret"),
        "ssl.keystore.password": "secret",
        "ssl.truststore.locaton": "x",
        "acks": "1",
    }
    config, cli = config_of(alice, settings), Commands()
    done = cli.run("topic", "create", name, *config)
    assert done.returncode == 0, done.stderr
    assert b"did you mean ssl.truststore.location?" in done.stderr
    assert b'"acks" has no effect' in done.stderr
    cli.output("produce", name, *config, stdin=b"one\ntwo\n")
    assert cli.output("consume", name, "--until-end", *config) == b"one\ntwo\n"

    wrong = config_of(alice, settings | {"ssl.keystore.password": "hunter2"})
    assert "the password is wrong" in cli.failure("status", *wrong, status=2)
    wrong = config_of(alice, {"security.protocol": "TLS"})
    assert "must be PLAINTEXT, SSL, SASL_" in cli.failure("status", *wrong, status=2)


def test_every_command_that_takes_brokers_takes_the_file():
    secured = []

    def check(*words):
        text = Commands().text(*words, "--help")
        assert ("--bootstrap-server LIST" in text) == ("--command-config FILE" in text), words
        secured.append("--command-config FILE" in text)
        for line in text.partition("\nCommands:\n")[2].partition("\n\n")[0].splitlines():
            if line[2] != " ":
                check(*words, line.split()[0])

    check()
    assert sum(secured) > 20


def test_a_local_cluster_runs_secured_or_says_why_not(tmp_path, node_key, alice, config_of):
    def overrides(credential):
        settings = credential.settings() | {
            "listener.security.protocol.map": "PLAINTEXT:SSL,CONTROLLER:SSL",
            "http.listener": "https://127.0.0.1:0",
        }
        return ["--port=0", "--nodes=1", *(f"--override={k}={v}" for k, v in settings.items())]

    local = Commands(cwd=tmp_path)
    with local.start("cluster", "--json", *overrides(node_key)) as cluster:
        layout = json.loads(cluster.wait_for_text("^{.*}\n")[0])
        assert layout["security_protocol"] == "SSL"
        assert layout["nodes"][0]["console"].startswith("https://")
        assert local.json("topic", "list", "-b", layout["bootstrap_server"], *config_of(alice))
        assert cluster.interrupt() == 0
    assert "is not for 127.0.0.1" in local.failure("cluster", *overrides(alice))
