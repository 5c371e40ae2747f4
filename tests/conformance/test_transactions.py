"""The transaction coordinator: each call, in each state, from each epoch."""

import itertools

from session import batch, script, topic
from test_groups import wait_coordinator
from test_stored_records import note_latest_records

from harness.batches import TRANSACTIONAL

PASSING = {14, 15, 16, 19, 51}  # The coordinator loads, or the last transaction is still ending.
ENDING = {"PrepareCommit", "PrepareAbort"}


def codes(answer):
    if isinstance(answer, list):
        return {code for item in answer for code in codes(item)}
    if not isinstance(answer, dict):
        return set()
    own = {value for name, value in answer.items() if name.endswith("error_code")}
    return own | codes(list(answer.values()))


class Producer:
    def __init__(self, s, suffix, timeout_ms=600000):
        self.s = s
        self.me = {"transactional_id": f"{s.name}-{suffix}"}
        s.until(lambda a: a["error_code"] == 0, "FindCoordinator", 1, key=s.name, key_type=1)
        self.adopt(self.init(transaction_timeout_ms=timeout_ms))

    def adopt(self, answer):
        if answer.get("producer_id", -1) >= 0:
            self.me |= {name: answer[name] for name in ("producer_id", "producer_epoch")}

    def ask(self, api, version=None, /, **fields):
        return self.s.until(lambda a: not codes(a) & PASSING, api, version, **fields)

    def init(self, version=None, **fields):
        fields = self.me | {"transaction_timeout_ms": 600000} | fields
        return self.ask("InitProducerId", version, **fields)

    def add(self, name, version=None, partitions=(0,), **fields):
        fields = self.me | fields | {"topics": [topic(name, list(partitions))]}
        prefixed = {f"v3_and_below_{key}": value for key, value in fields.items()}
        return self.ask("AddPartitionsToTxn", version, **prefixed)

    def add_offsets(self, version=None, **fields):
        return self.ask("AddOffsetsToTxn", version, group_id=self.s.name, **self.me | fields)

    def write(self, name, version, sequence=0, **fields):
        me = self.me | fields
        transactional_id = me.pop("transactional_id")
        records = batch(b"v", flags=TRANSACTIONAL, sequence=sequence, **me)
        data = [{"name": name, "partition_data": [{"index": 0, "records": records}]}]
        fields = {"transactional_id": transactional_id, "acks": -1, "timeout_ms": 30000}
        with self.s.only(lambda path: path.endswith("error_code")):
            return self.ask("Produce", version, topic_data=data, **fields)

    def commit_offset(self, name, version=None, **fields):
        offsets = [topic(name, [{"partition_index": 0, "committed_offset": 7}])]
        fields = self.me | {"group_id": self.s.name, "topics": offsets} | fields
        return self.ask("TxnOffsetCommit", version, **fields)

    def end(self, version, committed, **fields):
        return self.ask("EndTxn", version, committed=committed, **self.me | fields)

    def describe(self, passing=ENDING):
        with self.s.only(lambda path: "start_time" not in path):
            self.s.until(
                lambda a: a["transaction_states"][0]["transaction_state"] not in passing,
                "DescribeTransactions",
                transactional_ids=[self.me["transactional_id"]],
            )


def reach(s, name, number, state, version):
    """A producer whose epoch is not zero, in that state."""
    producer = Producer(s, number, timeout_ms=1 if state == "timed out" else 600000)
    if state != "timed out":
        producer.adopt(producer.init())
    if state != "empty":
        producer.add(name)
    if state in ("committed", "aborted"):
        producer.adopt(producer.end(version, state == "committed"))
    producer.describe(ENDING | {"Ongoing"} if state == "timed out" else ENDING)
    return producer


@script
def test_ending_in_each_state(s):
    name, _ = s.topic()
    states = ("empty", "ongoing", "committed", "aborted", "timed out")
    cases = itertools.product(states, (4, 5), (True, False), (-1, 0, 2))
    for number, (state, version, committed, shift) in enumerate(cases):
        if state == "timed out" and shift != 0:
            continue
        producer = reach(s, name, number, state, version)
        producer.end(version, committed, producer_epoch=producer.me["producer_epoch"] + shift)
        producer.describe()


@script
def test_starting_again_in_each_state(s):
    name, _ = s.topic()
    cases = itertools.product(("empty", "ongoing", "committed", "timed out"), (4, 5))
    for number, (state, version) in enumerate(cases):
        for suffix, fields in [("a", {}), ("b", {"producer_id": -1, "producer_epoch": -1})]:
            producer = reach(s, name, f"{number}{suffix}", state, version)
            producer.init(**fields)
            producer.describe()


@script
def test_each_version_from_strangers(s):
    wait_coordinator(s)
    name, _ = s.topic()
    producer = reach(s, name, "p", "empty", 4)
    other = Producer(s, "other").me["producer_id"]
    strangers = [{"producer_epoch": 0}, {"producer_epoch": 9}, {"producer_id": other}]
    for fields in [*strangers, {"transactional_id": "absent"}, {"transactional_id": ""}, {}]:
        for version in s.versions("Produce", 10, 11):
            producer.write(name, version, **fields)
        for version in s.versions("TxnOffsetCommit", high=4):
            producer.commit_offset(name, version, **fields)
        for version in s.versions("AddPartitionsToTxn"):
            producer.add(name, version, (0, 1), **fields)
            producer.add(name, version, **fields)
        for version in s.versions("AddOffsetsToTxn"):
            producer.add_offsets(version, **fields)
        producer.write(name, 12, **fields)
        producer.commit_offset(name, 5, **fields)
        for version in s.versions("EndTxn"):
            producer.end(version, True, **fields)
    for version in s.versions("InitProducerId", 3):
        for fields in [*strangers, {"transaction_timeout_ms": 900001}]:
            producer.init(version, **{"producer_epoch": 5} | fields)


@script
def test_offsets_in_a_transaction(s):
    wait_coordinator(s)
    name, _ = s.topic()
    producer = Producer(s, "p")
    for committed in (False, True):
        producer.add_offsets()
        for version in s.versions("TxnOffsetCommit"):
            producer.commit_offset(name, version)
        producer.commit_offset("absent")
        producer.commit_offset(name, member_id="stranger")
        for ends in (False, True):
            if ends:
                producer.end(4, committed)
                producer.describe()
            for topics, stable in itertools.product(
                (None, [{"name": name, "partition_indexes": [0]}]), (False, True)
            ):
                s.call("OffsetFetch", 7, group_id=s.name, topics=topics, require_stable=stable)


@script
def test_listing_transactions(s):
    name, _ = s.topic()
    ours = {"producer_id_filters": [reach(s, name, "p", "ongoing", 4).me["producer_id"]]}
    for version in s.versions("ListTransactions"):
        for states in ([], ["Ongoing", "Nonsense"], ["Empty"], ["Dead"]):
            s.call("ListTransactions", version, state_filters=states, **ours)
    s.call("ListTransactions", duration_filter=3600000, **ours)
    for pattern in ("", f"{s.name}.*", "listing", "("):
        s.call("ListTransactions", transactional_id_pattern=pattern, **ours)
    s.call("DescribeTransactions", transactional_ids=["absent", ""])


@script
def test_markers_from_an_operator(s):
    name, _ = s.topic()
    producer = reach(s, name, "p", "ongoing", 4)
    producer.write(name, 11)

    def write(target=name, **fields):
        marker = {key: producer.me[key] for key in ("producer_id", "producer_epoch")}
        marker |= {"topics": [{"name": target, "partition_indexes": [0]}], "coordinator_epoch": 5}
        s.call("WriteTxnMarkers", markers=[marker | fields])

    write("absent")
    write(producer_epoch=0)
    write()
    write(coordinator_epoch=4)
    with s.deliberate("WriteTxnMarkers that commits", "error_code"):
        write(transaction_result=True)


@script
def test_records_of_transactions(s):
    name, _ = s.topic()
    cases = itertools.product(("empty", "ongoing", "committed", "aborted"), (4, 5))
    for number, (state, version) in enumerate(cases):
        reach(s, name, number, state, version)
    with s.only(lambda path: "unknown" not in path):
        note_latest_records(s, "__transaction_state", "--transaction-log-decoder")
