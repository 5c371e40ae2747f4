"""Every row, in the order of a run. Those that restart nodes come last: they undo the warm-up."""

from bench.rows import (
    consume,
    failover,
    groups,
    latency,
    memory,
    produce,
    slow_follower,
    start,
    steady,
)

ROWS = [
    *start.ROWS,
    *memory.ROWS,
    *consume.ROWS,
    *produce.ROWS,  # After the other heavy rows, so that a JVM is at its warmest.
    *latency.ROWS,
    *slow_follower.ROWS,
    *steady.ROWS,
    *groups.ROWS,
    *failover.ROWS,
]
