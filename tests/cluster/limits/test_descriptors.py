"""Running out of file descriptors loses nothing, and passes by itself."""

from contextlib import ExitStack, suppress
from pathlib import Path

from harness import wait_for, wait_until_equal
from harness.admin import TOPIC, Admin
from harness.batches import build_batch
from harness.client import produce_answer, produce_fields
from harness.crowd import GREETING, Crowd, gets_answer, no_descriptors, wait_limit_hit
from harness.protocol import Error
from harness.scenes import STEADY, numbered, wait_replicated
from harness.web import Web

SEGMENT = bytes(600_000)  # Each needs new files.
HUNGRY = STEADY | {"log.segment.bytes": 1 << 20}
SNAPSHOT_ENTRIES = "metadata.log.max.entries.between.snapshots"


def wait_every_thread_sleeps(node):
    """One that spins is never seen asleep, however loaded the machine is."""
    awake = set(Path(f"/proc/{node.pid}/task").glob("*/stat"))

    def still_awake():
        for thread in list(awake):
            with suppress(FileNotFoundError, ProcessLookupError):
                if thread.read_text().rpartition(")")[2].split()[0] != "S":
                    continue
            awake.remove(thread)
        return awake

    wait_until_equal(still_awake, set(), "the threads that have not slept")


def write(connection, value, topic="t", partition=0):
    fields = produce_fields(topic, build_batch([value]), partition, timeout_ms=1000)
    return produce_answer(connection.call("Produce", 11, **fields)).error_code


def creation(topic, partitions=1):
    wanted = {"name": topic, "num_partitions": partitions, "replication_factor": -1}
    return {"topics": [wanted], "timeout_ms": 30_000}


def create(connection, topic, partitions):
    return connection.call("CreateTopics", 7, **creation(topic, partitions)).topics[0]


def test_a_crowd_on_every_listener_leaves_the_logs_and_the_quorum_their_descriptors(new_cluster):
    settings = HUNGRY | {SNAPSHOT_ENTRIES: 2}
    cluster = new_cluster(settings, brokers=1, prefixes={1: ["prlimit", "--nofile=400"]})
    node, client = cluster[1], cluster.client
    with client.connect() as early, ExitStack() as stack:
        early.call("ApiVersions", 0)
        for port in (node.port, node.controller_port):
            crowd = stack.enter_context(Crowd(node, port=port))
            for _ in range(500):
                crowd.join()
        latecomers = stack.enter_context(Crowd(node))
        wait_for(lambda: not latecomers.is_served(), "a refusal")
        wait_limit_hit(node, "RLIMIT_NOFILE")
        for i in range(3):  # Together they have more files than may be open.
            assert create(early, f"t{i}", 40).error_code == Error.NONE
            for _ in range(3):
                wait_until_equal(lambda i=i: write(early, SEGMENT, f"t{i}", 39), 0, "the answer")
    wait_for(lambda: client.metadata([]), "room for new clients")
    assert [client.values(f"t{i}", 39) for i in range(3)] == [[SEGMENT] * 3] * 3
    assert "ERROR" not in node.log()


def test_a_node_with_no_descriptor_refuses_what_it_cannot_store_and_recovers(new_cluster):
    checkpoints = {"replica.high.watermark.checkpoint.interval.ms": 20}
    cluster = new_cluster(HUNGRY | checkpoints, brokers=1)
    node, client, web = cluster[1], cluster.client, Web(cluster[1])
    client.create_topic("t")
    client.produce("t", [SEGMENT])
    with client.connect() as early, Crowd(node) as crowd:
        early.call("ApiVersions", 0)
        with no_descriptors(node):
            assert write(early, b"fits") == Error.NONE
            assert write(early, SEGMENT) == Error.KAFKA_STORAGE_ERROR
            late, scraper = crowd.join(GREETING), web.connect()
            scraper.request("GET", "/healthz")
            node.wait_for_log("could not accept a connection")
            node.wait_for_log("out of file descriptors")
            wait_every_thread_sleeps(node)
            early.send("CreateTopics", 7, **creation("u"))
            assert not early.has_answer(within_s=0.1)
        assert early.receive().topics[0].error_code == Error.NONE
        assert gets_answer(late)
        assert scraper.getresponse().status == 200
        scraper.close()
    assert client.produce("u", [b"x"]) == 0
    client.produce("t", [SEGMENT])
    assert client.values("t") == [SEGMENT, b"fits", SEGMENT]
    cluster.kill()
    cluster.start()
    assert client.values("t") == [SEGMENT, b"fits", SEGMENT]


def test_a_voter_with_no_descriptor_sits_out_an_election_and_then_catches_up(new_cluster):
    cluster = new_cluster(HUNGRY | {SNAPSHOT_ENTRIES: 30})  # None is due until it starves.
    client = cluster.client
    client.create_topic("t", assignment=[[1, 2, 3]])
    client.produce("t", numbered(0, 5))
    starved = cluster.raft_leader()
    with no_descriptors(starved):
        other = next(node for node in cluster.brokers if node is not starved)
        wait_for(lambda: cluster.raft_leader() is not starved, "another controller")
        with client.connect(other.id) as connection:
            assert create(connection, "new", 3).error_code == Error.NONE
        for i in range(30):
            Admin(client, other.id).configure(TOPIC, "t", {"retention.ms": 10**9 + i})
    for partition in range(3):
        client.produce("new", [b"x"], partition)
    wait_replicated(cluster, "new")
    cluster.kill(other.id)  # The quorum now needs the one that was starved.
    client.create_topic("last", assignment=[[starved.id]])
    assert client.values("t") == numbered(0, 5)
