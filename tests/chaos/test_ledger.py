"""The ledger's check notices each way in which transactions can go wrong."""

import pytest

from chaos.ledger import check_ledger, entries

INPUTS = ["in:1", "in:2"]
FIRST, SECOND = entries("in:1", "7"), entries("in:2", "8")


def placed(ledger):
    return {(0, offset): entry for offset, entry in enumerate(ledger)}


@pytest.mark.parametrize(
    ("ledger", "kinds"),
    [
        (FIRST + SECOND, set()),
        (FIRST, {"not exactly once"}),
        (FIRST + SECOND[:1], {"not exactly once", "unbalanced"}),
        (FIRST + SECOND + entries("in:2", "9"), {"not exactly once"}),
        (FIRST + SECOND[:1] + entries("in:2", "9")[1:], {"not exactly once"}),
        (FIRST + entries("in:2", "8!"), {"aborted read"}),
        (FIRST + SECOND + entries("in:3", "8"), {"never sent"}),
    ],
)
def test_each_input_has_one_whole_output(ledger, kinds):
    assert {v.kind for v in check_ledger(INPUTS, placed(ledger), placed(ledger))} == kinds


def test_what_was_read_during_the_faults_is_what_remains():
    final = placed(FIRST + SECOND)
    for live in (placed(FIRST), placed(FIRST + SECOND + entries("in:2", "6"))):
        assert {v.kind for v in check_ledger(INPUTS, final, live)} == {"reads differ"}
