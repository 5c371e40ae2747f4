"""A real client, with the least that it needs."""

import pytest
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from harness import wait_for
from harness.acls import ALICE, GROUP, TOPIC, TRANSACTIONAL_ID, Acl, set_acls
from harness.groups import Group
from harness.transactions import wait_committed
from harness.waiting import TIMEOUT_S

pytestmark = pytest.mark.kafka


@pytest.fixture
def settings(guarded):
    return ALICE.librdkafka() | {"bootstrap.servers": guarded.bootstrap}


@pytest.fixture
def new_consumer(request, settings, name):
    def new_consumer(protocol="classic"):
        own = {"group.id": name, "group.protocol": protocol, "auto.offset.reset": "earliest"}
        consumer = Consumer(settings | own | {"enable.auto.commit": False, "fetch.wait.max.ms": 20})
        request.addfinalizer(consumer.close)
        return consumer

    return new_consumer


def next_message(consumer):
    return wait_for(lambda: consumer.consume(1, 0.05), "a message")[0]


def delivery_error(producer, topic, value):
    errors = []
    producer.produce(topic, value, on_delivery=lambda error, _: errors.append(error))
    assert producer.flush(TIMEOUT_S) == 0
    return errors[0] and errors[0].code()


def test_an_idempotent_producer_needs_only_write_and_loses_it_at_once(root, settings, name):
    set_acls(root, Acl("Write", TOPIC, root.create_topic(name)))
    producer = Producer(settings | {"enable.idempotence": True, "linger.ms": 0})
    assert delivery_error(producer, name, b"before") is None
    set_acls(root)
    assert delivery_error(producer, name, b"after") == KafkaError.TOPIC_AUTHORIZATION_FAILED
    assert root.values(name) == [b"before"]


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_consumer_needs_only_read_and_loses_it_at_once(root, new_consumer, name, protocol):
    root.produce(root.create_topic(name), [b"before"])
    set_acls(root, Acl("Read", TOPIC, name), Acl("Read", GROUP, name))
    consumer = new_consumer(protocol)
    consumer.subscribe([name])
    assert next_message(consumer).value() == b"before"
    consumer.commit(asynchronous=False)
    assert Group(root, name).offsets() == {(name, 0): 1}

    set_acls(root, Acl("Describe", TOPIC, name), Acl("Read", GROUP, name))
    assert next_message(consumer).error().code() == KafkaError.TOPIC_AUTHORIZATION_FAILED


def test_a_transaction_needs_its_id_its_output_and_its_input(root, settings, new_consumer, name):
    source, sink = root.create_topic(f"{name}-in"), root.create_topic(f"{name}-out")
    root.produce(source, [b"work"])
    own = settings | {"transactional.id": name, "linger.ms": 0}
    with pytest.raises(KafkaException, match="TRANSACTIONAL_ID_AUTHORIZATION_FAILED"):
        Producer(own).init_transactions(TIMEOUT_S)

    reading = Acl("Read", TOPIC, source), Acl("Read", GROUP, name)
    set_acls(root, *reading, Acl("Write", TOPIC, sink), Acl("Write", TRANSACTIONAL_ID, name))
    consumer, producer = new_consumer(), Producer(own)
    consumer.subscribe([source])
    producer.init_transactions(TIMEOUT_S)
    producer.begin_transaction()
    producer.produce(sink, next_message(consumer).value())
    positions = consumer.position(consumer.assignment())
    producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata(), TIMEOUT_S)
    producer.commit_transaction(TIMEOUT_S)
    wait_committed(root, sink, [b"work"])
    wait_for(lambda: Group(root, name).offsets() == {(source, 0): 1}, "the offset")
