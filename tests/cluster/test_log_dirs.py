"""Where replicas go among log.dirs, and DescribeLogDirs."""

import pytest

from harness.batches import stored_bytes
from harness.protocol import Error


def describe(client, broker, topics=None, version=4):
    wanted = topics and [{"topic": name, "partitions": each} for name, each in topics.items()]
    return client.call(broker, "DescribeLogDirs", version, topics=wanted).results


def sizes(result):
    assert result.error_code == Error.NONE
    return {
        f"{topic.name}-{partition.partition_index}": partition.partition_size
        for topic in result.topics
        for partition in topic.partitions
    }


@pytest.mark.kafka
@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_sizes_are_those_of_the_replicas_asked_for(shared, client, name, version):
    client.create_topic(name, assignment=[[1, 2], [2, 3], [2, 1], [3, 1]])
    client.produce(name, [bytes(500)])
    size = len(stored_bytes(shared[1].partition_dir(name)))
    (result,) = describe(client, 2, {name: [0, 2, 3, 9], "missing": [0]}, version)
    assert (result.log_dir, size > 500) == (str(shared[2].data_dir), True)
    assert sizes(result) == {f"{name}-0": size, f"{name}-2": 0}
    assert version < 4 or 0 < result.usable_bytes <= result.total_bytes
    assert sizes(describe(client, 2, None, version)[0])[f"{name}-1"] == 0
    assert sizes(describe(client, 2, [], version)[0]) == {}


def test_new_replicas_go_to_the_emptiest_directory_but_not_all_of_them(new_cluster):
    cluster = new_cluster({"log.dirs": "one,./two/"}, brokers=1)
    client = cluster.client

    def placed():
        return [sorted(sizes(result)) for result in describe(client, 1)]

    for topic, size in (("large", 90_000), ("small", 10_000)):
        client.produce(client.create_topic(topic), [bytes(size)])
    client.create_topic("next")
    assert placed() == [["large-0"], ["next-0", "small-0"]]
    client.create_topic("wide", partitions=6)
    before = placed()
    assert [len(names) for names in before] == [4, 5]

    cluster.kill()
    cluster[1].settings["log.dirs"] += ",three"
    cluster.start()
    client.create_topic("last", partitions=3)
    assert placed() == [*before, ["last-0", "last-1", "last-2"]]
    directories = [cluster[1].directory / name for name in ("one", "two", "three")]
    assert [result.log_dir for result in describe(client, 1)] == list(map(str, directories))
    assert [sorted(path.name for path in each.glob("*-[0-9]")) for each in directories] == placed()
