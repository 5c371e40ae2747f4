"""Every row, in the order of a run. Those that restart nodes come last: they undo the warm-up."""

from bench.rows import (
    compaction,
    consume,
    disturbance,
    failover,
    floor,
    groups,
    latency,
    memory,
    produce,
    requests,
    restart,
    scale,
    slow_follower,
    soak,
    start,
    steady,
    tls,
    transactions,
)

ROWS = [
    *start.ROWS,
    *memory.ROWS,
    *consume.ROWS,
    *produce.ROWS,  # After the other heavy rows, so that a JVM is at its warmest.
    *floor.ROWS,
    *tls.ROWS,
    *requests.ROWS,
    *latency.ROWS,
    *transactions.ROWS,
    *disturbance.ROWS,
    *slow_follower.ROWS,
    *soak.ROWS,
    *steady.ROWS,
    *groups.ROWS,
    *restart.ROWS,
    *failover.ROWS,
    *compaction.ROWS,
    *scale.ROWS,
    *tls.RESTARTING_ROWS,
]
