"""SASL on an exact connection, worked out from the RFCs with hashlib, and clusters that need it."""

import hashlib
import hmac
import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from harness.certificates import Credential, secure, write_properties
from harness.client import RETRIABLE, Client, succeeded
from harness.cluster import Cluster
from harness.protocol import Connection, Error, Message
from harness.waiting import wait_for

PLAIN, SHA_256, SHA_512 = MECHANISMS = "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"
DIGESTS = {SHA_256: "sha256", SHA_512: "sha512"}
SCRAM_TYPES = {SHA_256: 1, SHA_512: 2}
MODULES = "org.apache.kafka.common.security"
ACLS = {"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}


class RefusedError(Exception):
    """Its argument is the broker's answer."""


salted = cache(hashlib.pbkdf2_hmac)


def attributes(message: bytes) -> dict[str, str]:
    return dict(part.split("=", 1) for part in message.decode().split(","))


@dataclass(frozen=True)
class Login:
    user: str
    password: str
    mechanism: str = SHA_256

    def by(self, mechanism: str) -> "Login":
        return replace(self, mechanism=mechanism)

    def jaas(self, *others: "Login") -> str:
        kind = "plain.Plain" if self.mechanism == PLAIN else "scram.Scram"
        options = [f'username="{self.user}" password="{self.password}"']
        options += [f'user_{other.user}="{other.password}"' for other in others]
        return f"{MODULES}.{kind}LoginModule required {' '.join(options)};"

    def java(self, protocol: str = "SASL_PLAINTEXT") -> dict[str, str]:
        common = {"security.protocol": protocol, "sasl.mechanism": self.mechanism}
        return common | {"sasl.jaas.config": self.jaas()}

    def librdkafka(self, protocol: str = "SASL_PLAINTEXT") -> dict[str, str]:
        common = {"security.protocol": protocol, "sasl.mechanism": self.mechanism}
        return common | {"sasl.username": self.user, "sasl.password": self.password}

    def basic(self) -> dict[str, str]:
        """The header for HTTP."""
        pair = b64encode(f"{self.user}:{self.password}".encode())
        return {"Authorization": f"Basic {pair.decode()}"}

    def upsertion(self, iterations: int = 4096) -> dict[str, Any]:
        """For AlterUserScramCredentials."""
        salt = os.urandom(16)
        key = salted(DIGESTS[self.mechanism], self.password.encode(), salt, iterations)
        return self.deletion() | {"iterations": iterations, "salt": salt, "salted_password": key}

    def deletion(self) -> dict[str, Any]:
        return {"name": self.user, "mechanism": SCRAM_TYPES[self.mechanism]}

    def first_token(self) -> bytes:
        if self.mechanism == PLAIN:
            return f"\0{self.user}\0{self.password}".encode()
        name = self.user.replace("=", "=3D").replace(",", "=2C")
        return f"n,,n={name},r={os.urandom(12).hex()}".encode()

    def converse(self, exchange: Callable[[bytes], bytes]) -> None:
        """`exchange` carries a token to the broker, and returns the broker's."""
        first = self.first_token()
        challenge = exchange(first)
        if self.mechanism == PLAIN:
            assert challenge == b""
            return
        digest, offer = DIGESTS[self.mechanism], attributes(challenge)
        key = salted(digest, self.password.encode(), b64decode(offer["s"]), int(offer["i"]))
        final = f"c=biws,r={offer['r']}".encode()
        transcript = b",".join([first[3:], challenge, final])
        client_key = hmac.digest(key, b"Client Key", digest)
        signature = hmac.digest(hashlib.new(digest, client_key).digest(), transcript, digest)
        proof = bytes(a ^ b for a, b in zip(client_key, signature, strict=True))
        expected = hmac.digest(hmac.digest(key, b"Server Key", digest), transcript, digest)
        assert exchange(final + b",p=" + b64encode(proof)) == b"v=" + b64encode(expected)

    def __call__(self, connection: Connection, version: int = 2) -> Message:
        """Logs in, and returns the last answer."""
        answers = [connection.call("SaslHandshake", 1, mechanism=self.mechanism)]

        def latest() -> Message:
            if answers[-1].error_code != Error.NONE:
                raise RefusedError(answers[-1])
            return answers[-1]

        def exchange(token: bytes) -> bytes:
            latest()
            answers.append(connection.call("SaslAuthenticate", version, auth_bytes=token))
            return bytes(latest().auth_bytes)

        self.converse(exchange)
        return latest()


NODE = Login("node", "secret-of-the-nodes", SHA_512)
ADMIN = Login("admin", "secret-of-the-admin")


def sasl_settings(*users: Login, protocol: str = "SASL_PLAINTEXT") -> dict[str, object]:
    """Every listener needs a login, under its old name. The file names ADMIN and `users`."""
    return {
        "listener.security.protocol.map": f"PLAINTEXT:{protocol},CONTROLLER:{protocol}",
        "inter.broker.listener.name": "PLAINTEXT",
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "sasl.jaas.config": NODE.jaas(ADMIN, *users),
        "super.users": f"User:{ADMIN.user}",
        "connection.failed.authentication.delay.ms": 0,
    }


def require_logins(cluster: Cluster, *users: Login, protocol: str = "SASL_PLAINTEXT") -> None:
    """Before the start. The settings of the spec win. The harness logs in as ADMIN."""
    wanted = sasl_settings(*users, protocol=protocol)
    for node in cluster.nodes.values():
        own = {**cluster.spec.settings, **cluster.spec.node_settings.get(node.id, {})}
        node.settings |= wanted | own
    cluster.client.login = ADMIN


def admits(client: Client, login: Login, broker: int | None = None) -> bool:
    try:
        return bool(client.logged_in(login).metadata([], broker).brokers)
    except RefusedError:
        return False


def alter_users(client: Client, **changes: Any) -> dict[str, Error]:
    fields = {"deletions": [], "upsertions": [], **changes}

    def decided() -> list[Message]:
        results = list(client.call(None, "AlterUserScramCredentials", 0, **fields).results)
        for result in results:
            if result.error_code in RETRIABLE:
                succeeded(result)
        return results

    return {result.user: Error(result.error_code) for result in wait_for(decided, "a controller")}


def store_user(client: Client, login: Login, iterations: int = 4096) -> Login:
    """Returns once every broker knows it."""
    assert alter_users(client, upsertions=[login.upsertion(iterations)]) == {login.user: Error.NONE}
    brokers = [node.id for node in client.reachable()]
    wait_for(lambda: all(admits(client, login, i) for i in brokers), f"user {login.user}")
    return login


def allow(client: Client, user: str, resource: str, name: str, operation: str = "ALL") -> None:
    """One literal ACL. `resource` and `operation` have Kafka's names."""
    resources = {"TOPIC": 2, "GROUP": 3, "CLUSTER": 4, "TRANSACTIONAL_ID": 5}
    acl = {"resource_type": resources[resource], "resource_name": name, "resource_pattern_type": 3}
    acl |= {"principal": f"User:{user}", "host": "*", "permission_type": 3}
    acl |= {"operation": {"ALL": 2, "DESCRIBE": 8}[operation]}
    wait_for(
        lambda: succeeded(client.call(None, "CreateAcls", 3, creations=[acl]).results[0]), "an ACL"
    )


def lock_down(cluster: Cluster, credential: Credential) -> None:
    """Before the start: TLS, logins and ACLs on every listener."""
    secure(cluster, credential)
    require_logins(cluster, protocol="SASL_SSL")
    for node in cluster.nodes.values():
        node.settings |= ACLS
    settings = credential.settings() | ADMIN.java("SASL_SSL")
    cluster.command_config = write_properties(cluster.directory / "admin.properties", settings)
