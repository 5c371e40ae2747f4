"""DescribeProducers, as one producer's state changes."""

from session import batch, script, topic
from test_transactions import Producer


def describe(s, *topics, is_compared=lambda path: True):
    wanted = [{"name": name, "partition_indexes": indexes} for name, indexes in topics]
    with s.only(is_compared):
        s.call("DescribeProducers", topics=wanted)


@script
def test_describe_an_idempotent_producer(s):
    name, _ = s.topic(partitions=2)
    describe(s)
    describe(s, (name, [0, 1, 2, -1]), ("absent", [0]), ("not a name", [0]))
    s.produce(name, batch(b"a", b"b", producer_id=77, producer_epoch=3, sequence=0))
    describe(s, (name, [0, 0, 1]))


@script
def test_describe_a_transactional_producer(s):
    for end_version, write_version in ((4, 11), (5, 12)):
        name, _ = s.topic(end_version)
        producer = Producer(s, end_version)
        producer.add(name)
        producer.write(name, write_version)
        describe(s, (name, [0]))
        producer.end(end_version, committed=True)
        s.until(
            lambda a: a["topics"][0]["partitions"][0]["offset"] == 2,
            "ListOffsets",
            replica_id=-1,
            topics=[topic(name, [{"partition_index": 0, "timestamp": -1}])],
        )
        # A marker has the time of its broker's clock.
        describe(s, (name, [0]), is_compared=lambda path: "last_timestamp" not in path)
