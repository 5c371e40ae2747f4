import pytest

from harness import ClusterSpec, TidemarkCluster
from harness.groups import QUICK_GROUPS
from harness.logins import Login, require_logins
from harness.scenes import STEADY
from harness.transactions import QUICK_TRANSACTIONS
from harness.web import ANY_PORT

QUICK = STEADY | QUICK_GROUPS | QUICK_TRANSACTIONS | {"logger.level": "debug"}


@pytest.fixture(scope="session")
def alice():
    """An ordinary user, whom the nodes' files name."""
    return Login("alice", "secret-of-alice")


@pytest.fixture(scope="session")
def session_secured(tmp_path_factory, alice):
    spec = ClusterSpec(settings=QUICK | ANY_PORT | {"num.network.threads": 3})
    cluster = TidemarkCluster(tmp_path_factory.mktemp("secured"), spec)
    require_logins(cluster, alice)
    with cluster:
        yield cluster
        assert set(cluster.stop().values()) == {0}, cluster.logs()
    assert not cluster.problems()


@pytest.fixture
def secured(session_secured):
    """Three nodes on SASL_PLAINTEXT with no ACLs, which many tests use in turn."""
    yield session_secured
    assert not session_secured.problems(), session_secured.logs()


@pytest.fixture
def new_secured(new_cluster, alice):
    def make(settings=None, start=True, **spec):
        cluster = new_cluster(QUICK | (settings or {}), start=False, **spec)
        require_logins(cluster, alice)
        if start:
            cluster.start()
        return cluster

    return make
