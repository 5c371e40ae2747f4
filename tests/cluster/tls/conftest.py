import pytest

from harness import ClusterSpec, TidemarkCluster
from harness.certificates import Authority, secure
from harness.scenes import STEADY
from harness.transactions import QUICK_TRANSACTIONS

HTTPS = {"http.listener": "https://127.0.0.1:0", "http.login.required": False}


@pytest.fixture(scope="session")
def issuer(authority):
    """An intermediate, so that every handshake needs the chain."""
    return Authority(authority.directory / "tls", "issuer", parent=authority)


@pytest.fixture(scope="session")
def node_key(issuer):
    return issuer.issue("node")


@pytest.fixture(scope="session")
def alice(issuer):
    return issuer.issue("alice", hosts=())


@pytest.fixture(scope="session")
def stranger(authority):
    """An authority that nobody here trusts."""
    return Authority(authority.directory / "strange", "stranger")


@pytest.fixture(scope="session")
def secured(tmp_path_factory, node_key):
    """Three shared nodes, all of whose listeners require a certificate."""
    settings = STEADY | QUICK_TRANSACTIONS | HTTPS
    settings |= {"ssl.client.auth": "required", "num.network.threads": 2}
    cluster = TidemarkCluster(tmp_path_factory.mktemp("secured"), ClusterSpec(settings=settings))
    secure(cluster, node_key)
    with cluster:
        yield cluster
        assert set(cluster.stop().values()) == {0}, cluster.logs()
    assert not cluster.problems()


@pytest.fixture
def new_secured(new_cluster, node_key):
    """A cluster of this test's own, of one node unless told otherwise."""

    def make(settings=None, credential=node_key, brokers=1, start=True):
        cluster = new_cluster(brokers=brokers, start=False)
        secure(cluster, credential)
        for node in cluster.nodes.values():
            node.settings |= settings or {}
        if start:
            cluster.start()
        return cluster

    return make
