"""The HTTP listener: health, JSON, and what it refuses."""

import json
import select
import socket
import subprocess
from contextlib import ExitStack, closing
from urllib.parse import quote, urlsplit

import pytest

from harness import wait_for, wait_until_equal
from harness.groups import Group
from harness.paths import tidemark_binary
from harness.scenes import numbered, wait_positions, wait_successor
from harness.waiting import TIMEOUT_S
from harness.web import Web

CONNECTIONS_MAX = 64


@pytest.fixture
def web(shared):
    return Web(shared[1])


@pytest.mark.threads
def test_every_node_describes_a_topic_as_the_command_does(shared, topic):
    shared.client.produce(topic, numbered(0, 7))
    wait_positions(shared, topic, {1: 7, 2: 7, 3: 7}, 7)
    expected = json.loads(shared.cli("topic", "describe", topic, "--json").stdout)
    for node in shared.brokers:
        assert Web(node).api(f"topics/{topic}") == expected


def test_every_listed_route_answers(web, topic, group):
    assert group.commit(topic, {0: 0}) == [0]
    routes = web.api("")["routes"]
    assert len(routes) >= 8
    for route in routes:
        path = route.replace("groups/NAME", f"groups/{group.id}")
        reply = web.get(path.replace("NAME", topic).replace("NUMBER", "0"))
        assert (route, reply.status) == (route, 200)
        assert reply.headers["Content-Type"] == "application/json"
        assert json.loads(reply.text)


def test_the_summary_counts_a_topics_traffic(shared, web, topic):
    shared.client.produce(topic, numbered(0, 5))

    def row():
        cluster = web.api("cluster")
        found = next(t for t in cluster["topics"] if t["name"] == topic)
        states = [broker["state"] for broker in cluster["brokers"]]
        return found["records_in"], found["replication_factor"], found["offline"], states

    wait_until_equal(row, (5, 3, 0, ["up"] * 3), "the topic's row")


@pytest.mark.parametrize("group_id", ["a/b", "..", 'q"\\\n<b>', "ünï?#%"])
def test_any_group_name_can_be_asked_for(client, web, topic, group_id):
    group_id += "" if group_id == ".." else topic
    client.produce(topic, numbered(0, 5))
    assert Group(client, group_id).commit(topic, {0: 2}) == [0]
    found = web.api(f"groups?id={quote(group_id, safe='')}")
    assert (found["name"], found["lag"]) == (group_id, 3)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/v1/topics/no-such-topic", 404, "no-such-topic"),
        ("/api/v1/topics/{topic}/partitions/1", 404, "partition"),
        ("/api/v1/topics/{topic}/partitions/x", 400, "not a partition's number"),
        ("/api/v1/groups/no-such-group", 404, "no-such-group"),
        ("/api/v1/nothing", 404, "/api/v1 lists them"),
        ("/api/v1/topics/a%00b", 404, "no such page"),
        ("/../server.properties", 404, "no such page"),
    ],
)
def test_a_bad_path_is_told_the_cause(web, topic, path, status, cause):
    reply = web.get(path.format(topic=topic))
    assert reply.status == status
    assert cause in json.loads(reply.text)["error"]


def test_asking_creates_no_topic(client, web, name):
    assert web.get(f"/api/v1/topics/{name}").status == 404
    assert name not in [topic.name for topic in client.metadata(None).topics]


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
def test_it_is_read_only(web, topic, method):
    assert web.get(f"/api/v1/topics/{topic}", method).status == 405
    assert web.api(f"topics/{topic}")["name"] == topic


def test_a_loopback_listener_answers_only_to_loopback_names(web):
    assert web.get("/healthz", headers={"Host": "rebound.example"}).status == 403
    assert web.get("/healthz", headers={"Host": "localhost:1"}).status == 200


@pytest.mark.threads
@pytest.mark.parametrize(
    "sent", [b"", b"GET /hea", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"]
)
def test_idlers_make_way_for_a_health_check(web, sent):
    address = urlsplit(web.url)
    with ExitStack() as held:
        idlers = []
        for _ in range(3 * CONNECTIONS_MAX):
            idler = socket.create_connection((address.hostname, address.port), TIMEOUT_S)
            idlers.append(held.enter_context(idler))
            idler.sendall(sent)
        assert web.get("/healthz").text == "ok\n"

        def count_open():
            hung_up = select.poll()
            for idler in idlers:
                hung_up.register(idler, select.POLLRDHUP)
            return len(idlers) - len(hung_up.poll(0))

        wait_for(lambda: 0 < count_open() < CONNECTIONS_MAX, "the limit to hold")


def test_a_connection_in_use_outlasts_those_that_idle(web):
    with ExitStack() as held:
        scraper = held.enter_context(closing(web.connect()))
        for _ in range(2 * CONNECTIONS_MAX):
            for connection in scraper, held.enter_context(closing(web.connect())):
                connection.request("GET", "/healthz")
                assert connection.getresponse().read() == b"ok\n"


def test_a_node_is_healthy_from_its_start_but_ready_only_in_a_cluster(new_cluster):
    cluster = new_cluster(start=False)
    cluster.launch(1)
    web = Web(cluster[1])
    assert web.get("/healthz").text == "ok\n"
    assert (web.get("/readyz").status, web.get("/readyz").text) == (503, "starting\n")
    assert web.get("/api/v1/cluster").status == 503
    assert web.metric("partitions") == 0

    cluster.start(2, 3)
    wait_for(lambda: web.get("/readyz").status == 200, "node 1 to be ready")


@pytest.mark.threads
def test_a_dedicated_controller_answers_too_and_its_timeline_says_why(new_trio):
    cluster = new_trio()
    web = Web(cluster[101])
    assert web.get("/readyz").status == 200
    cluster.kill(1)
    successor = wait_successor(cluster, "t", 1)

    def changes():
        events = web.api("topics/t/partitions/0")["events"]
        assert all(event["why"] for event in events)
        return {(event["kind"], event["broker"]) for event in events}

    expected = {("leader-lost", 1), ("isr-left", 1), ("elected", successor)}
    wait_until_equal(changes, expected, "the partition's events")


def test_a_taken_port_stops_the_node_with_the_setting_to_change(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        settings = [f"http.listener={address}", "listeners=PLAINTEXT://127.0.0.1:0"]
        command = [tidemark_binary(), "serve", *(f"--override={s}" for s in settings)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "http.listener" in done.stderr
    assert address in done.stderr
