"""What a node tells systemd."""

import uuid

import pytest

from harness import wait_for
from harness.service_manager import NotifySocket
from harness.web import Web


@pytest.fixture
def manager():
    with NotifySocket(f"@tidemark-test-{uuid.uuid4()}") as listening:
        yield listening


def test_a_node_is_ready_only_once_it_serves_and_says_when_it_stops(new_cluster, manager):
    cluster = new_cluster(start=False)
    node = cluster[1]
    node.environment |= manager.environment
    cluster.launch(1)
    assert "waiting for a majority" in manager.next()["STATUS"]
    web = Web(node)
    assert web.get("/readyz").status == 503
    assert manager.is_silent()

    cluster.launch(2, 3)
    assert manager.next()["READY"] == "1"
    assert web.get("/readyz").text != "starting\n"
    wait_for(lambda: web.get("/readyz").status == 200, "/readyz to agree")
    assert node.terminate() == 0
    assert manager.next()["STOPPING"] == "1"
    assert manager.is_silent()


def test_a_node_that_stops_before_it_serves_never_says_that_it_is_ready(new_cluster, manager):
    cluster = new_cluster(start=False)
    cluster[1].environment |= manager.environment
    cluster.launch(1)
    assert list(manager.next()) == ["STATUS"]
    assert cluster[1].terminate() == 0
    assert manager.next()["STOPPING"] == "1"
    assert manager.is_silent()


@pytest.mark.parametrize(
    ("address", "cause"), [("/nowhere/notify", "No such file"), ("/" + "x" * 200, "shorter than")]
)
def test_a_socket_that_cannot_be_used_is_named_and_the_node_serves(new_cluster, address, cause):
    cluster = new_cluster(brokers=1, start=False)
    cluster[1].environment["NOTIFY_SOCKET"] = address
    cluster.start()
    cluster[1].wait_for_log(f"could not notify the service manager.*{cause}")
