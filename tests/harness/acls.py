"""Clusters with ACLs, in settings that Apache Kafka takes too, and the ACLs themselves."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.client import Client, succeeded
from harness.cluster import Cluster
from harness.logins import PLAIN, Login
from harness.protocol import Error
from harness.waiting import wait_for, wait_until_equal

# Each in the order of Kafka's numbers, from 2.
RESOURCES = ("Topic", "Group", "Cluster", "TransactionalId")
PATTERNS = ("Match", "Literal", "Prefixed")
PERMISSIONS = ("Deny", "Allow")
OPERATIONS = ("All", "Read", "Write", "Create", "Delete", "Alter", "Describe", "ClusterAction")
MORE_OPERATIONS = ("DescribeConfigs", "AlterConfigs", "IdempotentWrite")
TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID = RESOURCES
ANY, CLUSTER_NAME = 1, "kafka-cluster"

DENIALS = {
    TOPIC: Error.TOPIC_AUTHORIZATION_FAILED,
    GROUP: Error.GROUP_AUTHORIZATION_FAILED,
    CLUSTER: Error.CLUSTER_AUTHORIZATION_FAILED,
    TRANSACTIONAL_ID: Error.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}

BROKER, ROOT, ALICE, BOB = (
    Login(name, f"secret-of-{name}", PLAIN) for name in ("broker", "root", "alice", "bob")
)
AUTHORIZER = {"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer"}
GUARDED = AUTHORIZER | {
    "super.users": "User:broker; User:root",
    "listener.security.protocol.map": "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
    "inter.broker.listener.name": "PLAINTEXT",
    "sasl.enabled.mechanisms": PLAIN,
    "sasl.mechanism.inter.broker.protocol": PLAIN,
    "sasl.mechanism.controller.protocol": PLAIN,
    "listener.name.plaintext.plain.sasl.jaas.config": BROKER.jaas(BROKER, ROOT, ALICE, BOB),
    "listener.name.controller.plain.sasl.jaas.config": BROKER.jaas(BROKER),
    # With one loop, the next connection already has the ACLs of the last answer.
    "num.network.threads": "1",
}


def operation_number(operation: str) -> int:
    return 2 + (OPERATIONS + MORE_OPERATIONS).index(operation)


@dataclass(frozen=True)
class Acl:
    operation: str
    resource: str
    name: str = CLUSTER_NAME
    principal: str = "User:alice"
    permission: str = "Allow"
    pattern: str = "Literal"
    host: str = "*"

    def denied(self) -> "Acl":
        return replace(self, permission="Deny")

    def creation(self) -> dict[str, Any]:
        return {
            "resource_type": 2 + RESOURCES.index(self.resource),
            "resource_name": self.name,
            "resource_pattern_type": 2 + PATTERNS.index(self.pattern),
            "principal": self.principal,
            "host": self.host,
            "operation": operation_number(self.operation),
            "permission_type": 2 + PERMISSIONS.index(self.permission),
        }

    def filter(self) -> dict[str, Any]:
        return dict(zip(EVERY_ACL, self.creation().values(), strict=True))


EVERY_ACL = {
    "resource_type_filter": ANY,
    "resource_name_filter": None,
    "pattern_type_filter": ANY,
    "principal_filter": None,
    "host_filter": None,
    "operation": ANY,
    "permission_type": ANY,
}


def listed_acls(client: Client, broker: int | None = None) -> set[Acl]:
    (answer,) = succeeded(client.call(broker, "DescribeAcls", 3, **EVERY_ACL))
    return {
        Acl(
            (OPERATIONS + MORE_OPERATIONS)[acl.operation - 2],
            RESOURCES[each.resource_type - 2],
            each.resource_name,
            acl.principal,
            PERMISSIONS[acl.permission_type - 2],
            PATTERNS[each.pattern_type - 2],
            acl.host,
        )
        for each in answer.resources
        for acl in each.acls
    }


def set_acls(client: Client, *acls: Acl) -> None:
    """Returns once these are the only ones, on every broker that can answer. What stays is never
    absent meanwhile."""
    wanted, present = set(acls), listed_acls(client)

    def change(api: str, results: str, **fields: Any) -> None:
        def decided() -> bool:
            return all(map(succeeded, getattr(client.call(None, api, 3, **fields), results)))

        wait_for(decided, api)

    if added := [acl.creation() for acl in wanted - present]:
        change("CreateAcls", "results", creations=added)
    if removed := [acl.filter() for acl in present - wanted]:
        change("DeleteAcls", "filter_results", filters=removed)
    for node in client.reachable():
        wait_acls(client, node.id, wanted)


def wait_acls(client: Client, broker: int, acls: set[Acl]) -> None:
    wait_until_equal(lambda: listed_acls(client, broker), acls, f"the ACLs of broker {broker}")


def log_in_as_root(cluster: Cluster) -> None:
    """Before the start, for a cluster with the settings in GUARDED."""
    cluster.client.login = ROOT
    cluster.command_config = properties_of(cluster, ROOT)


def properties_of(cluster: Cluster, login: Login) -> Path:
    cluster.directory.mkdir(parents=True, exist_ok=True)
    path = cluster.directory / f"{login.user}.properties"
    path.write_text("".join(f"{name}={value}\n" for name, value in login.java().items()))
    return path
