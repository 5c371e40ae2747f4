"""Quotas through kafka-configs, and the Java producer and consumer under them."""

import re
import shlex

import pytest

from harness import wait_for
from harness.paths import ROOT
from harness.quotas import CONSUME, PRODUCE, set_quota

pytestmark = pytest.mark.kafka


def test_configs_does_what_the_manual_shows(tools):
    manual = (ROOT / "docs/quotas.md").read_text()
    alter, describe = re.findall(r"(?m)^kafka-configs.sh --bootstrap-server \S+ (.*)", manual)
    tools("configs", *shlex.split(alter))
    shown = "Quota configs for user-principal 'bob' are producer_byte_rate=1000000.0"
    wait_for(lambda: shown in tools("configs", *shlex.split(describe)), "the quota")


def test_configs_sets_and_deletes_the_default_for_a_users_clients(tools, name):
    entity = ("--entity-type", "users", "--entity-name", name)
    entity += ("--entity-type", "clients", "--entity-default")
    tools("configs", "--alter", *entity, "--add-config", f"{PRODUCE}=5,{CONSUME}=6")
    wait_for(lambda: f"{CONSUME}=6.0" in tools("configs", "--describe", *entity), "the quota")
    tools("configs", "--alter", *entity, "--delete-config", CONSUME)
    wait_for(lambda: f"are {PRODUCE}=5.0\n" in tools("configs", "--describe", *entity), "one rate")


def longest_wait(report, metric):
    return float(re.search(rf"{metric}-throttle-time-max:\S+\s+: (\S+)", report)[1])


def test_java_clients_are_throttled_and_move_every_record(tools, client, topic):
    # 1.1 MB, of which ten seconds' worth may go at once.
    set_quota(client, {"client-id": topic}, {PRODUCE: 100_000, CONSUME: 100_000})
    common = ("--topic", topic, "--num-records", 1100, "--print-metrics")
    common += ("--command-property", f"client.id={topic}")
    report = tools("producer-perf-test", *common, "--record-size", 1000, "--throughput", -1)
    assert client.offset(topic) == 1100
    assert longest_wait(report, "produce") > 0
    report = tools("consumer-perf-test", *common, "--timeout", 45000, "--fetch-size", 100_000)
    assert longest_wait(report, "fetch") > 0
    assert re.search(r"records-consumed-total:\S+\s+: 1100\.", report)
