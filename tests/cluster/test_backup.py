"""The backup that docs/production.md describes."""

import shutil

from harness.commands import Commands


def test_copies_of_stopped_nodes_bring_back_a_deleted_topic_and_its_offsets(new_cluster):
    cluster = new_cluster(
        {"group.initial.rebalance.delay.ms": 0, "offsets.topic.num.partitions": 1}
    )
    cli, nodes = Commands(cluster), cluster.nodes.values()
    cli.output("produce", "t", stdin=b"read\n")
    assert cli.output("consume", "t", "--group=g", "--until-end") == b"read\n"
    cli.output("produce", "t", stdin=b"unread\n")
    assert set(cluster.stop().values()) == {0}
    for node in nodes:
        Commands().output("dump", "--verify", node.data_dir)
        shutil.copytree(node.data_dir, node.directory / "backup")

    cluster.start()
    cli.output("topic", "delete", "t")
    cluster.stop()
    for node in nodes:
        node.wipe()
        (node.directory / "backup").rename(node.data_dir)

    cluster.start()
    assert cli.output("consume", "t", "--until-end") == b"read\nunread\n"
    assert cli.output("consume", "t", "--group=g", "--until-end") == b"unread\n"
