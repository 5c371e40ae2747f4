"""Which faults happen, to whom and for how long: a function of the seed alone.

Faults that destroy no data overlap freely. With min.insync.replicas=2 a record is promised to
survive the loss of one copy, so a fault that destroys data waits until the last one is repaired.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, Flag, auto

NODES = (1, 2, 3)
OVERLAP_MAX = 3


class Trait(Flag):
    NONE = 0
    PROCESS = auto()  # A node's process, or its disk, takes one fault at a time.
    DISK = auto()
    DESTROYS = auto()
    EVERY_NODE = auto()
    NEEDS_FLUSH = auto()  # Safe only under log.flush.before.ack.


_LOSS = Trait.PROCESS | Trait.DISK | Trait.DESTROYS


class Kind(Enum):
    ISOLATE = "isolate", 3, Trait.NONE
    UNPLUG = "unplug", 2, Trait.NONE
    CUT_PAIR = "cut-pair", 3, Trait.NONE
    CUT_ONE_WAY = "cut-one-way", 3, Trait.NONE
    DEAFEN = "deafen", 2, Trait.NONE
    MUTE = "mute", 2, Trait.NONE
    FREEZE = "freeze", 5, Trait.PROCESS
    TERMINATE = "terminate", 3, Trait.PROCESS
    KILL = "kill", 4, Trait.PROCESS
    KILL_IN_RECOVERY = "kill-in-recovery", 2, Trait.PROCESS
    KILL_ALL = "kill-all", 2, Trait.PROCESS | Trait.EVERY_NODE
    FULL_DISK = "full-disk", 3, Trait.DISK
    POWER_LOSS = "power-loss", 4, _LOSS
    WIPE = "wipe", 3, _LOSS
    CORRUPT = "corrupt", 3, _LOSS
    FAILED_FSYNC = "failed-fsync", 3, _LOSS
    POWER_LOSS_ALL = "power-loss-all", 3, _LOSS | Trait.EVERY_NODE | Trait.NEEDS_FLUSH

    def __init__(self, label: str, weight: int, traits: Trait) -> None:
        self.label, self.weight, self.traits = label, weight, traits


@dataclass(frozen=True)
class Fault:
    kind: Kind
    node: int
    peer: int  # The other end, for a fault of one link.
    lead_s: float  # The pause before it.
    draw: int  # Seeds whatever else the fault chooses.

    def __str__(self) -> str:
        if Trait.EVERY_NODE in self.kind.traits:
            return self.kind.label
        peer = f" to {self.peer}" if self.kind in (Kind.CUT_PAIR, Kind.CUT_ONE_WAY) else ""
        return f"{self.kind.label} {self.node}{peer}"

    @property
    def destroys(self) -> bool:
        return Trait.DESTROYS in self.kind.traits

    def conflicts_with(self, other: "Fault") -> bool:
        same_node = self.node == other.node or Trait.EVERY_NODE in (
            self.kind.traits | other.kind.traits
        )
        same_part = self.kind.traits & other.kind.traits & (Trait.PROCESS | Trait.DISK)
        return (self.destroys and other.destroys) or (same_node and bool(same_part))


@dataclass(frozen=True)
class Round:
    """Faults that are begun in turn, held together, and then mended."""

    faults: Sequence[Fault]
    hold_s: float
    settles: bool  # Otherwise the next round strikes while the cluster recovers.


def rounds(seed: int, faults: int, kinds: Sequence[Kind]) -> Iterator[Round]:
    rng = random.Random(seed)
    # Dealt from a deck, so that a short run meets nearly every kind.
    deck: list[Kind] = []
    while faults > 0:
        chosen: list[Fault] = []
        for _ in range(min(rng.randint(1, OVERLAP_MAX), faults)):
            if not deck:
                deck = [kind for kind in kinds for _ in range(kind.weight)]
                rng.shuffle(deck)
            node, peer = rng.sample(NODES, 2)
            fault = Fault(deck[-1], node, peer, rng.uniform(0, 0.3), rng.getrandbits(32))
            if not any(fault.conflicts_with(other) for other in chosen):
                chosen.append(fault)
                deck.pop()
        faults -= len(chosen)
        settles = faults == 0 or any(fault.destroys for fault in chosen) or rng.random() < 0.3
        # On both sides of the election time-out and of the session time-out.
        yield Round(chosen, rng.uniform(0.05, 1.4), settles)
