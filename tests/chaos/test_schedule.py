"""A schedule stays within what the guarantees cover, and a seed repeats it."""

import itertools

import pytest

from chaos.schedule import NODES, Kind, Trait, rounds

SEEDS = range(20)


def test_a_seed_gives_the_same_rounds_and_another_seed_does_not():
    assert list(rounds(1, 50, list(Kind))) == list(rounds(1, 50, list(Kind)))
    assert list(rounds(1, 50, list(Kind))) != list(rounds(2, 50, list(Kind)))


@pytest.mark.parametrize("count", [1, 2, 77])
@pytest.mark.parametrize("kinds", [list(Kind), [Kind.WIPE]])
def test_a_schedule_has_the_faults_asked_for_and_ends_settled(count, kinds):
    plan = list(rounds(3, count, kinds))
    assert sum(len(round_.faults) for round_ in plan) == count
    assert plan[-1].settles


def test_one_deck_deals_every_kind():
    plan = rounds(4, sum(kind.weight for kind in Kind), list(Kind))
    assert {fault.kind for round_ in plan for fault in round_.faults} == set(Kind)


def test_one_loss_of_data_is_repaired_before_the_next():
    for round_ in itertools.chain(*(rounds(seed, 200, list(Kind)) for seed in SEEDS)):
        losses = sum(fault.destroys for fault in round_.faults)
        assert losses == 0 or (losses == 1 and round_.settles)


@pytest.mark.parametrize("part", [Trait.PROCESS, Trait.DISK])
def test_a_process_or_a_disk_takes_one_fault_at_a_time(part):
    for round_ in itertools.chain(*(rounds(seed, 200, list(Kind)) for seed in SEEDS)):
        struck = [
            node
            for fault in round_.faults
            if part in fault.kind.traits
            for node in (NODES if Trait.EVERY_NODE in fault.kind.traits else [fault.node])
        ]
        assert len(struck) == len(set(struck))
