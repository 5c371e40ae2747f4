"""A data directory is locked, and knows its cluster, its node and its format."""

import re
import shutil

from harness.batches import stored_values
from harness.directories import refusal
from harness.scenes import STEADY


def with_a_record(cluster):
    cluster.client.produce(cluster.client.create_topic("t", assignment=[[1]]), [b"kept"])
    return cluster


def test_second_process_is_refused_and_told_who_holds_the_lock(new_cluster):
    first = with_a_record(new_cluster(brokers=1))
    second = new_cluster({"log.dirs": first[1].data_dir}, brokers=1, start=False)
    message = refusal(second, 1)
    assert str(first[1].data_dir) in message and f"process {first[1].pid}" in message
    assert first.client.produce("t", [b"next"]) == 1


def test_another_nodes_directory_is_refused(new_cluster):
    cluster = with_a_record(new_cluster(brokers=1))
    cluster.stop()
    node = cluster[1]
    own = dict(node.settings)
    node.settings |= {"node.id": 7, "controller.quorum.voters": f"7@{node.controller_address}"}
    assert re.search(r"node(\.id)? ?=? ?1\b", refusal(cluster, 1))
    node.settings = own
    cluster.start()
    assert cluster.client.values("t") == [b"kept"]


def test_another_clusters_directory_is_refused_and_left_as_it_is(new_cluster):
    home = with_a_record(new_cluster(STEADY, brokers=1, controllers=1))
    home_id = home.client.metadata([]).cluster_id
    home.stop(1)
    away = new_cluster(brokers=1, controllers=1, start=False)
    away[1].settings["log.dirs"] = home[1].data_dir
    away.start(101)
    assert home_id in refusal(away, 1)
    home.start(1)
    assert home.client.values("t") == [b"kept"]


def test_broker_keeps_its_logs_when_the_only_controller_is_wiped(new_cluster):
    cluster = with_a_record(new_cluster(STEADY, brokers=1, controllers=1))
    cluster.stop()
    cluster[101].wipe()
    cluster.start(101)
    assert "cluster" in refusal(cluster, 1)
    assert stored_values(cluster[1].partition_dir("t")) == [b"kept"]


def test_lone_node_keeps_its_logs_when_its_metadata_is_lost(new_cluster):
    cluster = with_a_record(new_cluster(brokers=1))
    cluster.stop()
    shutil.rmtree(cluster[1].data_dir / "__cluster_metadata")
    assert "metadata" in refusal(cluster, 1)
    assert stored_values(cluster[1].partition_dir("t")) == [b"kept"]


def test_partitions_are_spread_over_several_directories_and_found_again(new_cluster, tmp_path):
    directories = [tmp_path / "one", tmp_path / "two"]
    cluster = new_cluster({"log.dirs": ",".join(map(str, directories))}, brokers=1)
    cluster.client.create_topic("t", partitions=4)
    for partition in range(4):
        cluster.client.produce("t", [b"%d" % partition], partition)
    assert [len(list(directory.glob("t-*"))) for directory in directories] == [2, 2]
    cluster.kill()
    cluster.start()
    assert [cluster.client.values("t", p) for p in range(4)] == [[b"0"], [b"1"], [b"2"], [b"3"]]
