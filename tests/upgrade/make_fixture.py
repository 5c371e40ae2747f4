"""Writes fixtures/VERSION.tgz: the data directory of one node that has done a little of everything.

The node's clock is a century ahead, so no offset, transaction or tombstone expires as the fixture
ages. tests/cluster/test_fixtures.py states what it holds.
"""

import json
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from harness import ClusterSpec, TidemarkCluster
from harness.admin import BROKER, EVERY_BROKER, TOPIC, Admin
from harness.batches import CODECS, Record, build_batch
from harness.client import Client, succeeded
from harness.commands import Commands
from harness.groups import ClassicMember, Group
from harness.logins import Login, alter_users
from harness.protocol import Error
from harness.quotas import CONSUME, DEFAULT, PRODUCE, set_quota
from harness.scenes import TIDY
from harness.transactions import new_producer
from harness.waiting import wait_for
from upgrade.fixture import ALLOW, ARCHIVES, EARLY, FACTS, LATE, LITERAL, READ, SETTINGS, WRITTEN_MS

# A node makes these again, and most of them are large.
REMADE = {"reserve", "start-reserve", "ballast", "lock", ".lock"}


def clock_ahead() -> dict[str, str]:
    (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
    return {"LD_PRELOAD": str(library), "FAKETIME": "+100y", "DONT_FAKE_MONOTONIC": "1"}


def write_records(client: Client, tag: bytes) -> None:
    for turn, codec in enumerate(CODECS):
        value = (b"%s %s" % (tag, codec.encode())).ljust(400)
        record = Record(value, b"key", (("turn", b"%d" % turn),), WRITTEN_MS + turn)
        client.produce_batch("orders", build_batch([record], codec=codec))


def write_compacted(client: Client) -> None:
    settings = {"cleanup.policy": "compact", "segment.bytes": 1024, "min.cleanable.dirty.ratio": 0}
    client.create_topic("prices", settings=settings)
    for key, value in ((b"a", b"1"), (b"b", b"1"), (b"a", b"2"), (b"b", None), (b"c", b"1")):
        record = Record(value, key, (("fills a segment", bytes(600)),), WRITTEN_MS)
        client.produce_batch("prices", build_batch([record]))
    wait_for(lambda: len(client.consume("prices")) == 3, "compaction")


def write_transactions(client: Client) -> dict[str, Any]:
    client.create_topic("payments")
    ended = new_producer(client, "ended")
    for value, commit in ((b"aborted", False), (b"committed", True)):
        ended.send("payments", value)
        assert ended.end(commit) == Error.NONE
    ended.wait_state("CompleteCommit")
    still_open = new_producer(client, "open")
    still_open.send("payments", b"open")
    still_open.send_offsets(Group(client, "movers"), "orders", {0: 7})
    return {each.id: [each.producer_id, each.epoch] for each in (ended, still_open)}


def write_groups(client: Client) -> None:
    member = ClassicMember(Group(client, "readers")).settle()
    assert member.commit("orders", {0: 4, 1: 1}) == [Error.NONE] * 2
    assert member.leave() == Error.NONE


def write_security(client: Client, login: Login, topic: str, rate: int) -> None:
    """A user who may read one topic, at a limited rate."""
    assert alter_users(client, upsertions=[login.upsertion()]) == {login.user: Error.NONE}
    rule: dict[str, object] = {
        "resource_type": TOPIC,
        "resource_name": topic,
        "resource_pattern_type": LITERAL,
    }
    rule |= {"principal": f"User:{login.user}", "host": "*"}
    rule |= {"operation": READ, "permission_type": ALLOW}
    succeeded(client.call(None, "CreateAcls", 3, creations=[rule]).results[0])
    set_quota(client, {"user": login.user}, {CONSUME: rate})


def before_the_snapshot(cluster: TidemarkCluster) -> None:
    client, admin = cluster.client, Admin(cluster.client)
    client.create_topic("orders", 2, settings={"retention.ms": -1, "segment.bytes": 1024})
    client.create_topic("deleted")
    write_records(client, b"first")
    write_compacted(client)
    write_security(client, EARLY, "orders", 1_000_000)
    admin.configure(BROKER, EVERY_BROKER, {"log.retention.ms": -1})
    raft = cluster[1].data_dir / "__cluster_metadata" / "raft"
    before = set(raft.glob("snapshot-*.meta"))
    changes = iter(range(1, 1000))

    def has_snapshot() -> bool:
        admin.configure(BROKER, 1, {"fetch.max.bytes": (1 << 20) + next(changes)})
        return bool(set(raft.glob("snapshot-*.meta")) - before)

    wait_for(has_snapshot, "a snapshot")


def after_the_snapshot(cluster: TidemarkCluster) -> dict[str, Any]:
    client, admin = cluster.client, Admin(cluster.client)
    client.wait_leaders("orders")
    write_records(client, b"second")
    succeeded(client.try_delete_records(1, "orders", 1))
    succeeded(client.try_delete_topic("deleted"))
    admin.configure(BROKER, 1, {"fetch.max.bytes": 2 << 20})
    admin.configure(TOPIC, "orders", {"max.message.bytes": 4096})
    idempotent = client.new_producer_id()
    record = Record(b"once", timestamp=WRITTEN_MS)
    batch = build_batch([record], producer_id=idempotent, producer_epoch=0, sequence=0)
    client.produce_batch("orders", batch, partition=1)
    write_groups(client)
    write_security(client, LATE, "prices", 2_000_000)
    set_quota(client, {"client-id": DEFAULT}, {PRODUCE: 3_000_000})
    producers = write_transactions(client)
    metadata = client.metadata(None)
    return {
        "cluster_id": metadata.cluster_id,
        "topic_ids": {topic.name: str(topic.topic_id) for topic in metadata.topics},
        "idempotent_producer": idempotent,
        "transactional_producers": producers,
    }


def anonymous(file: tarfile.TarInfo) -> tarfile.TarInfo | None:
    file.uid = file.gid = file.mtime = 0
    file.uname = file.gname = ""
    return None if Path(file.name).name in REMADE else file


def main() -> None:
    often = {"metadata.log.max.entries.between.snapshots": 16}
    spec = ClusterSpec(1, settings=SETTINGS | TIDY | often, environment=clock_ahead())
    archive = ARCHIVES / f"{Commands().text('version').split()[1]}.tgz"
    with tempfile.TemporaryDirectory() as scratch, TidemarkCluster(Path(scratch), spec) as cluster:
        node = cluster[1]
        before_the_snapshot(cluster)
        assert cluster.stop() == {1: 0}
        node.settings |= dict.fromkeys(often)
        cluster.start()
        (node.directory / FACTS).write_text(json.dumps(after_the_snapshot(cluster)))
        assert cluster.stop() == {1: 0}
        ARCHIVES.mkdir(exist_ok=True)
        with tarfile.open(archive, "w:gz") as files:
            for path in (node.data_dir, node.directory / FACTS):
                files.add(path, path.name, filter=anonymous)
    print(f"Wrote {archive.name}: {archive.stat().st_size} bytes.")


if __name__ == "__main__":
    main()
