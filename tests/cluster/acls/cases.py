"""A request for each API that needs a permission, about the things of a Scene."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.acls import CLUSTER, EVERY_ACL, GROUP, TOPIC, TRANSACTIONAL_ID, Acl
from harness.batches import TRANSACTIONAL, build_batch
from harness.client import fetch_fields, produce_fields
from harness.groups import commit_fields, compact_array, compact_text
from harness.logins import Login
from harness.protocol import Error
from harness.quotas import PRODUCE, quota_entry

WAIT = {"timeout_ms": 30_000}
CONFIG_TYPES = {TOPIC: 2, CLUSTER: 4, GROUP: 32}


@dataclass
class Case:
    api: str
    about: tuple  # The types of resource whose permission it needs.
    fields: Callable  # Of a Scene. With no codec at hand, it gives the encoded body.
    served: tuple = (Error.NONE,)  # What it may be answered with, once it is permitted.
    lists: str | None = None  # The type of resource that is left out, and not refused.
    versions: range = range(100)
    has_member: bool = False  # The scene's group has one, with the topic's partition.
    error_at: int = 0  # In an answer that has no codec: where its first error code lies.
    also_met_by: list = field(default_factory=list)

    def __str__(self):
        return "-".join([self.api, *self.about, *(["listed"] if self.lists else [])])


def topics(s, key="name", **partition):
    return [{key: s.topic, "partitions": [partition]}]


def indexes(s, key="name", listed_as="partitions"):
    return [{key: s.topic, listed_as: [0]}]


def member(s):
    return {"group_id": s.group, "member_id": "m", "generation_id": 1}


def transactional_write(s):
    identity = {"producer_id": s.producer["producer_id"], "sequence": 0}
    identity["producer_epoch"] = s.producer["producer_epoch"]
    batch = build_batch([b"x"], **identity, flags=TRANSACTIONAL)
    return produce_fields(s.topic, batch) | {"transactional_id": s.id}


def offset_fetch(s, wanted):
    group = {"group_id": s.group, "topics": wanted}
    return group | {"groups": [group]}


def finding(name, key_type):
    return {"key": name, "coordinator_keys": [name], "key_type": key_type}


def new_topic(s):
    wish = {"num_partitions": 1, "replication_factor": 1, "assignments": [], "configs": []}
    return {"topics": [{"name": s.topic, **wish}], **WAIT}


def added_partitions(s):
    fields = s.producer | {"topics": indexes(s)}
    return {f"v3_and_below_{name}": value for name, value in fields.items()}


def abort_marker(s):
    marker = {key: s.producer[key] for key in ("producer_id", "producer_epoch")}
    marker |= {"transaction_result": False, "coordinator_epoch": 0}
    return {"markers": [marker | {"topics": indexes(s, listed_as="partition_indexes")}]}


def config_cases(resource):
    def entry(s, **more):
        name = {TOPIC: s.topic, GROUP: s.group, CLUSTER: ""}[resource]
        return {
            "resources": [{"resource_type": CONFIG_TYPES[resource], "resource_name": name, **more}]
        }

    names = {
        TOPIC: "retention.ms",
        CLUSTER: "log.retention.ms",
        GROUP: "consumer.session.timeout.ms",
    }
    change = {"name": names[resource], "value": "999999999"}
    edit = change | {"config_operation": 0}
    # A group has no settings here, which only those who may ask are told.
    served = (Error.NONE, Error.INVALID_REQUEST, Error.INVALID_CONFIG)[
        : 3 if resource == GROUP else 1
    ]
    return [
        Case("DescribeConfigs", (resource,), lambda s: entry(s, configuration_keys=None), served),
        Case("AlterConfigs", (resource,), lambda s: entry(s, configs=[change]), served),
        Case("IncrementalAlterConfigs", (resource,), lambda s: entry(s, configs=[edit]), served),
    ]


def consumer_join(s):
    absent = compact_text(None)
    return b"".join(
        [
            *(compact_text(s.group), compact_text("joiner"), struct.pack(">i", 0), absent, absent),
            *(struct.pack(">i", 60_000), compact_array([compact_text(s.topic)]), absent, absent),
            compact_array([]),
        ]
    )


def raised_log_start(s):
    return compact_text(s.topic) + struct.pack(">iqqi", 0, 2, 1, 30_000) + compact_array([])


def replicas_of(s):
    return compact_array([compact_text(s.topic) + compact_array([bytes(4)]) + b"\0"])


T, G, ID, C = (TOPIC,), (GROUP,), (TRANSACTIONAL_ID,), (CLUSTER,)
NO_MEMBER = (Error.UNKNOWN_MEMBER_ID,)
OTHERS_ACL = Acl("Read", TOPIC, "elsewhere", "User:bob")
JOIN = {"session_timeout_ms": 60_000, "rebalance_timeout_ms": 60_000, "protocol_type": "consumer"}
JOIN |= {"member_id": "", "protocols": [{"name": "range", "metadata": b""}]}
SYNC = {"assignments": [], "protocol_type": "consumer", "protocol_name": "range"}
QUORUM = [{"topic_name": "__cluster_metadata", "partitions": [{"partition_index": 0}]}]

CASES = [
    Case(
        "Produce", T, lambda s: produce_fields(s.topic, build_batch([b"x"])), versions=range(3, 13)
    ),
    Case("Produce", ID + T, transactional_write, versions=range(3, 13)),
    Case("Fetch", T, lambda s: fetch_fields(s.topic, {0: 0}), versions=range(13)),
    Case(
        "ListOffsets",
        T,
        lambda s: {"replica_id": -1, "topics": topics(s, partition_index=0, timestamp=-1)},
    ),
    Case(
        "Metadata", T, lambda s: {"topics": [{"name": s.topic}], "allow_auto_topic_creation": True}
    ),
    Case("Metadata", T, lambda s: {"topics": None}, lists=TOPIC, versions=range(1, 100)),
    Case("OffsetCommit", G + T, lambda s: {"group_id": s.group} | commit_fields(s.topic, {0: 7})),
    Case(
        "OffsetFetch", G + T, lambda s: offset_fetch(s, indexes(s, listed_as="partition_indexes"))
    ),
    Case(
        "OffsetFetch", G + T, lambda s: offset_fetch(s, None), lists=TOPIC, versions=range(2, 100)
    ),
    Case("FindCoordinator", G, lambda s: finding(s.group, 0)),
    Case("FindCoordinator", ID, lambda s: finding(s.id, 1), versions=range(1, 100)),
    Case("JoinGroup", G, lambda s: {"group_id": s.group} | JOIN, (Error.MEMBER_ID_REQUIRED,)),
    Case("Heartbeat", G, member, NO_MEMBER),
    Case(
        "LeaveGroup",
        G,
        lambda s: {"group_id": s.group, "member_id": "m", "members": [{"member_id": "m"}]},
        NO_MEMBER,
    ),
    Case("SyncGroup", G, lambda s: member(s) | SYNC, NO_MEMBER),
    Case("DescribeGroups", G, lambda s: {"groups": [s.group]}),
    Case("ListGroups", G, lambda s: {}, lists=GROUP),
    Case("CreateTopics", T, new_topic, (Error.TOPIC_ALREADY_EXISTS,)),
    Case(
        "DeleteTopics",
        T,
        lambda s: {"topic_names": [s.topic], "topics": [{"name": s.topic}], **WAIT},
    ),
    Case("DeleteRecords", T, lambda s: {"topics": topics(s, partition_index=0, offset=1), **WAIT}),
    Case(
        "InitProducerId",
        ID,
        lambda s: {"transactional_id": s.id, "transaction_timeout_ms": 60_000},
        (Error.NONE, Error.CONCURRENT_TRANSACTIONS),
    ),
    Case(
        "InitProducerId",
        C,
        lambda s: {"transactional_id": None, "transaction_timeout_ms": 60_000},
        also_met_by=[Acl("Write", TOPIC, "*")],
    ),
    Case(
        "OffsetForLeaderEpoch",
        T,
        lambda s: {"replica_id": -1, "topics": topics(s, "topic", partition=0, leader_epoch=0)},
    ),
    Case("AddPartitionsToTxn", ID + T, added_partitions),
    Case("AddOffsetsToTxn", ID + G, lambda s: s.producer | {"group_id": s.group}),
    Case("EndTxn", ID, lambda s: s.producer | {"committed": True}),
    Case("WriteTxnMarkers", C, abort_marker, (Error.NONE, Error.INVALID_TXN_STATE)),
    Case(
        "TxnOffsetCommit",
        ID + G + T,
        lambda s: s.producer | {"group_id": s.group} | commit_fields(s.topic, {0: 7}),
    ),
    Case("DescribeAcls", C, lambda s: EVERY_ACL),
    Case("CreateAcls", C, lambda s: {"creations": [OTHERS_ACL.creation()]}),
    Case("DeleteAcls", C, lambda s: {"filters": [EVERY_ACL]}),
    *config_cases(TOPIC),
    *config_cases(GROUP),
    *config_cases(CLUSTER),
    Case("DescribeLogDirs", C, lambda s: {"topics": None}, versions=range(3, 100)),
    Case(
        "CreatePartitions",
        T,
        lambda s: {"topics": [{"name": s.topic, "count": 2, "assignments": None}], **WAIT},
    ),
    Case("DeleteGroups", G, lambda s: {"groups_names": [s.group]}),
    Case(
        "ElectLeaders",
        C,
        lambda s: {"topic_partitions": indexes(s, "topic"), **WAIT},
        (Error.ELECTION_NOT_NEEDED,),
    ),
    Case(
        "AlterPartitionReassignments",
        C,
        lambda s: {"topics": topics(s, partition_index=0, replicas=[1]), **WAIT},
    ),
    Case("ListPartitionReassignments", C, lambda s: {"topics": None, **WAIT}),
    Case(
        "OffsetDelete",
        G + T,
        lambda s: {"group_id": s.group, "topics": topics(s, partition_index=0)},
    ),
    Case("DescribeClientQuotas", C, lambda s: {"components": [], "strict": False}),
    Case(
        "AlterClientQuotas",
        C,
        lambda s: {"entries": [quota_entry({"client-id": s.group}, {PRODUCE: 1e9})]},
    ),
    Case("DescribeUserScramCredentials", C, lambda s: {"users": []}),
    Case(
        "AlterUserScramCredentials",
        C,
        lambda s: {"deletions": [], "upsertions": [Login(s.group, "secret").upsertion()]},
    ),
    Case("DescribeQuorum", C, lambda s: {"topics": QUORUM}),
    Case("DescribeProducers", T, lambda s: {"topics": indexes(s, listed_as="partition_indexes")}),
    Case(
        "UnregisterBroker",
        C,
        lambda s: struct.pack(">i", 99),
        (Error.BROKER_ID_NOT_REGISTERED,),
        error_at=4,
    ),
    Case("DescribeTransactions", ID + T, lambda s: {"transactional_ids": [s.id]}, lists=TOPIC),
    Case(
        "ListTransactions",
        ID,
        lambda s: {"state_filters": [], "producer_id_filters": []},
        lists=TRANSACTIONAL_ID,
    ),
    Case("ConsumerGroupHeartbeat", G + T, consumer_join, versions=range(1, 100), error_at=4),
    Case(
        "ConsumerGroupDescribe",
        G + T,
        lambda s: compact_array([compact_text(s.group)]) + b"\0",
        has_member=True,
        error_at=5,
    ),
    Case("DescribeTopicPartitions", T, lambda s: {"topics": [{"name": s.topic}]}),
    Case("DescribeTopicPartitions", T, lambda s: {"topics": []}, lists=TOPIC),
    Case("DescribeReplicas", T, replicas_of, error_at=22),
    Case("DescribeProtocol", C, lambda s: b""),
    Case("ImportBatches", C, raised_log_start),
    Case("DescribeUsage", C, lambda s: b""),
    Case(
        "AlterVoters", C, lambda s: struct.pack(">i?i", 99, True, 30_000), (Error.VOTER_NOT_FOUND,)
    ),
]
