"""Changed files are taken up without a restart, and bad ones are not."""

import re
import ssl
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from harness import wait_for, wait_until_equal
from harness.certificates import Credential
from harness.crowd import no_descriptors
from harness.protocol import Connection
from harness.web import Web

pytestmark = pytest.mark.threads


def shown(port, context):
    with Connection("127.0.0.1", port, tls=context) as connection:
        return connection.socket.getpeercert()


def with_no_end_date(credential):
    """Its notAfter gets the month 99."""
    leaf = credential.chain.read_text().partition(ssl.PEM_FOOTER)[0] + ssl.PEM_FOOTER
    dates = re.compile(rb"(\x17\r\d{12}Z\x17\r\d\d)\d\d")
    der = dates.sub(rb"\g<1>99", ssl.PEM_cert_to_DER_cert(leaf))
    credential.keystore.write_text(credential.key.read_text() + ssl.DER_cert_to_PEM_cert(der))
    return credential


def test_a_new_certificate_and_authority_are_taken_up(new_secured, issuer, stranger, tmp_path):
    # As Kubernetes mounts a secret: the files stay, and a link to their directory is swapped.
    def mount(version, credential, *authorities):
        (directory := tmp_path / version).mkdir()
        (directory / "node.pem").write_text(credential.keystore.read_text())
        (directory / "ca.pem").write_text("".join(one.root.read_text() for one in authorities))
        (tmp_path / "next").symlink_to(directory)
        (tmp_path / "next").replace(tmp_path / "now")

    mount("first", issuer.issue("first", "/CN=renewed"), issuer)
    settings = {"http.listener": "https://127.0.0.1:0", "http.login.required": False}
    mounted = Credential(tmp_path / "now/ca.pem", keystore=tmp_path / "now/node.pem")
    cluster = new_secured(settings | {"ssl.client.auth": "required"}, mounted)
    node, old_client = cluster[1], mounted.context()
    web = Web(node, old_client)
    ports = [node.port, node.controller_port, urlsplit(web.url).port]
    newcomer = Credential(issuer.root, keystore=stranger.issue("newcomer").keystore).context()

    def call_as_newcomer():
        with Connection(node.host, node.port, tls=newcomer) as connection:
            return connection.call("ApiVersions", 0).api_keys

    with pytest.raises((ssl.SSLError, ConnectionError)):
        call_as_newcomer()
    before = shown(node.port, old_client)
    with cluster.client.connect() as lasting:
        mount("second", issuer.issue("second", "/CN=renewed", days=60), issuer, stranger)
        wait_for(lambda: all(shown(port, old_client) != before for port in ports), "the reload")
        assert lasting.call("ApiVersions", 0).api_keys
    assert call_as_newcomer()
    wait_until_equal(
        lambda: web.metric("certificate_expiry_timestamp_seconds", listener="PLAINTEXT"),
        ssl.cert_time_to_seconds(shown(node.port, old_client)["notAfter"]),
        "the metric",
    )


def test_https_loads_keys_once_for_each_reload_and_a_connection_keeps_its_own(new_secured, issuer):
    first, second = (issuer.issue(f"web-{number}", "/CN=web") for number in (1, 2))
    node = new_secured({"http.listener": "https://127.0.0.1:0", "logger.level": "debug"}, first)[1]
    context = first.context()
    web = Web(node, context)
    port = urlsplit(web.url).port
    before = shown(port, context)
    with closing(web.connect()) as lasting:
        lasting.connect()
        second.keystore.replace(first.keystore)
        wait_for(lambda: shown(port, context) != before, "the reload")
        lasting.request("GET", "/healthz")
        assert lasting.getresponse().read() == b"ok\n"
    assert web.get("/healthz").status == 200
    assert node.log().count("loaded the keys of HTTPS") == 2


def test_a_bad_file_leaves_the_old_certificate_in_force(new_secured, issuer, stranger, tmp_path):
    good = issuer.issue("kept", "/CN=kept")
    pem = good.keystore.read_text()
    faults = {  # By listener.
        "plaintext": (stranger.issue("kept", "/CN=kept"), "lacks its issuer, CN=stranger"),
        "expired": (issuer.issue("kept-expired", "/CN=kept", days=-1), "expired at"),
        "renamed": (issuer.issue("kept-renamed"), "subject is CN=kept-renamed, but was CN=kept"),
        "moved": (issuer.issue("kept-moved", "/CN=kept", ["localhost"]), "longer for 127.0.0.1"),
        "undated": (with_no_end_date(issuer.issue("kept-undated", "/CN=kept")), "notAfter"),
        "half": (None, "is cut short"),
    }
    cluster = new_secured(credential=good, start=False)
    node = cluster[1]
    for listener in faults:
        (tmp_path / listener).write_text(pem)
        node.settings[f"listener.name.{listener}.ssl.keystore.location"] = tmp_path / listener
        if listener != "plaintext":
            node.settings["listeners"] += f",{listener}://127.0.0.1:0"
            node.settings["listener.security.protocol.map"] += f",{listener}:SSL"
    cluster.start()
    before = shown(node.port, good.context())

    for listener, (credential, _) in faults.items():
        (tmp_path / listener).write_text(
            credential.keystore.read_text() if credential else pem[:99]
        )
    ports = {}
    for listener, (_, cause) in faults.items():
        node.wait_for_log(f"ERROR +kept the old certificates.*{listener.upper()}.*{cause}")
        ports[listener] = int(node.wait_for_log(rf"{listener.upper()}://[\d.]+:(\d+)")[1])
        assert shown(ports[listener], good.context()) == before

    (tmp_path / "half").write_text(issuer.issue("kept-mended", "/CN=kept").keystore.read_text())
    node.wait_for_log("reloaded certificates.*HALF")
    assert shown(ports["half"], good.context()) != before

    said = cluster.cli("config", "set", "--node=1", "listener.name.half.ssl.keystore.location=x")
    assert "replace the file, and the node reloads it" in said.stderr


def test_a_renewal_outlasts_a_shortage_of_descriptors(new_secured, issuer):
    first, second = (issuer.issue(f"short-{number}", "/CN=short") for number in (1, 2))
    node = new_secured(credential=first)[1]
    before = shown(node.port, first.context())
    with no_descriptors(node):
        second.keystore.replace(first.keystore)
        node.wait_for_log("kept the old certificates.*PLAINTEXT.*Too many open files")
    node.wait_for_log("reloaded certificates.*PLAINTEXT")
    assert shown(node.port, first.context()) != before
