"""Samples become the right figures and verdicts."""

from dataclasses import replace
from xml.etree import ElementTree

import pytest

from bench.chart import chart
from bench.clients import Produced
from bench.options import Options
from bench.prober import Stalls
from bench.report import Report
from bench.results import Figure, Metric, RowResult, Sample, percentile, target_met
from bench.rows import soak
from bench.rows.groups import is_settled
from bench.systems import system_named
from bench.warm_up import is_level


@pytest.mark.parametrize(("percent", "expected"), [(0, 1), (50, 500), (99, 990), (99.9, 999)])
def test_a_percentile_is_by_nearest_rank(percent, expected):
    assert percentile(range(1000, 0, -1), percent) == expected


@pytest.mark.parametrize(("ours", "met"), [([1, 5, 90], True), ([1, 5.1, 6], False), ([], None)])
def test_a_ratio_target_compares_medians(ours, met):
    assert target_met(Metric("", "", ratio_max=0.5), Figure(ours), Figure([9, 10, 50])) is met


def test_an_absolute_target_judges_the_worst_sample():
    metric = Metric("", "", value_max=1)
    assert target_met(metric, Figure([0.1, 0.2, 1]), None) is True
    assert target_met(metric, Figure([0.1, 0.2, 1.1]), None) is False
    assert target_met(metric, Figure([0.1], at_least=True), None) is False


@pytest.mark.parametrize(
    ("costs", "level"),
    [([9, 9, 9], False), ([30, 20, 19, 18], False), ([30, 20, 19, 20, 19], True)],
)
def test_a_warm_up_is_level_once_it_stops_falling(costs, level):
    assert is_level(costs) is level


def test_a_stall_belongs_to_its_partition_and_ends_only_with_a_later_request():
    stalls = Stalls(2)
    stalls.restart_clock(10)
    stalls.note([0, 1], sent_at=9.9, answered_at=10.5)
    stalls.note([0], sent_at=11, answered_at=11.25)
    assert not stalls.all_written_since(10)
    stalls.note([1], sent_at=13, answered_at=13.5)
    assert stalls.all_written_since(10)
    assert (stalls.longest_s([0]), stalls.longest_s([0, 1])) == (0.75, 3)


def test_a_record_with_no_answer_makes_its_partition_a_lower_bound():
    outcome = Produced(4, 3, 0, "", 1, [1_000_000, 5, 2_000_000, -3_000_000])
    assert outcome.longest_wait({0}, 2) == (2, False)
    assert outcome.longest_wait({1}, 2) == (3, True)


@pytest.mark.parametrize(
    ("shares", "settled"),
    [
        ([{0, 1}, {2, 3}], True),
        ([{0, 1}, {1, 2}], False),
        ([{0, 1, 2, 3}, set()], False),
        ([{0, 1}, {2}], False),
    ],
)
def test_a_group_is_settled_when_shares_are_whole_disjoint_and_even(shares, settled):
    assert is_settled(shares, 4) is settled


def test_the_table_shows_spread_ratio_a_missed_target_and_a_failure():
    row = RowResult("row", "Title", errors={"kafka-tuned": "no leader"}, seconds={"kafka": 1})
    metric = Metric("CPU", "s/GiB", ratio_max=0.5)
    for system, value in [("tidemark", 6), ("tidemark", 9), ("tidemark", 5), ("kafka", 10)]:
        row.add(system, Sample(metric, value))
    lines = Report("now", Options(), [], {}, [row]).as_markdown().splitlines()
    assert "| CPU, s/GiB | 6 (5 to 9, 3) | 10 (1) | 0.6 | ratio ≤ 0.5: **missed** |" in lines
    assert "**Failed on kafka-tuned**: no leader" in lines


@pytest.mark.parametrize(("ours", "met"), [([0.9], True), ([1.1], False), ([0.1, 0.2, 1.1], False)])
def test_a_figure_with_two_targets_must_meet_both(ours, met):
    metric = Metric("", "", ratio_max=0.1, value_max=1)
    assert target_met(metric, Figure(ours), Figure([20])) is met
    assert target_met(metric, Figure(ours), Figure([1])) is False


def test_kafka_wins_are_listed_and_charted_whichever_way_is_better():
    row = RowResult("row", "A & B", seconds={"kafka": 1})
    for metric in (Metric("Cost", "s/GiB", ratio_max=1), Metric("Speed", "MiB/s", ratio_min=3)):
        row.add("tidemark", Sample(metric, 8))
        row.add("kafka", Sample(metric, 2))
    systems = [system_named(name, Options()) for name in ("tidemark", "kafka")]
    text = Report("now", Options(), systems, {}, [row]).as_markdown()
    assert text.partition("Where Kafka wins")[2].partition("###")[0].split("\n")[2:-2] == [
        "- A & B: Cost, s/GiB: 2 (1) against 8 (1)"
    ]
    bars = ElementTree.fromstring(chart([row])).findall("{*}rect[@x]")
    assert [bar.get("class") for bar in bars] == ["missed", "met"]


@pytest.mark.parametrize(
    ("change", "missed"),
    [
        ({}, []),
        ({"resident_mib": 11.5}, ["Memory"]),
        ({"p99_ms": 3.5}, ["p99"]),
        ({"seconds": 2}, ["Time"]),
        ({"stored_mib": 101}, ["Most"]),
    ],
)
def test_a_soak_that_ends_worse_misses_that_target(change, missed):
    steady = soak.Window(p99_ms=2, resident_mib=10, stored_mib=90, seconds=1)
    windows = [steady] * 32 + [replace(steady, **change)] * 8
    assert missed == [
        sample.metric.label.split()[0].rstrip(",")
        for sample in soak.verdicts(windows, planned_s=40, allowed_mib=100)
        if not target_met(sample.metric, Figure([sample.value]), None)
    ]
