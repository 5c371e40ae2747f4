"""Exact Kafka requests on one socket. The codec is kafka-python's, so it shares no bug with ours.

Fields have Kafka's names in snake case; a nested structure is given as a dict.
"""

import select
import socket
import ssl
import struct
from collections import deque
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, Self

from kafka.protocol import admin, consumer, metadata, producer, sasl

from harness.waiting import TIMEOUT_S

Message = Any

KEYS_WITHOUT_CODEC = {
    "ConsumerGroupHeartbeat": 68,
    "ConsumerGroupDescribe": 69,
    "UnregisterBroker": 64,
}


class Error(IntEnum):
    UNKNOWN_SERVER_ERROR = -1
    NONE = 0
    OFFSET_OUT_OF_RANGE = 1
    CORRUPT_MESSAGE = 2
    UNKNOWN_TOPIC_OR_PARTITION = 3
    LEADER_NOT_AVAILABLE = 5
    NOT_LEADER_OR_FOLLOWER = 6
    REQUEST_TIMED_OUT = 7
    MESSAGE_TOO_LARGE = 10
    OFFSET_METADATA_TOO_LARGE = 12
    COORDINATOR_LOAD_IN_PROGRESS = 14
    COORDINATOR_NOT_AVAILABLE = 15
    NOT_COORDINATOR = 16
    INVALID_TOPIC_EXCEPTION = 17
    RECORD_LIST_TOO_LARGE = 18
    NOT_ENOUGH_REPLICAS = 19
    NOT_ENOUGH_REPLICAS_AFTER_APPEND = 20
    INVALID_REQUIRED_ACKS = 21
    ILLEGAL_GENERATION = 22
    INCONSISTENT_GROUP_PROTOCOL = 23
    INVALID_GROUP_ID = 24
    UNKNOWN_MEMBER_ID = 25
    INVALID_SESSION_TIMEOUT = 26
    REBALANCE_IN_PROGRESS = 27
    INVALID_COMMIT_OFFSET_SIZE = 28
    TOPIC_AUTHORIZATION_FAILED = 29
    GROUP_AUTHORIZATION_FAILED = 30
    CLUSTER_AUTHORIZATION_FAILED = 31
    INVALID_TIMESTAMP = 32
    UNSUPPORTED_SASL_MECHANISM = 33
    ILLEGAL_SASL_STATE = 34
    UNSUPPORTED_VERSION = 35
    TOPIC_ALREADY_EXISTS = 36
    INVALID_PARTITIONS = 37
    INVALID_REPLICATION_FACTOR = 38
    INVALID_REPLICA_ASSIGNMENT = 39
    INVALID_CONFIG = 40
    NOT_CONTROLLER = 41
    INVALID_REQUEST = 42
    POLICY_VIOLATION = 44
    OUT_OF_ORDER_SEQUENCE_NUMBER = 45
    INVALID_PRODUCER_EPOCH = 47
    INVALID_TXN_STATE = 48
    INVALID_PRODUCER_ID_MAPPING = 49
    INVALID_TRANSACTION_TIMEOUT = 50
    CONCURRENT_TRANSACTIONS = 51
    TRANSACTION_COORDINATOR_FENCED = 52
    TRANSACTIONAL_ID_AUTHORIZATION_FAILED = 53
    SECURITY_DISABLED = 54
    OPERATION_NOT_ATTEMPTED = 55
    KAFKA_STORAGE_ERROR = 56
    SASL_AUTHENTICATION_FAILED = 58
    NON_EMPTY_GROUP = 68
    GROUP_ID_NOT_FOUND = 69
    FETCH_SESSION_ID_NOT_FOUND = 70
    INVALID_FETCH_SESSION_EPOCH = 71
    TOPIC_DELETION_DISABLED = 73
    FENCED_LEADER_EPOCH = 74
    UNKNOWN_LEADER_EPOCH = 75
    UNSUPPORTED_COMPRESSION_TYPE = 76
    OFFSET_NOT_AVAILABLE = 78
    MEMBER_ID_REQUIRED = 79
    PREFERRED_LEADER_NOT_AVAILABLE = 80
    GROUP_MAX_SIZE_REACHED = 81
    FENCED_INSTANCE_ID = 82
    ELIGIBLE_LEADERS_NOT_AVAILABLE = 83
    ELECTION_NOT_NEEDED = 84
    NO_REASSIGNMENT_IN_PROGRESS = 85
    GROUP_SUBSCRIBED_TO_TOPIC = 86
    INVALID_RECORD = 87
    UNSTABLE_OFFSET_COMMIT = 88
    THROTTLING_QUOTA_EXCEEDED = 89
    PRODUCER_FENCED = 90
    RESOURCE_NOT_FOUND = 91
    DUPLICATE_RESOURCE = 92
    UNACCEPTABLE_CREDENTIAL = 93
    UNKNOWN_TOPIC_ID = 100
    BROKER_ID_NOT_REGISTERED = 102
    TRANSACTIONAL_ID_NOT_FOUND = 105
    FENCED_MEMBER_EPOCH = 110
    UNRELEASED_INSTANCE_ID = 111
    UNSUPPORTED_ASSIGNOR = 112
    STALE_MEMBER_EPOCH = 113
    TRANSACTION_ABORTABLE = 120
    VOTER_NOT_FOUND = 127
    INVALID_REGULAR_EXPRESSION = 128


def _message_class(name: str) -> Any:
    for module in (admin, consumer, metadata, producer, sasl):
        if hasattr(module, name):
            return getattr(module, name)
    raise KeyError(f"kafka-python has no message {name}")


def _build(structure: Any, values: Mapping[str, Any]) -> Message:
    def convert(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return _build(structure.fields[name].data_class, value)
        return [convert(name, item) for item in value] if isinstance(value, list) else value

    return structure(**{name: convert(name, value) for name, value in values.items()})


def api_key(api: str) -> int:
    return KEYS_WITHOUT_CODEC.get(api) or int(_message_class(f"{api}Request").API_KEY)


def encode_request(
    api: str, version: int, correlation_id: int = 0, client_id: str = "harness", /, **fields: Any
) -> bytes:
    """The header and body, without the frame's length."""
    request = _build(_message_class(f"{api}Request")[version], fields)
    request.with_header(correlation_id=correlation_id, client_id=client_id)
    return bytes(request.encode(header=True))


def decode_response(api: str, version: int, payload: bytes) -> Message:
    return _message_class(f"{api}Response").decode(payload, version=version, header=True)


def frame(payload: bytes) -> bytes:
    return struct.pack(">i", len(payload)) + payload


class Connection:
    """Requests may be pipelined: each `receive` decodes the answer to the oldest `send`."""

    def __init__(
        self, host: str, port: int, timeout_s: float = TIMEOUT_S, tls: ssl.SSLContext | None = None
    ) -> None:
        self.socket = socket.create_connection((host, port), timeout_s)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=host)
        self.client_id = "harness"
        self._correlation_id = 0
        self._awaited: deque[tuple[str, int, int]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, api: str, version: int, /, **fields: Any) -> None:
        self._correlation_id += 1
        request = encode_request(api, version, self._correlation_id, self.client_id, **fields)
        self.socket.sendall(frame(request))
        if fields.get("acks") != 0:
            self._awaited.append((api, version, self._correlation_id))

    def receive(self) -> Message:
        api, version, correlation_id = self._awaited.popleft()
        payload = self.receive_frame()
        (echoed,) = struct.unpack_from(">i", payload)
        assert echoed == correlation_id, f"got answer {echoed} while awaiting {correlation_id}"
        return decode_response(api, version, payload)

    def call(self, api: str, version: int, /, **fields: Any) -> Message:
        self.send(api, version, **fields)
        return self.receive()

    def receive_frame(self) -> bytes:
        (size,) = struct.unpack(">i", self._read(4))
        return self._read(size)

    def has_answer(self, within_s: float = 0) -> bool:
        if isinstance(self.socket, ssl.SSLSocket) and self.socket.pending():
            return True
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        return bool(poll.poll(within_s * 1000))

    def closes_without_answer(self) -> bool:
        try:
            return self.socket.recv(1) == b""
        except ConnectionResetError:
            return True

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self.socket.recv(size - len(data))):
                raise ConnectionResetError("the broker closed the connection")
            data += chunk
        return bytes(data)
