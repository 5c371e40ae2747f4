"""Drives confluent-kafka, and so a recent librdkafka."""

import sys

from common import obey, print_record, read_input, security, stop_signal
from confluent_kafka import Consumer, Producer, TopicPartition


def reach(bootstrap):
    names = "ssl.ca.location", "sasl.mechanism", "sasl.username", "sasl.password"
    return {"bootstrap.servers": bootstrap, **security("security.protocol", *names)}


def produce(bootstrap, topic, codec):
    errors = []
    settings = {"compression.type": codec, "enable.idempotence": True}
    producer = Producer({**reach(bootstrap), **settings})
    for key, value in read_input():
        producer.produce(topic, value, key, on_delivery=lambda error, _: errors.append(error))
    producer.flush()
    sys.exit(next((str(error) for error in errors if error), 0))


def new_consumer(bootstrap, settings):
    return Consumer({**reach(bootstrap), "auto.offset.reset": "earliest", **settings})


def transact(bootstrap, topic, name):
    producer = Producer({**reach(bootstrap), "transactional.id": name})
    reader = new_consumer(bootstrap, {"group.id": name}).consumer_group_metadata()

    def send(key, value):
        producer.produce(topic, value, key)
        producer.flush()

    def offset(number):
        position = TopicPartition(f"{topic}-in", 0, int(number))
        producer.send_offsets_to_transaction([position], reader)

    obey(producer, send, offset)


def consume(bootstrap, topic):
    consumer = new_consumer(bootstrap, {"group.id": "unused", "enable.auto.commit": False})
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, partition, 0) for partition in partitions])
    print_until_stopped(consumer)


def group(bootstrap, topic, name, protocol):
    settings = {"group.id": name, "group.protocol": protocol, "auto.commit.interval.ms": 200}
    if protocol == "classic":
        settings["heartbeat.interval.ms"] = 200
    consumer = new_consumer(bootstrap, settings)
    consumer.subscribe([topic])
    print_until_stopped(consumer)


def print_until_stopped(consumer):
    stop = stop_signal()
    while not stop.is_set():
        for message in consumer.consume(500, 0.1):
            if message.error():
                print(message.error(), file=sys.stderr)
            else:
                print_record(message.partition(), message.offset(), message.key(), message.value())
    consumer.close()


if __name__ == "__main__":
    commands = {"produce": produce, "transact": transact, "consume": consume, "group": group}
    commands[sys.argv[1]](*sys.argv[2:])
