"""Clusters as fixtures. A crash or a sanitizer report in any node fails the test that used it."""

import itertools
import re

import pytest

from harness import ClusterSpec, KafkaCluster, TidemarkCluster
from harness.acls import GUARDED, log_in_as_root, set_acls
from harness.admin import Admin
from harness.certificates import Authority
from harness.groups import QUICK_GROUPS, Group
from harness.scenes import STEADY, TIDY
from harness.transactions import QUICK_TRANSACTIONS
from harness.web import ANY_PORT

# Several data loops whatever the machine, so that every test crosses threads.
BASE_SETTINGS = {"num.network.threads": 3}

CLUSTERS = pytest.StashKey[list]()
topic_numbers = itertools.count()


def pytest_addoption(parser):
    parser.addoption(
        "--broker",
        choices=["tidemark", "kafka"],
        default="tidemark",
        help="with kafka, check the expectations of the tests marked kafka against Apache Kafka",
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("broker") == "kafka":
        items[:] = [item for item in items if item.get_closest_marker("kafka")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for cluster in item.stash.get(CLUSTERS, []):
            report.sections.append(("node logs", cluster.logs()))
    return report


def build_cluster(config, directory, settings, **spec):
    if config.getoption("broker") == "tidemark":
        settings = BASE_SETTINGS | ANY_PORT | settings
        return TidemarkCluster(directory, ClusterSpec(settings=settings, **spec))
    spec = ClusterSpec(settings=BASE_SETTINGS | settings, **spec)
    cluster = KafkaCluster(directory, spec)
    cluster.jvm_options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    for node in cluster.brokers:
        node.settings.setdefault("default.replication.factor", min(3, spec.brokers))
        node.settings.setdefault("transaction.abort.timed.out.transaction.cleanup.interval.ms", 100)
    return cluster


def finish(cluster):
    """Stops tidemark gently, so that every test checks a clean stop, and ASan looks for leaks."""
    try:
        statuses = cluster.stop() if isinstance(cluster, TidemarkCluster) else {}
    finally:
        cluster.close()
    problems = [f"node {i} stopped with status {s}" for i, s in statuses.items() if s != 0]
    problems += cluster.problems()
    assert not problems, "\n".join([*problems, cluster.logs()])


@pytest.fixture
def new_cluster(request, tmp_path):
    """Makes a cluster for this test alone. Takes ClusterSpec's fields, and `start=False`."""
    clusters = request.node.stash.setdefault(CLUSTERS, [])

    def make(settings=None, start=True, **spec):
        directory = tmp_path / f"cluster{len(clusters)}"
        cluster = build_cluster(request.config, directory, settings or {}, **spec)
        clusters.append(cluster)
        request.addfinalizer(lambda: finish(cluster))
        if start:
            cluster.start()
        return cluster

    return make


@pytest.fixture
def new_trio(new_cluster):
    """Makes brokers 1 to 3, which a test may freeze or kill, and a controller of their own, 101.
    Topic "t" is on all three, is led by 1, and has min.insync.replicas=2 unless told otherwise."""

    def make(topic_settings=None, settings=None, before_start=lambda cluster: None):
        cluster = new_cluster(STEADY | (settings or {}), controllers=1, start=False)
        before_start(cluster)
        cluster.start()
        topic_settings = {"min.insync.replicas": 2} | (topic_settings or {})
        cluster.client.create_topic("t", assignment=[[1, 2, 3]], settings=topic_settings)
        return cluster

    return make


@pytest.fixture(scope="session")
def session_cluster(request, tmp_path_factory):
    cluster = build_cluster(
        request.config,
        tmp_path_factory.mktemp("shared"),
        STEADY | QUICK_GROUPS | QUICK_TRANSACTIONS,
    )
    with cluster:
        yield cluster
        finish(cluster)


@pytest.fixture
def shared(request, session_cluster):
    """Three nodes that many tests use in turn: make your own topics, and stop no node."""
    request.node.stash.setdefault(CLUSTERS, []).append(session_cluster)
    yield session_cluster
    assert not session_cluster.problems()


@pytest.fixture(scope="session")
def tidy_session_cluster(request, tmp_path_factory):
    with build_cluster(request.config, tmp_path_factory.mktemp("tidy"), STEADY | TIDY) as cluster:
        yield cluster
        finish(cluster)


@pytest.fixture
def tidy(request, tidy_session_cluster):
    """As `shared`, but retention and compaction act at once."""
    request.node.stash.setdefault(CLUSTERS, []).append(tidy_session_cluster)
    yield tidy_session_cluster
    assert not tidy_session_cluster.problems()


@pytest.fixture(scope="session")
def guarded_session_cluster(request, tmp_path_factory):
    settings = QUICK_GROUPS | QUICK_TRANSACTIONS | GUARDED
    settings |= {
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
    }
    cluster = build_cluster(request.config, tmp_path_factory.mktemp("guarded"), settings, brokers=1)
    log_in_as_root(cluster)
    with cluster:
        yield cluster
        finish(cluster)


@pytest.fixture
def guarded(request, guarded_session_cluster):
    """One shared node with logins and the authorizer, and no ACLs. Its client is a super user."""
    request.node.stash.setdefault(CLUSTERS, []).append(guarded_session_cluster)
    set_acls(guarded_session_cluster.client)
    yield guarded_session_cluster
    assert not guarded_session_cluster.problems()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """Issues certificates. Give each a name that no other test uses."""
    return Authority(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def client(shared):
    return shared.client


@pytest.fixture
def admin(client):
    return Admin(client)


@pytest.fixture
def name(request):
    """A topic name that no other test on the shared cluster has."""
    return f"{re.sub('[^a-z0-9]+', '-', request.node.name.lower())[5:60]}-n{next(topic_numbers)}"


@pytest.fixture
def topic(client, name):
    """One partition on the shared cluster, on brokers 1, 2 and 3 and led by 1."""
    return client.create_topic(name, assignment=[[1, 2, 3]])


@pytest.fixture
def group(client, name):
    """A group of its own on the shared cluster."""
    return Group(client, name)
