"""Drives kafka-python."""

import sys

from common import obey, print_record, read_input, security, stop_signal
from kafka import KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition


def reach(servers):
    names = "ssl_cafile", "sasl_mechanism", "sasl_plain_username", "sasl_plain_password"
    return {"bootstrap_servers": servers, **security("security_protocol", *names)}


def produce(servers, topic, codec):
    compression = None if codec == "none" else codec
    producer = KafkaProducer(**reach(servers), compression_type=compression, linger_ms=5)
    answers = [producer.send(topic, value, key) for key, value in read_input()]
    for answer in answers:
        answer.get()
    producer.close()


def transact(servers, topic, name):
    producer = KafkaProducer(**reach(servers), transactional_id=name)

    def send(key, value):
        producer.send(topic, value.encode(), key.encode()).get()

    def offset(number):
        position = {TopicPartition(f"{topic}-in", 0): OffsetAndMetadata(int(number), "", -1)}
        producer.send_offsets_to_transaction(position, name)

    obey(producer, send, offset)
    producer.close()


def consume(servers, topic):
    consumer = KafkaConsumer(
        **reach(servers), auto_offset_reset="earliest", isolation_level="read_committed"
    )
    consumer.assign([TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)])
    print_until_stopped(consumer)


def group(servers, topic, name, _protocol):
    quick = {"heartbeat_interval_ms": 200, "auto_commit_interval_ms": 200}
    print_until_stopped(
        KafkaConsumer(topic, **reach(servers), group_id=name, auto_offset_reset="earliest", **quick)
    )


def print_until_stopped(consumer):
    stop = stop_signal()
    while not stop.is_set():
        for records in consumer.poll(timeout_ms=200).values():
            for record in records:
                print_record(record.partition, record.offset, record.key, record.value)
    consumer.close()


if __name__ == "__main__":
    commands = {"produce": produce, "transact": transact, "consume": consume, "group": group}
    commands[sys.argv[1]](sys.argv[2].split(","), *sys.argv[3:])
