"""The login of one connection, message by message."""

import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from harness import wait_for
from harness.batches import build_batch
from harness.client import produce_answer, produce_fields
from harness.logins import (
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
    attributes,
    store_user,
)
from harness.protocol import Error, frame
from harness.web import Web

METADATA = {"topics": [], "allow_auto_topic_creation": False}


def stranger(cluster, broker=1):
    return cluster.client.logged_in(None).connect(broker)


def refusal(cluster, login):
    with stranger(cluster) as connection:
        with pytest.raises(RefusedError) as refused:
            login(connection)
        assert connection.closes_without_answer()
    return refused.value.args[0]


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_each_version_logs_in(secured, alice, mechanism):
    for version in range(3):
        with stranger(secured) as connection:
            assert connection.call("ApiVersions", 0).error_code == Error.NONE
            alice.by(mechanism)(connection, version)
            assert len(connection.call("Metadata", 12, **METADATA).brokers) == 3


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_bare_tokens_follow_the_oldest_handshake(secured, alice, mechanism):
    def log_in(connection, login):
        def exchange(token):
            connection.socket.sendall(frame(token))
            return connection.receive_frame()

        offered = connection.call("SaslHandshake", 0, mechanism=mechanism).mechanisms
        assert offered == list(MECHANISMS)
        login.by(mechanism).converse(exchange)

    with stranger(secured) as connection:
        log_in(connection, alice)
        assert len(connection.call("Metadata", 12, **METADATA).brokers) == 3
    with stranger(secured) as connection, pytest.raises(ConnectionResetError):
        log_in(connection, replace(alice, password="wrong"))


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_an_unknown_user_looks_like_a_wrong_password(secured, alice, name, mechanism):
    store_user(secured.client, Login(name, "right", SHA_512 if mechanism == SHA_512 else SHA_256))
    users = alice.user, name, "nobody"
    answers = [refusal(secured, Login(user, "wrong", mechanism)) for user in users]
    assert {answer.error_code for answer in answers} == {Error.SASL_AUTHENTICATION_FAILED}
    assert len({answer.error_message for answer in answers}) == 1


def test_an_unknown_user_has_a_salt_of_its_own_on_every_node(secured, name):
    store_user(secured.client, Login(name, "makes the secret"))

    def offer(user, broker, mechanism=SHA_256):
        with stranger(secured, broker) as connection:
            connection.call("SaslHandshake", 1, mechanism=mechanism)
            token = Login(user, "", mechanism).first_token()
            offered = attributes(
                connection.call("SaslAuthenticate", 2, auth_bytes=token).auth_bytes
            )
            return offered["s"], offered["i"]

    (only,) = {offer("nobody", broker) for broker in (1, 1, 2, 3)}
    assert only[1] == "4096"
    assert len({only, offer("nobody2", 1), offer("nobody", 1, SHA_512)}) == 3


def test_nothing_else_is_served_before_the_login(secured, alice):
    with stranger(secured) as connection:
        connection.send("Metadata", 12, **METADATA)
        assert connection.closes_without_answer()
    with stranger(secured) as connection:
        connection.send("SaslAuthenticate", 2, auth_bytes=alice.by(PLAIN).first_token())
        assert connection.closes_without_answer()
    with stranger(secured) as connection:
        connection.call("SaslHandshake", 1, mechanism=SHA_256)
        connection.call("SaslAuthenticate", 2, auth_bytes=alice.first_token())
        connection.send("Metadata", 12, **METADATA)
        assert connection.closes_without_answer()
    secured[1].wait_for_log("sent a request before logging in")


@pytest.mark.parametrize(("password", "served"), [("secret-of-alice", True), ("wrong", False)])
def test_a_request_behind_a_token_waits_for_its_verdict(secured, password, served):
    with stranger(secured) as connection:
        connection.send("SaslHandshake", 1, mechanism=PLAIN)
        connection.send("SaslAuthenticate", 2, auth_bytes=f"\0alice\0{password}".encode())
        connection.send("Metadata", 12, **METADATA)
        if served:
            assert [connection.receive().error_code for _ in range(2)] == [0, 0]
            assert connection.receive().brokers
        else:
            with pytest.raises(ConnectionResetError):
                for _ in range(3):
                    connection.receive()


def test_frames_are_small_until_the_login(secured, name):
    with stranger(secured) as connection:
        connection.socket.sendall(struct.pack(">i", 524_289))
        assert connection.closes_without_answer()
    topic = secured.client.create_topic(name)
    assert secured.client.produce(topic, [bytes(600_000)]) == 0


@pytest.mark.parametrize(
    "token",
    [b"", b"alice", b"\0alice\0", b"admin\0alice\0secret-of-alice", b"\0alice\0secret-of-alice\0"],
)
def test_a_malformed_or_presumptuous_token_is_refused(secured, token):
    with stranger(secured) as connection:
        connection.call("SaslHandshake", 1, mechanism=PLAIN)
        answer = connection.call("SaslAuthenticate", 2, auth_bytes=token)
        assert answer.error_code == Error.SASL_AUTHENTICATION_FAILED


def test_a_mechanism_that_is_not_enabled_gets_the_list(secured):
    answer = refusal(secured, Login("alice", "x", "GSSAPI"))
    assert answer.error_code == Error.UNSUPPORTED_SASL_MECHANISM
    assert answer.mechanisms == list(MECHANISMS)


def test_sasl_out_of_turn_changes_nothing(secured, shared):
    for cluster in secured, shared:
        with cluster.client.connect() as connection:
            answer = connection.call("SaslHandshake", 1, mechanism=PLAIN)
            assert (answer.error_code, answer.mechanisms) == (Error.ILLEGAL_SASL_STATE, [])
            answer = connection.call("SaslAuthenticate", 2, auth_bytes=b"\0a\0b")
            assert answer.error_code == Error.ILLEGAL_SASL_STATE
            assert connection.call("Metadata", 12, **METADATA).brokers


@pytest.mark.threads
def test_logins_that_wait_for_stretching_may_leave_at_any_time(secured, name):
    user = store_user(secured.client, Login(name, "right", SHA_512), iterations=8192)

    def attempt(number):
        if number % 3 == 0:
            return admits(secured.client, user.by(PLAIN), 1)
        with stranger(secured) as connection:
            connection.call("SaslHandshake", 1, mechanism=PLAIN)
            connection.send("SaslAuthenticate", 2, auth_bytes=f"\0{name}\0{number}".encode())
            return number % 3 == 1 or connection.receive().error_code != Error.NONE

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(attempt, range(48)))


def test_a_refusal_waits_and_holds_up_nobody(new_secured, alice):
    cluster = new_secured({"connection.failed.authentication.delay.ms": 60_000}, brokers=1)
    with stranger(cluster) as connection:
        connection.call("SaslHandshake", 1, mechanism=PLAIN)
        connection.send("SaslAuthenticate", 2, auth_bytes=b"\0alice\0wrong")
        cluster[1].wait_for_log('refused a login .*user="?alice.*the password is wrong')
        assert admits(cluster.client, alice)
        assert not connection.has_answer()
        assert cluster.stop() == {1: 0}


def test_each_listener_and_mechanism_has_its_own_users(new_secured, alice):
    bob = Login("bob", "secret-of-bob", PLAIN)
    decoy = Login("example", "copied-from-a-manual", PLAIN)
    cluster = new_secured(
        {
            "listener.name.plaintext.sasl.enabled.mechanisms": f"{PLAIN},{SHA_256}",
            "listener.name.plaintext.plain.sasl.jaas.config": decoy.jaas(bob),
            "sasl.mechanism.inter.broker.protocol": SHA_256,
        },
        brokers=1,
    )
    tried = [bob, alice, NODE.by(SHA_256), bob.by(SHA_256), alice.by(PLAIN), decoy, NODE]
    assert [admits(cluster.client, login) for login in tried] == [True] * 3 + [False] * 4


@pytest.mark.threads
def test_a_session_is_renewed_or_ends(new_secured, alice):
    hour_ms = 3_600_000
    brief = {"listener.name.plaintext.plain.connections.max.reauth.ms": 1}
    cluster = new_secured({"connections.max.reauth.ms": hour_ms} | brief, brokers=1)
    topic = cluster.client.create_topic("t")
    with stranger(cluster) as connection:
        assert alice(connection).session_lifetime_ms == hour_ms
        connection.send("Produce", 11, **produce_fields(topic, build_batch([b"before"])))
        connection.send("SaslHandshake", 1, mechanism=alice.mechanism)
        assert produce_answer(connection.receive()).base_offset == 0
        assert connection.receive().error_code == Error.NONE
        alice.converse(lambda t: connection.call("SaslAuthenticate", 2, auth_bytes=t).auth_bytes)
        assert connection.call("Metadata", 12, **METADATA).brokers

    bob = store_user(cluster.client, Login("bob", "secret-of-bob"))
    for renewal, error in [
        (ADMIN, Error.SASL_AUTHENTICATION_FAILED),
        (bob.by(SHA_512), Error.UNSUPPORTED_SASL_MECHANISM),
    ]:
        with cluster.client.logged_in(bob).connect() as connection:
            with pytest.raises(RefusedError) as refused:
                renewal(connection)
            assert refused.value.args[0].error_code == error
            assert connection.closes_without_answer()
    with cluster.client.logged_in(bob).connect() as connection:
        assert alter_users(cluster.client, deletions=[bob.deletion()]) == {"bob": Error.NONE}
        wait_for(lambda: not admits(cluster.client, bob), "bob to be gone")
        with pytest.raises(RefusedError):
            bob(connection)

    with cluster.client.logged_in(alice.by(PLAIN)).connect() as connection:

        def has_ended():
            connection.send("Metadata", 12, **METADATA)
            try:
                return not connection.receive()
            except ConnectionResetError:
                return True

        wait_for(has_ended, "the session to end")
    assert Web(cluster[1]).sending(ADMIN.basic()).metric("expired_sessions_total") == 1
