"""librdkafka and kafka-python, and a failover with TLS, logins and ACLs everywhere."""

import pytest
from confluent_kafka import KafkaError, Producer
from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from kafka import KafkaProducer

from harness import wait_for
from harness.logins import ADMIN, MECHANISMS, SHA_512, Login, admits, allow, lock_down, store_user
from harness.scenes import STEADY, numbered
from harness.waiting import TIMEOUT_S


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_both_python_clients_log_in(secured, alice, name, mechanism):
    topic = secured.client.create_topic(name)
    producer = Producer({"bootstrap.servers": secured.bootstrap} | alice.by(mechanism).librdkafka())
    producer.produce(topic, b"librdkafka")
    assert producer.flush(TIMEOUT_S) == 0
    other = KafkaProducer(
        bootstrap_servers=secured.bootstrap,
        security_protocol="SASL_PLAINTEXT",
        sasl_mechanism=mechanism,
        sasl_plain_username=alice.user,
        sasl_plain_password=alice.password,
    )
    other.send(topic, b"kafka-python").get(TIMEOUT_S)
    other.close()
    assert secured.client.values(topic) == [b"librdkafka", b"kafka-python"]


def test_librdkafka_makes_a_user_and_hears_of_a_wrong_password(secured, name):
    servers = {"bootstrap.servers": secured.bootstrap}
    admin = AdminClient(servers | ADMIN.librdkafka())
    info = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    change = UserScramCredentialUpsertion(name, info, b"right")
    admin.alter_user_scram_credentials([change])[name].result(TIMEOUT_S)
    wait_for(lambda: admits(secured.client, Login(name, "right", SHA_512)), "the user")

    errors = []
    wrong = Login(name, "wrong", SHA_512).librdkafka()
    producer = Producer(servers | wrong | {"error_cb": errors.append})

    def has_heard():
        producer.poll(0.05)
        return any(error.code() == KafkaError._AUTHENTICATION for error in errors)

    wait_for(has_heard, "the refusal")


@pytest.mark.threads
def test_nothing_is_lost_in_a_failover_or_a_restart_of_all(new_cluster, authority):
    cluster = new_cluster(STEADY, start=False)
    lock_down(cluster, authority.issue("locked-down"))
    cluster.start()
    client = cluster.client
    allow(client, "bob", "TOPIC", "t")
    bob = store_user(client, Login("bob", "secret-of-bob", SHA_512))
    doomed = cluster.raft_leader().id
    replicas = sorted(cluster.nodes, key=lambda i: i != doomed)
    client.create_topic("t", assignment=[replicas], settings={"min.insync.replicas": 2})
    settings = authority.anonymous.librdkafka() | bob.librdkafka("SASL_SSL")
    producer = Producer(
        settings | {"bootstrap.servers": cluster.bootstrap, "enable.idempotence": 1}
    )
    errors = []

    def write(values):
        for value in values:
            producer.produce("t", value, on_delivery=lambda error, _: errors.append(error))

    write(numbered(0, 500))
    assert producer.flush(TIMEOUT_S) == 0
    write(numbered(500, 1000))
    cluster.kill(doomed)
    write(numbered(1000, 1500))
    assert producer.flush(TIMEOUT_S) == 0
    cluster.start(doomed)
    client.wait_isr("t", replicas)

    cluster.kill()
    cluster.start()
    write(numbered(1500, 2000))
    assert producer.flush(TIMEOUT_S) == 0
    assert errors == [None] * 2000
    assert client.logged_in(bob).values("t") == numbered(0, 2000)
