"""What the clients did and saw. Client threads append; the checker reads it once they are done."""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

Partition = tuple[str, int]
Log = list[str]  # The value at each offset.


@dataclass(slots=True)
class Write:
    """One record given to a producer. Its value is unique in the run."""

    partition: Partition
    value: str
    producer: str
    idempotent: bool
    sent_at: float
    acknowledged_at: float | None = None
    offset: int | None = None  # A client may acknowledge a retry without knowing its offset.
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Read:
    """One record given to a consumer, which was due to be given offset `position`."""

    partition: Partition
    position: int
    offset: int
    value: str
    consumer: str
    read_at: float


@dataclass
class History:
    writes: list[Write] = field(default_factory=list)  # Each producer's are in the order sent.
    reads: list[Read] = field(default_factory=list)
    client_failures: list[str] = field(default_factory=list)  # Errors that no retry mends.

    started: float = field(default_factory=time.monotonic)

    def now(self) -> float:
        return time.monotonic() - self.started

    def save(self, path: Path) -> None:
        """Writes one JSON object for each event."""
        events: list[Write | Read] = [*self.writes, *self.reads]
        with path.open("w") as file:
            for event in events:
                fields = {name: getattr(event, name) for name in event.__slots__}
                print(json.dumps({"event": type(event).__name__, **fields}), file=file)
