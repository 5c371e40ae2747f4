"""Certificates made with the openssl command, and clusters that use them."""

import ipaddress
import os
import ssl
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Cluster
from harness.node import Settings, setting_text

EC = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
RSA = ("-newkey", "rsa:2048")
LOOPBACK = ("localhost", "127.0.0.1")


def openssl(*arguments: object, stdin: str = "") -> str:
    command = ["openssl", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(command)}: {done.stderr}"
    return done.stdout


def write_properties(path: Path, settings: Settings) -> Path:
    path.write_text("".join(f"{name}={setting_text(value)}\n" for name, value in settings.items()))
    return path


def one_line(pem: Path) -> str:
    """PEM text as the value of a setting: Kafka's users join its lines with spaces."""
    return " ".join(pem.read_text().split("\n"))


@dataclass(frozen=True)
class Credential:
    """What one party holds. Without a key it can only verify others."""

    trusted: Path
    key: Path | None = None
    chain: Path | None = None
    keystore: Path | None = None  # The key and then the chain.

    def settings(self, prefix: str = "") -> dict[str, object]:
        """For a node, a Java client or --command-config."""
        stores = {"truststore": self.trusted, "keystore": self.keystore}
        return {
            f"{prefix}ssl.{store}.{name}": value
            for store, path in stores.items()
            for name, value in (("type", "PEM"), ("location", path))
            if path
        }

    def librdkafka(self) -> dict[str, str]:
        files = {"ca": self.trusted, "key": self.key, "certificate": self.chain}
        locations = {f"ssl.{name}.location": str(path) for name, path in files.items() if path}
        return {"security.protocol": "SSL", **locations}

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.trusted)
        if self.keystore:
            context.load_cert_chain(self.keystore)
        return context

    def pkcs12(self, password: str, *options: str) -> Path:
        assert self.keystore
        path = self.keystore.with_suffix(".p12")
        export = ("pkcs12", "-export", "-in", self.keystore, "-out", path)
        openssl(*export, "-passout", f"pass:{password}", *options)
        return path


class Authority:
    """A root, or with a parent an intermediate, whose files are in `directory`."""

    def __init__(self, directory: Path, name: str = "ca", parent: "Authority | None" = None):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.key, self.certificate = directory / f"{name}.key", directory / f"{name}.crt"
        signer = ("-CA", parent.certificate, "-CAkey", parent.key) if parent else ()
        files = ("-keyout", self.key, "-out", self.certificate)
        usage = ("-addext", "keyUsage=keyCertSign")
        openssl("req", "-x509", *EC, "-noenc", "-subj", f"/CN={name}", *usage, *files, *signer)
        self.root: Path = parent.root if parent else self.certificate
        self._issuers: str = self.certificate.read_text() + parent._issuers if parent else ""

    @property
    def anonymous(self) -> Credential:
        return Credential(self.root)

    def issue(
        self,
        name: str,
        subject: str | None = None,
        hosts: Sequence[str] = LOOPBACK,
        days: int = 30,
        key_kind: Sequence[str] = EC,
        extensions: Sequence[str] = (),
    ) -> Credential:
        """The subject is /CN=name unless given. With days=-1 it has expired."""
        key, chain, keystore = (self.directory / f"{name}.{end}" for end in ("key", "crt", "pem"))
        names = ",".join(f"{'IP' if _is_address(host) else 'DNS'}:{host}" for host in hosts)
        wanted = [f"subjectAltName={names}"] if names else []
        options = [word for one in (*wanted, *extensions) for word in ("-addext", one)]
        options += ["-utf8", "-multivalue-rdn", "-subj", subject or f"/CN={name}"]
        request = openssl("req", "-new", *key_kind, "-noenc", "-keyout", key, *options)
        signer = ("-CA", self.certificate, "-CAkey", self.key, "-copy_extensions", "copy")
        serial = int.from_bytes(os.urandom(8))
        leaf = openssl("x509", "-req", *signer, "-days", days, "-set_serial", serial, stdin=request)
        chain.write_text(leaf + self._issuers)
        keystore.write_text(key.read_text() + chain.read_text())
        return Credential(self.root, key, chain, keystore)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def secure(
    cluster: Cluster, credential: Credential, protocol: str = "SSL", controllers: str = "SSL"
) -> None:
    """Before the start: every listener speaks TLS, under its old name. The nodes share the
    credential, and so do `cluster.client` and the commands that are run on the cluster."""
    for node in cluster.nodes.values():
        node.settings |= credential.settings() | {
            "listener.security.protocol.map": f"PLAINTEXT:{protocol},CONTROLLER:{controllers}",
            "inter.broker.listener.name": "PLAINTEXT",
        }
    cluster.client.tls = credential.context()
    cluster.command_config = write_properties(
        cluster.directory / "client.properties",
        {"security.protocol": protocol, **credential.settings()},
    )
