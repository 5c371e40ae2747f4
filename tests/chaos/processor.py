"""Read-process-write with librdkafka, as a program: BOOTSTRAP SOURCE. Transfers.java is its twin.

It keeps the default socket time-out. In the older protocol, an EndTxn that a client has given up on
can arrive late and end the next transaction, and no broker can tell.
"""

import os
import random
import sys
import threading
import time
import traceback
from typing import NoReturn

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition

from chaos.ledger import entries
from chaos.workload import QUICK_RETRIES, READ_COMMITTED

ABORT_SHARE, BATCH_MAX, POLL_S, CALL_TIMEOUT_S = 0.1, 500, 0.05, 20
# send_offsets_to_transaction can hang for good when the group's coordinator leaves the metadata.
HUNG_S = 4


def _rewind(consumer: Consumer) -> None:
    if assigned := consumer.assignment():
        for place in consumer.committed(assigned, CALL_TIMEOUT_S):
            if place.error is not None:
                raise KafkaException(place.error)
            offset = place.offset if place.offset >= 0 else OFFSET_BEGINNING
            consumer.seek(TopicPartition(place.topic, place.partition, offset))


def _transact(consumer: Consumer, producer: Producer, transaction: str) -> None:
    inputs = [message for message in consumer.consume(BATCH_MAX, POLL_S) if not message.error()]
    if not inputs:
        return
    producer.begin_transaction()
    ends = {}
    for message in inputs:
        topic, index, offset = message.topic(), message.partition(), message.offset()
        assert topic is not None and index is not None and offset is not None
        ends[index] = TopicPartition(topic, index, offset + 1)
        for entry in entries((message.value() or b"").decode(), transaction):
            producer.produce("ledger-librdkafka", str(entry), partition=entry.account % 3)
    group = consumer.consumer_group_metadata()
    watchdog = threading.Timer(HUNG_S, _start_again)
    watchdog.start()
    producer.send_offsets_to_transaction(list(ends.values()), group, CALL_TIMEOUT_S)
    watchdog.cancel()
    if transaction.endswith("!"):
        producer.flush(CALL_TIMEOUT_S)
        producer.abort_transaction(CALL_TIMEOUT_S)
        _rewind(consumer)
    else:
        producer.commit_transaction(CALL_TIMEOUT_S)


def _start_again() -> NoReturn:
    """As a crash would: the next run finds a transaction open, and takes this one's place."""
    print("starting again", flush=True)
    os.execv(sys.executable, sys.orig_argv)


def main(bootstrap: str, source: str) -> None:
    settings = {**QUICK_RETRIES, "bootstrap.servers": bootstrap}
    member = {
        "group.id": "librdkafka",
        "group.instance.id": "only",
        "auto.offset.reset": "earliest",
    }
    producer = Producer({**settings, "transactional.id": "librdkafka", "linger.ms": 0})
    try:
        producer.init_transactions(CALL_TIMEOUT_S)
        consumer = Consumer({**settings, **READ_COMMITTED, **member})
        consumer.subscribe([source])
        while True:
            aborts = random.random() < ABORT_SHARE
            _transact(consumer, producer, f"{time.monotonic_ns()}{'!' * aborts}")
    except KafkaException:
        traceback.print_exc()
        _start_again()


if __name__ == "__main__":
    main(*sys.argv[1:])
