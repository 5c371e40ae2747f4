"""What a transfer turns into, and the check that a ledger holds each exactly once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from chaos.checker import Violation

ACCOUNTS = 30
Place = tuple[int, int]  # Partition and offset.


@dataclass(frozen=True)
class Entry:
    transfer: str  # The input's value.
    account: int
    amount: int
    transaction: str  # Unique to one attempt. It ends in "!" if that is meant to abort.

    def __str__(self) -> str:
        return f"{self.transfer} {self.account} {self.amount} {self.transaction}"

    @classmethod
    def parse(cls, text: str) -> "Entry":
        transfer, account, amount, transaction = text.split(" ")
        return cls(transfer, int(account), int(amount), transaction)


def entries(transfer: str, transaction: str) -> list[Entry]:
    """A debit and a credit, for different partitions. Transfers.java does the same."""
    number = int(transfer.partition(":")[2])
    amount = 1 + number % 97
    return [
        Entry(transfer, number % ACCOUNTS, -amount, transaction),
        Entry(transfer, (number + 1) % ACCOUNTS, amount, transaction),
    ]


def check_ledger(
    inputs: Iterable[str], final: Mapping[Place, Entry], live: Mapping[Place, Entry]
) -> Iterator[Violation]:
    """`live` is what a read_committed consumer saw during the faults, and `final` one after."""
    found: dict[str, list[Entry]] = {transfer: [] for transfer in inputs}
    for place, entry in final.items():
        if entry.transaction.endswith("!"):
            yield Violation("aborted read", f"{entry} at {place}")
        if entry.transfer in found:
            found[entry.transfer].append(entry)
        else:
            yield Violation("never sent", f"{entry} at {place} has no input")
    for transfer, outputs in found.items():
        if not outputs or Counter(outputs) != Counter(entries(transfer, outputs[0].transaction)):
            yield Violation("not exactly once", f"{transfer} gave {list(map(str, outputs))}")
    if total := sum(entry.amount for entry in final.values()):
        yield Violation("unbalanced", f"the accounts add up to {total}")
    for place in sorted(final.keys() | live.keys()):
        if live.get(place) != final.get(place):
            yield Violation(
                "reads differ", f"at {place}: {live.get(place)}, then {final.get(place)}"
            )
