"""Only nodes may do what nodes do. An ordinary user tries each, beside a node that succeeds."""

import re
import struct
from base64 import urlsafe_b64decode
from dataclasses import replace

import pytest

from harness import wait_for
from harness.certificates import secure, write_properties
from harness.client import LATEST, fetched_values
from harness.commands import Commands
from harness.logins import (
    ACLS,
    ADMIN,
    MECHANISMS,
    NODE,
    PLAIN,
    SHA_256,
    SHA_512,
    Login,
    RefusedError,
    admits,
    alter_users,
    store_user,
)
from harness.protocol import Connection, Error, frame
from harness.scenes import produce_once
from harness.transactions import new_producer, wait_committed

OPEN_ACLS = ACLS | {"allow.everyone.if.no.acl.found": True}
PEER_KEYS = [*range(1000, 1008), *range(1020, 1029), 1060, 1090]
REFUSED = "spoke as a node and is not one.*"


def peer(key, body=b""):
    return frame(struct.pack(">hh", key, 0) + body + b"\0")


def errand(cluster):
    """About a partition that does not exist, to which a node gets an answer."""
    cluster_id = urlsafe_b64decode(cluster.client.metadata([]).cluster_id + "==")
    body = struct.pack(">q16sb", 7, cluster_id, 0) + b"\x02x" + struct.pack(">iqh", 0, 1, 0)
    return peer(1090, body + b"\x01" + bytes(16 + 4 + 4 + 8))


BROKER_HELLO = peer(1020, struct.pack(">i16s?", 77, b"a process of ours", True))


def is_answered(node, port, login, message, tls=None):
    with Connection(node.host, port, tls=tls) as connection:
        if login:
            login(connection)
        connection.socket.sendall(message)
        return not connection.closes_without_answer()


def abort_error(client, topic):
    marker = {"producer_id": 5, "producer_epoch": 0, "transaction_result": True}
    marker |= {"coordinator_epoch": 0, "topics": [{"name": topic, "partition_indexes": [0]}]}
    answer = client.call(1, "WriteTxnMarkers", 1, markers=[marker])
    return answer.markers[0].topics[0].partitions[0].error_code


def own_api_error(client, key, body):
    with client.connect(1) as connection:
        connection.socket.sendall(frame(struct.pack(">hhihx", key, 0, 1, -1) + body + b"\0"))
        return struct.unpack_from(">h", connection.receive_frame(), 5)[0]


def remove_voter_error(client):
    return own_api_error(client, 1120, struct.pack(">i?i", 99, True, 5000))


def import_error(client):
    return own_api_error(client, 1140, b"\x02x" + struct.pack(">iqqi", 0, 0, 0, 5000) + b"\x01")


@pytest.mark.parametrize("acls", [{}, OPEN_ACLS], ids=["no ACLs", "ACLs that allow all"])
def test_no_user_can_speak_as_a_node(new_secured, alice, acls):
    cluster = new_secured(acls, brokers=1)
    node = cluster[1]
    for port, message in (node.port, errand(cluster)), (node.controller_port, BROKER_HELLO):
        answered = [is_answered(node, port, one, message) for one in (NODE, ADMIN, alice, None)]
        assert answered == [True, True, False, False]
    node.wait_for_log(f'{REFUSED}User:alice"? listener="?PLAINTEXT')
    node.wait_for_log(f'{REFUSED}User:alice"? listener="?CONTROLLER')
    for key in PEER_KEYS:
        for port in node.port, node.controller_port:
            assert not is_answered(node, port, alice, peer(key, bytes(40)))
    # None got as far as what reads a node's messages, which has complaints of its own.
    expected = "is not one|is not served|before logging in|did not log in"
    assert all(re.search(expected, line) for line in node.log().splitlines() if " WARN " in line)

    client = cluster.client.logged_in(alice)
    for user in NODE, ADMIN:
        theft = replace(user, password="mine now", mechanism=SHA_256)
        denied = {user.user: Error.CLUSTER_AUTHORIZATION_FAILED}
        assert alter_users(client, upsertions=[theft.upsertion()]) == denied
        assert alter_users(client, deletions=[theft.deletion()]) == denied


def test_without_acls_markers_voters_and_imports_are_for_super_users(secured, alice, name):
    topic = secured.client.create_topic(name, assignment=[[1]])
    user = secured.client.logged_in(alice)
    assert abort_error(user, topic) == Error.CLUSTER_AUTHORIZATION_FAILED
    assert abort_error(secured.client, topic) == Error.INVALID_REQUEST
    assert remove_voter_error(user) == Error.CLUSTER_AUTHORIZATION_FAILED
    assert remove_voter_error(secured.client) != Error.CLUSTER_AUTHORIZATION_FAILED
    assert import_error(user) == Error.CLUSTER_AUTHORIZATION_FAILED
    assert import_error(secured.client) == Error.UNKNOWN_TOPIC_OR_PARTITION
    with user.connect() as connection:  # The brokers' form of AddPartitionsToTxn is not served.
        connection.send("AddPartitionsToTxn", 4, transactions=[])
        assert connection.closes_without_answer()


def test_a_replica_id_shows_nothing_above_the_high_watermark(new_secured, alice):
    cluster = new_secured(brokers=2, controllers=1)
    cluster.client.create_topic("t", assignment=[[1, 2]])
    cluster.client.produce("t", [b"committed"])
    cluster[2].freeze()
    assert produce_once(cluster, 1, "t", b"not yet", acks=1) == (Error.NONE, 1)
    client = cluster.client.logged_in(alice)
    for replica_id in 2, -2:
        assert fetched_values(client.try_fetch(1, "t", 0, replica_id=replica_id)) == [b"committed"]
        assert not client.try_fetch(1, "t", 2, replica_id=replica_id).records
        wanted = [{"name": "t", "partitions": [{"partition_index": 0, "timestamp": LATEST}]}]
        answer = client.call(1, "ListOffsets", 7, replica_id=replica_id, topics=wanted)
        assert answer.topics[0].partitions[0].offset == 1
    cluster[2].thaw()
    wait_for(lambda: client.offset("t") == 2, "the real follower to move the HW")


def test_an_open_listener_beside_secured_ones_has_no_nodes(new_secured):
    cluster = new_secured(brokers=1, start=False)
    node = cluster[1]
    node.settings["listeners"] += ",OPEN://127.0.0.1:0,SPARE://127.0.0.1:0"
    node.settings["listener.security.protocol.map"] += ",OPEN:PLAINTEXT,SPARE:PLAINTEXT"
    node.settings["controller.listener.names"] += ",SPARE"
    cluster.start()
    topic = cluster.client.create_topic("t")
    ports = {n: int(node.wait_for_log(rf"{n}://127.0.0.1:(\d+)")[1]) for n in ("OPEN", "SPARE")}
    assert not is_answered(node, ports["OPEN"], None, errand(cluster))
    assert not is_answered(node, ports["SPARE"], None, BROKER_HELLO)
    node.port, usual = ports["OPEN"], node.port
    anonymous = cluster.client.logged_in(None)
    assert anonymous.produce(topic, [b"served"]) == 0
    assert abort_error(anonymous, topic) == Error.CLUSTER_AUTHORIZATION_FAILED
    assert remove_voter_error(anonymous) == Error.CLUSTER_AUTHORIZATION_FAILED
    theft = Login(ADMIN.user, "mine now").upsertion()
    assert alter_users(anonymous, upsertions=[theft]) == {"admin": 31}
    node.port = usual
    assert "can act as a node" not in node.log()


def test_open_listeners_for_nodes_are_warned_of(new_secured):
    protocols = {"listener.security.protocol.map": "PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT"}
    node = new_secured(protocols, brokers=1)[1]
    node.wait_for_log('WARN .*anyone who reaches it can act as a node listener="?CONTROLLER')
    assert "beyond loopback" not in node.log()


@pytest.mark.threads
@pytest.mark.parametrize("mechanism", MECHANISMS[:2])
def test_nodes_log_in_for_all_their_traffic(new_secured, mechanism):
    """Each node has a name of its own. The other tests' nodes share one, with SCRAM-SHA-512."""
    nodes = {i: Login(f"node{i}", f"secret-{i}", mechanism) for i in (1, 2, 101)}
    cluster = new_secured(
        {
            "sasl.mechanism.inter.broker.protocol": mechanism,
            "sasl.mechanism.controller.protocol": mechanism,
            "super.users": ";".join(f"User:{one.user}" for one in (ADMIN, *nodes.values())),
        },
        node_settings={
            i: {"sasl.jaas.config": own.jaas(ADMIN, *nodes.values())} for i, own in nodes.items()
        },
        brokers=2,
        controllers=1,
    )
    bob = store_user(cluster.client, Login("bob", "secret-of-bob"))
    client = cluster.client.logged_in(bob)
    client.create_topic("t", assignment=[[1, 2], [2, 1]])
    producer = new_producer(client, "both")
    for partition in 0, 1:
        producer.send("t", b"v", partition)
    assert producer.end(commit=True) == Error.NONE
    for partition in 0, 1:
        wait_committed(client, "t", [b"v"], partition)
    assert "refused a login" not in cluster.logs(10_000)


def test_a_node_with_the_wrong_password_or_name_stays_out(new_secured, alice):
    impostors = {2: replace(NODE, password="secret-but-wrong"), 3: alice}
    cluster = new_secured(
        node_settings={i: {"sasl.jaas.config": login.jaas()} for i, login in impostors.items()},
        controllers=1,
        start=False,
    )
    cluster.launch()
    cluster[2].wait_for_log("could not log in to a node .*the password is wrong")
    cluster[101].wait_for_log(f"{REFUSED}User:alice.*add its principal to super.users")
    cluster[1].wait_for_log("ready")
    wait_for(lambda: cluster.client.metadata([], 1).brokers, "broker 1 to be listed")
    assert [broker.node_id for broker in cluster.client.metadata([], 1).brokers] == [1]


def test_a_nodes_name_is_its_own_under_every_mechanism(new_secured):
    """The broker has not been told the controller's name, so it lets a user store that name."""
    own = Login("controller", "secret-of-the-controller", SHA_512)
    settings = {"sasl.jaas.config": own.jaas(NODE), "super.users": "User:node"}
    cluster = new_secured(node_settings={101: settings}, brokers=1, controllers=1)
    thief = store_user(cluster.client, replace(own, password="mine now", mechanism=SHA_256))
    controller = cluster[101]
    for mechanism in PLAIN, SHA_256:
        with pytest.raises(RefusedError):
            is_answered(controller, controller.controller_port, thief.by(mechanism), BROKER_HELLO)
        assert admits(cluster.client, NODE.by(mechanism))


def test_an_empty_subject_cannot_tell_nodes_from_clients(tmp_path, authority):
    def check(more):
        settings = authority.issue("nameless", subject="/").settings() | more
        settings |= {"listeners": "SSL://127.0.0.1:0"}
        return Commands().run(
            "serve", write_properties(tmp_path / "node.properties", settings), "--check"
        )

    refused = check({"ssl.client.auth": "required"})
    assert refused.returncode == 2 and b"gives an empty name" in refused.stderr
    assert check({}).returncode == 0


def test_with_certificates_a_node_has_our_subject_or_is_a_super_user(new_cluster, authority):
    ours, listed, other = (authority.issue(f"trust-{name}") for name in ("ours", "listed", "other"))
    settings = {"ssl.client.auth": "requested", "super.users": "User:CN=trust-listed"}
    cluster = new_cluster(settings, brokers=1, start=False)
    secure(cluster, ours)
    cluster.start()
    node = cluster[1]
    for port, message in (node.port, errand(cluster)), (node.controller_port, BROKER_HELLO):
        shown = ours, listed, other, authority.anonymous
        answered = [is_answered(node, port, None, message, one.context()) for one in shown]
        assert answered == [True, True, False, False]
    node.wait_for_log(f"{REFUSED}User:CN=trust-other")


def test_the_nodes_password_changes_as_the_manual_says(new_secured):
    cluster = new_secured(brokers=2, controllers=1)
    cluster.client.create_topic("t", assignment=[[1, 2]])
    new = Login("node2", "secret-that-is-new")
    both = "User:admin;User:node;User:node2"
    steps = [(NODE.jaas(ADMIN, NODE, new), both), (new.jaas(ADMIN, NODE, new), both)]
    for jaas, super_users in [*steps, (new.jaas(ADMIN), "User:admin")]:
        for i in 101, 1, 2:
            cluster.stop(i)
            cluster[i].settings |= {"sasl.jaas.config": jaas, "super.users": super_users}
            cluster.start(i)
            cluster.client.wait_isr("t", [1, 2])
    assert "refused a login" not in cluster.logs(10_000)
    assert not admits(cluster.client, NODE)
