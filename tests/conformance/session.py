"""A script's talk with one broker, written down in a form that another broker's can equal."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from kafka_codec import NO_ID, decode_response, encode_request

from harness import wait_for
from harness.batches import CONTROL, Record, build_batch, parse_batches
from harness.protocol import Connection, frame
from harness.waiting import NotYetError

TIME = 1_700_000_000_000
EPOCH_AND_SEQUENCE = slice(51, 57)  # In a batch.
# Wording is each broker's own.
UNCOMPARED = {"error_message", "batch_index_error_message", "documentation"}
# Values that a broker picks. Each is compared by the order in which it first appeared.
CHOSEN = {"member_id", "producer_id", "cluster_id", "port", "session_id"}
SAME_KIND = {"leader": "member_id", "previous_producer_id": "producer_id"}
# Kafka answers these lists in the order of a hash table.
SORTED_BY = ("name", "topic", "topic_name", "resource_name", "group_id", "partition_index", "index")
SORTED_BY += ("partition", "partition_id", "member_id", "user", "mechanism")


@dataclass
class Exchange:
    request: str
    answer: dict  # Each value under its path.
    excuse: tuple = ()  # Its row in docs/compatibility.md, and patterns of fields that may differ.


@dataclass
class Pending:
    connection: Connection
    api: str
    version: int
    fields: dict = field(repr=False)


def batch(*values, at=TIME, **options):
    records = [Record(value, timestamp=at + 10 * i) for i, value in enumerate(values)]
    return build_batch(records, **options)


class Session:
    def __init__(self, node, served, name):
        self.name = name  # For topics and groups; no other script has it.
        self.exchanges = []
        self.used = set()
        self.node = node
        self._served = served
        self._aliases = {}
        self._excuse = ()
        self._is_compared = None
        self._kept = None

    def versions(self, api, low=0, high=1000):
        """Those that tidemark serves."""
        return [version for version in self._served[api] if low <= version <= high]

    def newest(self, api):
        return self._served[api][-1]

    def send(self, api, version=None, /, **fields):
        version = self.newest(api) if version is None else version
        connection = self._kept or Connection(self.node.host, self.node.port)
        connection.socket.sendall(frame(encode_request(api, version, fields)))
        return Pending(connection, api, version, fields)

    def _read(self, pending):
        try:
            return decode_response(pending.api, pending.version, pending.connection.receive_frame())
        except ConnectionResetError:
            return {"closed": True}
        finally:
            if pending.connection is not self._kept:
                pending.connection.socket.close()

    def note(self, label, values):
        """Adds something to what is compared."""
        flat = {}
        self._flatten("", "", values, flat)
        flat = {path: flat[path] for path in filter(self._is_compared, flat)}
        self.exchanges.append(Exchange(label, flat, self._excuse))

    def _note(self, pending, answer):
        self.note(f"{pending.api} v{pending.version} {str(pending.fields)[:500]}", answer)
        self.used.add((pending.api, pending.version))
        return answer

    def receive(self, pending):
        return self._note(pending, self._read(pending))

    def call(self, api, version=None, /, **fields):
        """The answer is compared. The version is the newest unless given."""
        return self.receive(self.send(api, version, **fields))

    def peek(self, api, version=None, /, **fields):
        """The answer is not compared."""
        return self._read(self.send(api, version, **fields))

    def until(self, settled, api, version=None, /, **fields):
        """Asks until the answer satisfies `settled`, and compares that answer alone."""

        def attempt():
            pending = self.send(api, version, **fields)
            if not settled(answer := self._read(pending)):
                raise NotYetError(answer)
            return self._note(pending, answer)

        return wait_for(attempt, f"an answer to {api}", 20)

    @contextmanager
    def deliberate(self, documented, *fields):
        """The answers within must differ, only under these fields, and the docs must say so."""
        self._excuse = (documented, *fields)
        yield
        self._excuse = ()

    @contextmanager
    def only(self, is_compared):
        """Takes a test of a field's path, to leave out what other scripts have made."""
        self._is_compared = is_compared
        yield
        self._is_compared = None

    @contextmanager
    def one_connection(self):
        """Otherwise each request has its own."""
        with Connection(self.node.host, self.node.port) as self._kept:
            yield
        self._kept = None

    def topic(self, suffix="", partitions=1, **configs):
        """Creates a topic that keeps old records, and returns its name and id once it is served."""
        name = f"{self.name}{suffix}"
        configs = {key.replace("_", "."): value for key, value in configs.items()}
        settings = [{"name": k, "value": v} for k, v in ({"retention.ms": "-1"} | configs).items()]
        wanted = {"name": name, "num_partitions": partitions, "replication_factor": 1}
        answer = self.peek(
            "CreateTopics", topics=[wanted | {"configs": settings}], timeout_ms=30000
        )
        assert answer["topics"][0]["error_code"] == 0, answer
        self.wait_served(name, partitions)
        return name, answer["topics"][0]["topic_id"]

    def wait_served(self, name, partitions=1):
        wanted = [{"partition_index": i, "timestamp": -1} for i in range(partitions)]

        def served():
            answer = self.peek("ListOffsets", replica_id=-1, topics=[topic(name, wanted)])
            return not any(each["error_code"] for each in answer["topics"][0]["partitions"])

        wait_for(served, f"topic {name}")

    def produce(self, name, records, version=None, partition=0, acks=-1):
        data = [{"name": name, "partition_data": [{"index": partition, "records": records}]}]
        return self.call("Produce", version, acks=acks, timeout_ms=30000, topic_data=data)

    def _flatten(self, path, key, value, out):
        if key in UNCOMPARED:
            return
        if key == "records" and value:
            value = [{"at": each.base_offset, **summary(each)} for each in parse_batches(value)]
            key = "batches"
        if isinstance(value, dict):
            for name, member in value.items():
                self._flatten(f"{path}.{name}", name, member, out)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            by = next((name for name in SORTED_BY if name in value[0]), None)
            labels = []
            for item in value:
                label = (
                    len(labels) if by is None or key == "synonyms" else self._alias(by, item[by])
                )
                labels.append(label)
                place = f"{path}[{label}{'+' * (labels.count(label) - 1)}]"
                out[place] = "(present)"
                self._flatten(place, key, item, out)
        else:
            out[path] = self._alias(key, value)

    def _alias(self, key, value):
        if key == "session_id" and value == 0:
            return value
        kind = SAME_KIND.get(key, key)
        if (kind in CHOSEN or isinstance(value, UUID)) and value not in ("", -1, None, NO_ID):
            known = self._aliases.setdefault(kind, {})
            return known.setdefault(value, f"<{kind} {len(known)}>")
        return value


def summary(stored):
    """A batch's CRC covers its producer's id and a marker's time, which each broker chose."""
    records, is_marker = stored.records(), stored.attributes & CONTROL
    return {
        "leader_epoch": stored.leader_epoch,
        "attributes": stored.attributes,
        "end": stored.end_offset,
        "producer_id": stored.producer_id,
        "epoch_and_sequence": stored.data[EPOCH_AND_SEQUENCE].hex(),
        "max_timestamp": None if is_marker else stored.max_timestamp,
        "content": repr([(each.key, each.value) for each in records] if is_marker else records),
    }


def topic(name, partitions):
    return {"name": name, "partitions": partitions}


def script(function):
    """Makes a test of a function of a Session."""
    return lambda compare: compare(function)
