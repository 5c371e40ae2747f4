"""Markers that come out of turn, sent as another broker would send them."""

import base64
import struct

import pytest

from harness.protocol import Error, frame
from harness.transactions import STATE_TOPIC, new_producer, read_committed, wait_committed

ERRAND_KEY, RESULT_KEY = 1090, 1091
COMMIT, ABORT = 0, 1


def errand(client, producer, topic, kind, serial, **changes):
    metadata = client.metadata([topic])
    epochs = {p.leader_epoch for p in client.partitions(STATE_TOPIC)}
    assert len(epochs) == 1, "every coordinator is in one epoch, so we need not find which"
    fields = {
        "cluster": base64.urlsafe_b64decode(metadata.cluster_id + "=="),
        "leader_epoch": client.partition(topic).leader_epoch,
        "producer_id": producer.producer_id,
    } | changes
    head = struct.pack(">hhq16sbB", ERRAND_KEY, 0, 7, fields["cluster"], kind, len(topic) + 1)
    who = struct.pack(">iqhB", 0, fields["producer_id"], producer.epoch, 1)
    topic_id = metadata.topics[0].topic_id.bytes
    tail = struct.pack(">16siiqB", topic_id, fields["leader_epoch"], epochs.pop(), serial, 0)
    return frame(head + topic.encode() + who + tail)


def deliver(client, message):
    with client.connect(1) as connection:
        connection.socket.sendall(message)
        key, _, errand_id, error = struct.unpack_from(">hhqh", connection.receive_frame())
    assert (key, errand_id) == (RESULT_KEY, 7)
    return Error(error)


@pytest.mark.parametrize("version", [1, 2])
def test_a_marker_that_comes_again_does_not_end_the_next_transaction(client, topic, name, version):
    producer = new_producer(client, name, version)
    producer.send(topic, b"first")
    assert producer.end(True) == Error.NONE
    producer.send(topic, b"second")
    assert deliver(client, errand(client, producer, topic, COMMIT, serial=1)) == Error.NONE
    assert read_committed(client, topic) == ([b"first"], False)
    assert producer.end(False) == Error.NONE
    wait_committed(client, topic, [b"first"])


def test_a_write_that_its_marker_has_overtaken_opens_no_transaction(client, topic, name):
    producer = new_producer(client, name)
    assert producer.add(topic) == Error.NONE
    assert deliver(client, errand(client, producer, topic, ABORT, serial=1 << 40)) == Error.NONE
    assert producer.write(topic, b"overtaken") == Error.INVALID_TXN_STATE
    wait_committed(client, topic, [])


def test_a_marker_for_another_epoch_or_cluster_changes_nothing(client, topic, name):
    producer = new_producer(client, name)
    producer.send(topic, b"open")
    misplaced = errand(client, producer, topic, COMMIT, 1, leader_epoch=99)
    assert deliver(client, misplaced) == Error.NOT_LEADER_OR_FOLLOWER
    for message in (
        errand(client, producer, topic, COMMIT, 1, cluster=b"another cluster!"),
        errand(client, producer, topic, COMMIT, 1, producer_id=-1),
        errand(client, producer, topic, 9, 1),
        frame(misplaced[4:-9]),
    ):
        with client.connect(1) as connection:
            connection.socket.sendall(message)
            assert connection.closes_without_answer()
    assert (client.offset(topic), read_committed(client, topic)) == (1, ([], False))
