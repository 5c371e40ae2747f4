"""A topic, a group and a transaction for a request to be about, and exact answers to requests."""

import secrets
import struct
from copy import copy
from typing import NamedTuple

from harness import wait_for
from harness.acls import CLUSTER, CLUSTER_NAME, GROUP, TOPIC, TRANSACTIONAL_ID, Acl
from harness.client import EARLIEST
from harness.groups import Group
from harness.protocol import KEYS_WITHOUT_CODEC, Error, decode_response, encode_request, frame
from harness.transactions import new_producer

OWN_KEYS = {"DescribeReplicas": 1100, "DescribeUsage": 1110, "AlterVoters": 1120}
OWN_KEYS |= {"DescribeProtocol": 1130, "ImportBatches": 1140}
ATTRIBUTES = {TOPIC: "topic", GROUP: "group", TRANSACTIONAL_ID: "id"}


def new_name():
    """All have one length, so that one can take another's place in an answer."""
    return f"n{secrets.token_hex(7)}"


class Scene:
    def __init__(self, root, has_member=False):
        self.root = root
        self.topic, self.group, self.id = new_name(), new_name(), new_name()
        root.create_topic(self.topic)
        root.produce(self.topic, [b"first", b"second"])
        self._group = Group(root, self.group)
        assert self._group.commit(self.topic, {0: 1}) == [Error.NONE]
        self._producer = new_producer(root, self.id)
        assert self._producer.add(self.topic) == Error.NONE
        if has_member:
            wait_for(lambda: self._group.beat("m", 0, topics=[self.topic]).assignment, "a share")

    @property
    def producer(self):
        return self._producer.identity() | {"transactional_id": self.id}

    def name(self, resource):
        return CLUSTER_NAME if resource == CLUSTER else getattr(self, ATTRIBUTES[resource])

    def acl(self, operation, resource):
        return Acl(operation, resource, self.name(resource))

    def without(self, resource):
        """The same, but for a resource that does not exist. For the cluster, its topic does not."""
        other = copy(self)
        setattr(other, ATTRIBUTES.get(resource, "topic"), new_name())
        return other

    def state(self):
        """All that a request could change. The index stands for what a controller does."""
        software = {"client_software_name": "harness", "client_software_version": "1"}
        index = self.root.call(None, "ApiVersions", 3, **software).finalized_features_epoch
        return {
            "metadata": index,
            "start": self.root.offset(self.topic, EARLIEST),
            "end": self.root.offset(self.topic),
            "group": self._group.describe().to_dict(),
            "offsets": self._group.offsets(),
            "transaction": self._producer.describe().to_dict(),
        }


class Answer(NamedTuple):
    request: bytes
    payload: bytes
    errors: set


def errors_in(value):
    if isinstance(value, list):
        return {code for item in value for code in errors_in(item)}
    if not isinstance(value, dict):
        return set()
    own = {value.get(key) for key in ("error_code", "partition_error_code")}
    return (own | errors_in(list(value.values()))) - {None, 0}


def ask(connection, case, version, scene):
    fields = case.fields(scene)
    if isinstance(fields, bytes):
        key = (KEYS_WITHOUT_CODEC | OWN_KEYS)[case.api]
        request = struct.pack(">hhihx", key, version, 0, -1) + fields + b"\0"
    else:
        request = encode_request(case.api, version, **fields)
    connection.socket.sendall(frame(request))
    payload = connection.receive_frame()
    if not isinstance(fields, bytes):
        errors = errors_in(decode_response(case.api, version, payload).to_dict())
    elif case.api == "DescribeUsage":  # Its error is a tagged field, and then the only one.
        errors = {payload[-1]} if payload[-5:-1] == b"\1\2\2\0" else set()
    else:
        errors = set(struct.unpack_from(">h", payload, 5 + case.error_at)) - {0}
    return Answer(request, payload, set(map(Error, errors)) or {Error.NONE})
