"""A transactional producer made of exact requests, and a reader of what has been committed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from harness.batches import CONTROL, TRANSACTIONAL, build_batch, parse_batches
from harness.client import Client, produce_answer, produce_fields, succeeded
from harness.groups import NO_COORDINATOR, Group, commit_fields, error_codes
from harness.protocol import Error, Message
from harness.waiting import NotYetError, wait_for, wait_until_equal

STATE_TOPIC = "__transaction_state"
QUICK_TRANSACTIONS = {"transaction.state.log.num.partitions": 3}
TRANSACTION_KEY = READ_COMMITTED = 1
PASSING = NO_COORDINATOR | {
    Error.CONCURRENT_TRANSACTIONS,
    Error.NOT_ENOUGH_REPLICAS,
    Error.NOT_LEADER_OR_FOLLOWER,
}


def settled(attempt: Callable[[], int], what: str) -> Error:
    """The first error code that a client would not simply retry."""

    def once() -> list[Error]:
        if (error := Error(attempt())) in PASSING:
            raise NotYetError(error.name)
        return [error]

    return wait_for(once, f"a lasting answer to {what}")[0]


class Producer:
    """Speaks transaction.version 1 or 2. `try_*` methods send once; the others retry as a client
    would. All return the error."""

    def __init__(self, client: Client, transactional_id: str, version: int = 1) -> None:
        self.client = client
        self.id = transactional_id
        self.version = version
        self.producer_id = self.epoch = -1
        self.sequences: Counter[tuple[int, int, str, int]] = Counter()

    def coordinator(self) -> int:
        def found() -> list[Message]:
            key = {"key": self.id, "key_type": TRANSACTION_KEY}
            return succeeded(self.client.call(None, "FindCoordinator", 2, **key))

        return int(wait_for(found, f"a coordinator for {self.id!r}")[0].node_id)

    def identity(self) -> dict[str, Any]:
        return {
            "transactional_id": self.id,
            "producer_id": self.producer_id,
            "producer_epoch": self.epoch,
        }

    def _adopt(self, answer: Message) -> int:
        if answer.error_code == Error.NONE and answer.producer_id >= 0:
            self.producer_id, self.epoch = answer.producer_id, answer.producer_epoch
        return int(answer.error_code)

    def try_init(self, timeout_ms: int = 600_000, version: int = 5) -> int:
        fields = self.identity() | {"transaction_timeout_ms": timeout_ms}
        answer = self.client.call(self.coordinator(), "InitProducerId", version, **fields)
        return self._adopt(answer)

    def init(self, timeout_ms: int = 600_000, version: int = 5) -> Error:
        return settled(lambda: self.try_init(timeout_ms, version), "InitProducerId")

    def try_add(self, topic: str, partitions: Sequence[int] = (0,), version: int = 3) -> list[int]:
        fields = {f"v3_and_below_{name}": value for name, value in self.identity().items()}
        fields["v3_and_below_topics"] = [{"name": topic, "partitions": list(partitions)}]
        answer = self.client.call(self.coordinator(), "AddPartitionsToTxn", version, **fields)
        results = answer.results_by_topic_v3_and_below[0].results_by_partition
        codes = {result.partition_index: result.partition_error_code for result in results}
        return [codes[index] for index in partitions]

    def add(self, topic: str, partition: int = 0, version: int = 3) -> Error:
        return settled(lambda: self.try_add(topic, [partition], version)[0], "AddPartitionsToTxn")

    def add_offsets(self, group: Group, version: int = 4) -> Error:
        def attempt() -> int:
            fields = self.identity() | {"group_id": group.id}
            answer = self.client.call(self.coordinator(), "AddOffsetsToTxn", version, **fields)
            return int(answer.error_code)

        return settled(attempt, "AddOffsetsToTxn")

    def next_write(self, topic: str, value: bytes, partition: int = 0) -> dict[str, Any]:
        """The fields of a Produce request."""
        batch = build_batch(
            [value],
            producer_id=self.producer_id,
            producer_epoch=self.epoch,
            sequence=self.sequences[self.producer_id, self.epoch, topic, partition],
            flags=TRANSACTIONAL,
        )
        return produce_fields(topic, batch, partition) | {"transactional_id": self.id}

    def try_write(self, topic: str, value: bytes, partition: int = 0, version: int = 0) -> int:
        leader = self.client.leader(topic, partition)
        fields = self.next_write(topic, value, partition)
        response = self.client.call(leader, "Produce", version or 10 + self.version, **fields)
        error = int(produce_answer(response).error_code)
        self.sequences[self.producer_id, self.epoch, topic, partition] += error == Error.NONE
        return error

    def write(self, topic: str, value: bytes, partition: int = 0, version: int = 0) -> Error:
        """Without adding the partition first."""
        return settled(lambda: self.try_write(topic, value, partition, version), "Produce")

    def send(self, topic: str, value: bytes, partition: int = 0) -> None:
        assert self.version == 2 or self.add(topic, partition) == Error.NONE
        assert self.write(topic, value, partition) == Error.NONE

    def write_offsets(
        self, group: Group, topic: str, offsets: Mapping[int, int], version: int = 0, **member: Any
    ) -> Error:
        """Without adding the group first."""
        fields = self.identity() | commit_fields(topic, offsets) | member
        version = version or 3 + self.version
        return settled(
            lambda: error_codes(group.call("TxnOffsetCommit", version, **fields))[0],
            "TxnOffsetCommit",
        )

    def send_offsets(self, group: Group, topic: str, offsets: Mapping[int, int]) -> None:
        assert self.version == 2 or self.add_offsets(group) == Error.NONE
        assert self.write_offsets(group, topic, offsets) == Error.NONE

    def try_end(self, commit: bool, version: int = 0) -> int:
        fields = self.identity() | {"committed": commit}
        version = version or 3 + self.version
        answer = self.client.call(self.coordinator(), "EndTxn", version, **fields)
        return self._adopt(answer) if version >= 5 else int(answer.error_code)

    def end(self, commit: bool, version: int = 0) -> Error:
        return settled(lambda: self.try_end(commit, version), "EndTxn")

    def describe(self) -> Message:
        def described() -> list[Message]:
            ids = {"transactional_ids": [self.id]}
            response = self.client.call(self.coordinator(), "DescribeTransactions", 0, **ids)
            (answer,) = response.transaction_states
            return [] if answer.error_code in NO_COORDINATOR else [answer]

        return wait_for(described, f"a description of {self.id!r}")[0]

    def wait_state(self, state: str) -> None:
        wait_until_equal(lambda: self.describe().transaction_state, state, "the transaction")


def new_producer(
    client: Client, name: str, version: int = 1, timeout_ms: int = 600_000
) -> Producer:
    producer = Producer(client, name, version)
    assert producer.init(timeout_ms) == Error.NONE
    return producer


def read_committed(client: Client, topic: str, partition: int = 0) -> tuple[list[bytes], bool]:
    """The values in a log of one segment, and whether they reach its HW."""
    leader = client.partition(topic, partition).leader_id
    fetch = client.try_fetch(leader, topic, 0, partition, isolation_level=READ_COMMITTED)
    (answer,) = succeeded(fetch)
    starts = {(each.producer_id, each.first_offset) for each in answer.aborted_transactions}
    aborting: set[int] = set()
    values: list[bytes] = []
    for batch in parse_batches(answer.records):
        if (batch.producer_id, batch.base_offset) in starts:
            aborting.add(batch.producer_id)
        if batch.attributes & CONTROL:
            aborting.discard(batch.producer_id)
        elif batch.producer_id not in aborting:
            values += [record.value or b"" for record in batch.records()]
    return values, answer.last_stable_offset == answer.high_watermark


def wait_committed(client: Client, topic: str, values: Sequence[bytes], partition: int = 0) -> None:
    """Waits until no transaction is open there, and these are the committed values."""
    wait_until_equal(
        lambda: read_committed(client, topic, partition),
        (list(values), True),
        f"what is committed in {topic}-{partition}",
    )
