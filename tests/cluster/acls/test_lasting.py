"""ACLs through a change of controller, a snapshot and restarts."""

import pytest

from harness import wait_for, wait_until_equal
from harness.acls import ALICE, GROUP, GUARDED, TOPIC, Acl, log_in_as_root, set_acls, wait_acls
from harness.groups import QUICK_GROUPS, Group
from harness.protocol import Error

pytestmark = pytest.mark.threads

SETTINGS = {"metadata.log.max.entries.between.snapshots": 10, "num.network.threads": 3}


@pytest.fixture
def start(new_cluster):
    def start(settings, **spec):
        cluster = new_cluster(GUARDED | QUICK_GROUPS | SETTINGS | settings, start=False, **spec)
        log_in_as_root(cluster)
        cluster.start()
        return cluster

    return start


def test_a_node_that_returns_serves_nobody_before_it_has_the_acls(start):
    """With this setting, an ACL that is not loaded yet would leave the topic open."""
    cluster = start({"allow.everyone.if.no.acl.found": True})
    root, alice = cluster.client, cluster.client.logged_in(ALICE)
    root.create_topic("secret")
    acls = {Acl("Read", TOPIC, "public")}
    set_acls(root, *acls, Acl("All", TOPIC, "secret"))

    def assert_first_answer_is_a_denial(broker):
        answer = wait_for(lambda: alice.metadata(["secret"], broker).topics, "a first answer")
        assert answer[0].error_code == Error.TOPIC_AUTHORIZATION_FAILED
        wait_acls(root, broker, acls)

    old_controller = cluster.raft_leader()
    cluster.kill(old_controller.id)
    for number in range(25):
        acls.add(Acl("Read", TOPIC, "secret", f"User:reader-{number}"))
        set_acls(root, *acls)
    wait_for(lambda: list(cluster.raft_leader().data_dir.rglob("snapshot*")), "a snapshot")
    cluster.launch(old_controller.id)
    assert_first_answer_is_a_denial(old_controller.id)

    cluster.kill()
    cluster.launch()
    for node in cluster.brokers:
        assert_first_answer_is_a_denial(node.id)


def test_a_new_coordinator_knows_whose_acls_limit_a_member(start):
    cluster = start({}, brokers=1)
    root, group = cluster.client, Group(cluster.client.logged_in(ALICE), "g")
    mine = root.metadata([root.create_topic("t-mine")]).topics[0].topic_id
    root.create_topic("t-theirs")
    set_acls(root, Acl("Read", GROUP, "g"), Acl("Read", TOPIC, "t-mine"))
    joined = wait_for(lambda: (b := group.beat("m", 0, regex="t-.*")).assignment and b, "a share")
    assert joined.assignment == {mine: [0]}

    cluster.stop()
    cluster.start()
    after = group.beat("m", joined.epoch, owned=joined.assignment)
    assert (after.error_code, after.epoch, after.assignment) == (Error.NONE, joined.epoch, None)
    set_acls(root, Acl("Read", GROUP, "g"))
    wait_until_equal(lambda: group.beat("m", joined.epoch).assignment, {}, "the share")
