"""`tidemark watch`."""

import json
from itertools import pairwise

import pytest

from harness.commands import Commands


@pytest.fixture(autouse=True)
def plain_terminal(monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("TERM", "xterm")


def test_it_draws_a_stalled_follower_holding_the_hw_back_and_outlives_the_cluster(new_trio):
    cluster = new_trio()
    cluster.client.produce("t", [b"a"] * 6)
    with Commands(cluster).start("watch", "t", "--interval-ms=50") as watch:
        watch.wait_for_text(r"^ +3 in sync #{32}\| LEO 6$")
        cluster[3].freeze()
        cluster.client.produce("t", [b"b"] * 2, acks=1)
        watch.wait_for_text(
            r"^Partition 0  HW 6 .*\n"
            r" +1 leader  #{24}\|\+{8} LEO 8\n"
            r" +2 in sync #{24}\|\+{8} LEO 8\n"
            r" +3 in sync #{24}\|\.{8} LEO 6  holds the HW back$"
        )
        cluster.kill(3)
        watch.wait_for_text(r"^Partition 0  HW 8 .*\n.*\n.*\n +3 out +.*\| LEO .*  down")
        watch.wait_for_text("partition 0: ISR 1,2,3 -> 1,2$")
        cluster.kill(1)
        watch.wait_for_text("partition 0: leader .* -> 2$")
        cluster.kill(2)
        watch.wait_for_text("still trying: could not reach the cluster")
        assert watch.interrupt() == 0
    assert "\x1b" not in watch.text


def test_on_a_terminal_it_redraws_what_fits_and_gives_the_screen_back(
    cli, client, name, monkeypatch
):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    client.create_topic(name, partitions=10)
    client.produce(name, [b"a"])
    with cli.start("watch", name, on_terminal=True) as watch:
        watch.wait_for_text("(?s)█.*7 more; --partition.*7 more; --partition")
        assert watch.interrupt() == 0
    assert all(frame.count("\n") < 24 for frame in watch.text.split("\x1b[H"))
    assert watch.text.startswith("\x1b[?1049h") and watch.text.endswith("\x1b[?25h\x1b[?1049l")


def test_json_gives_a_line_for_each_change_until_the_topic_is_deleted(cli, client, topic):
    assert cli.text("watch", topic, "--once").count("Partition 0") == 1
    assert "no partition 1" in cli.failure("watch", topic, "--partition=1")
    with cli.start("watch", topic, "--json", "--partition=0") as watch:
        watch.wait_for_text('"high_watermark": 0')
        client.produce(topic, [b"a"])
        watch.wait_for_text('"high_watermark": 1')
        client.try_delete_topic(topic)
        assert watch.wait() == 1
    assert "does not exist" in watch.errors
    seen = [json.loads(line) for line in watch.text.splitlines()]
    assert all(earlier != later for earlier, later in pairwise(seen))
