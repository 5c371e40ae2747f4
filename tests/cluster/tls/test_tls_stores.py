"""Key stores, trust stores and the other ssl settings, as `serve` reads them."""

import pytest

from harness.certificates import RSA, Credential, one_line, openssl, write_properties
from harness.commands import Commands

pytestmark = pytest.mark.xdist_group("tls")

PASSWORD = "s3cret #1 ü"
JKS = bytes.fromhex("feedfeed0000000200000000") + bytes(20)


@pytest.fixture(scope="module")
def files(tmp_path_factory, issuer, node_key, alice):
    """Settings name these as {NAME}."""
    directory = tmp_path_factory.mktemp("stores")
    key, chain = node_key.key.read_text(), node_key.chain.read_text()
    locked = ("-in", node_key.key, "-passout", f"pass:{PASSWORD}")
    pkcs8 = openssl("pkcs8", "-topk8", *locked)
    rsa = issuer.issue("rsa", key_kind=RSA)
    old_ciphers = ("-provider", "legacy", "-provider", "default")
    weak = issuer.issue("weak", key_kind=("-newkey", "rsa:512"))
    contents = {
        "rc4": openssl("pkcs8", "-topk8", "-v1", "PBE-SHA1-RC4-128", *old_ciphers, *locked) + chain,
        "des": openssl("pkcs8", "-topk8", "-v1", "PBE-MD5-DES", *old_ciphers, *locked) + chain,
        "weak": weak.keystore.read_text(),
        "pkcs8": pkcs8 + chain,
        "traditional": openssl("ec", "-aes128", *locked) + chain,
        "shuffled": issuer.certificate.read_text() + "Bag Attributes\n" + chain + key,
        "windows": "\ufeff" + (key + chain).replace("\n", "\r\n"),
        "mismatched": alice.key.read_text() + chain,
        "two_keys": key + alice.key.read_text() + chain,
        "half": (key + chain)[:-100],
        "empty": "",
        "locked_key": pkcs8,
        "rsa": rsa.keystore.read_text(),
    }
    paths = {name: directory / name for name in [*contents, "jks", "legacy", "rc2", "trust"]}
    for name, content in contents.items():
        paths[name].write_text(content)
    paths["jks"].write_bytes(JKS)
    node_key.pkcs12("old", "-legacy").rename(paths["legacy"])
    only_the_key = ("-legacy", "-keypbe", "PBE-SHA1-RC2-128", "-certpbe", "NONE")
    node_key.pkcs12("old", *only_the_key).rename(paths["rc2"])
    trust = ("-in", node_key.trusted, "-out", paths["trust"], "-passout", "pass:")
    openssl("pkcs12", "-export", "-nokeys", *trust)
    paths |= {"p12": node_key.pkcs12(PASSWORD), "pem": node_key.keystore, "key": node_key.key}
    paths |= {"crt": node_key.chain, "ca": node_key.trusted, "directory": directory}
    texts = {"locked_key_text": one_line(paths["locked_key"])}
    texts["crt_text"] = paths["crt"].read_text().strip().replace("\n", "\\\n  ")
    texts["ca_text"] = paths["ca"].read_text().replace("\n", "\\\\n")
    return paths | texts


def filled(settings, files):
    return {f"ssl.{name}": value.format(**files) for name, value in settings.items()}


def test_every_kind_of_store_serves_its_listener(new_cluster, files, node_key, alice):
    kinds = {
        "pkcs8": {"keystore.location": "{pkcs8}", "key.password": PASSWORD},
        "traditional": {"keystore.location": "{traditional}", "key.password": PASSWORD},
        "shuffled": {"keystore.location": "{shuffled}", "keystore.type": "PEM"},
        "windows": {"keystore.location": "{windows}"},
        "rsa": {"keystore.location": "{rsa}", "enabled.protocols": "TLSv1.2"},
        "p12": {
            "keystore.location": "{p12}",
            "keystore.password": PASSWORD,
            "keystore.type": "JKS",
            "truststore.location": "{trust}",
        },
        "legacy": {"keystore.location": "{legacy}", "keystore.password": "old"},
        "rc2": {"keystore.location": "{rc2}", "keystore.password": "old"},
        "rc4": {"keystore.location": "{rc4}", "key.password": PASSWORD},
        "des": {"keystore.location": "{des}", "key.password": PASSWORD},
        "inline": {
            "keystore.key": "{locked_key_text}",
            "key.password": PASSWORD,
            "keystore.certificate.chain": "{crt_text}",
            "truststore.certificates": "{ca_text}",
        },
    }
    cluster = new_cluster(brokers=1, start=False)
    node = cluster[1]
    node.settings |= {"ssl.truststore.location": files["ca"], "ssl.client.auth": "required"}
    node.settings["inter.broker.listener.name"] = "PLAINTEXT"
    for kind, settings in kinds.items():
        node.settings["listeners"] += f",{kind}://127.0.0.1:0"
        node.settings["listener.security.protocol.map"] += f",{kind}:SSL"
        own = filled(settings, files)
        node.settings |= {f"listener.name.{kind}.{name}": value for name, value in own.items()}
    cluster.start()

    config = write_properties(node.directory / "c", {"security.protocol": "SSL"} | alice.settings())
    for kind in kinds:
        address = node.wait_for_log(rf"{kind.upper()}://([\d.:]+)")[1]
        assert Commands().json("topic", "list", "-b", address, "--command-config", config)

    resource = {"resource_type": 4, "resource_name": "1", "configuration_keys": None}
    answer = cluster.client.call(
        1, "DescribeConfigs", 4, resources=[resource], include_synonyms=True
    )
    entries = {entry.name: entry for entry in answer.results[0].configs}
    assert entries["listener.name.p12.ssl.keystore.location"].value == str(files["p12"])
    for name in ("p12.ssl.keystore.password", "inline.ssl.keystore.key"):
        secret = entries[f"listener.name.{name}"]
        assert (secret.is_sensitive, secret.value, secret.synonyms[0].value) == (True, None, None)
    checked = Commands().text("serve", node.properties_path, "--check")
    for shown in (str(answer), node.log(), checked):
        assert "s3cret" not in shown and "PRIVATE KEY" not in shown


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"keystore.location": "{directory}/none"}, "cannot be read: No such file"),
        ({"keystore.location": "{directory}"}, "cannot be read: Is a directory"),
        ({"keystore.location": "{empty}"}, "is empty"),
        ({"keystore.location": "{jks}"}, "keytool -importkeystore"),
        ({"keystore.location": "{crt}"}, "holds no private key"),
        ({"keystore.location": "{key}"}, "holds no certificate"),
        ({"keystore.location": "{half}"}, "is cut short"),
        ({"keystore.location": "{mismatched}"}, "no certificate that belongs to the private key"),
        ({"keystore.location": "{two_keys}"}, "holds 2 private keys"),
        ({"keystore.location": "{pkcs8}"}, "ssl.key.password is not set"),
        ({"keystore.location": "{pkcs8}", "key.password": "hunter2"}, "the password is wrong"),
        ({"keystore.location": "{p12}"}, "needs ssl.keystore.password"),
        ({"keystore.location": "{p12}", "keystore.password": "hunter2"}, "the password is wrong"),
        ({"keystore.location": "{p12}", "keystore.type": "PEM"}, "is not PEM"),
        ({"keystore.type": "PKCS12"}, "is PEM, but ssl.keystore.type is PKCS12"),
        ({"truststore.location": "{key}"}, "holds no certificate"),
        ({"truststore.certificates": "{ca}"}, "and not a path"),
        (
            {
                "keystore.location": "{weak}",
                "truststore.location": "{legacy}",
                "truststore.password": "old",
            },
            "key too small",
        ),
        (
            {"cipher.suites": "TLS_RSA_WITH_AES_128_CBC_SHA,TLS_RSA_WITH_SEED_CBC_SHA"},
            "TLS_RSA_WITH_SEED_CBC_SHA, which this OpenSSL lacks",
        ),
        ({"cipher.suites": "AES128-SHA"}, '"AES128-SHA", which is not known'),
        ({"cipher.suites": "TLS_RSA_WITH_NULL_SHA256"}, "which is not safe"),
        (
            {"cipher.suites": "TLS_AES_128_GCM_SHA256", "enabled.protocols": "TLSv1.2"},
            "no version in ssl.enabled.protocols has a suite",
        ),
        ({"principal.mapping.rules": "DEFAULT,RULE:^CN=(.*)$/$1"}, "rule 2 is neither"),
        ({"principal.mapping.rules": "RULE:(/x/"}, "rule 1 has a pattern that RE2 refuses"),
    ],
)
def test_a_bad_store_or_setting_is_named(tmp_path, files, settings, complaint):
    settings = filled({"keystore.location": "{pem}"} | settings, files)
    path = write_properties(tmp_path / "p", {"listeners": "SSL://127.0.0.1:0"} | settings)
    said = Commands().failure("serve", path, "--check", status=2)
    assert complaint in said and "listener SSL" in said
    assert "hunter2" not in said


def test_a_key_whose_lines_are_not_continued_is_never_shown(tmp_path, node_key):
    key = node_key.key.read_text()
    pasted = write_properties(tmp_path / "p", {"ssl.keystore.key": key})
    for words in (["serve", pasted], ["status", "--command-config", node_key.key]):
        said = Commands().failure(*words, status=2)
        assert ":1: PEM text must be one setting's value" in said
        assert key.splitlines()[1][:20] not in said


def test_a_node_with_a_bad_store_does_not_start(new_secured, files):
    cluster = new_secured(credential=Credential(files["ca"], keystore=files["pem"]), start=False)
    cluster[1].settings["ssl.keystore.location"] = files["mismatched"]
    cluster.launch()
    assert cluster[1].wait_exit() == 1
    assert "no certificate that belongs to the private key" in cluster[1].log()
