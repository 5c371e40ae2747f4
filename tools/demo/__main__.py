"""The demo's story. Every figure is read from the cluster, and it fails if a record is lost."""

import argparse
import hashlib
import signal
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tools.demo.programs import Acknowledgement, Cluster, DemoError, Producer, wait_for

ROOT = Path(__file__).resolve().parents[2]
TOPIC = "demo"
LINES_MIN = 20
FILE_BYTES_MAX = 256 << 20
HELD_LINES_MAX = 1000
STREAM_STEPS, STREAM_STEP_S = 200, 0.01


def heading(text: str) -> None:
    print(f"\n== {text}")


def show(cluster: Cluster) -> None:
    described = cluster.run("topic", "describe", TOPIC).decode()
    print(textwrap.indent(described[described.index("PARTITION") :], "    "), end="")


def await_state(cluster: Cluster, holds: Callable[[dict[str, Any]], bool], what: str) -> None:
    wait_for(lambda: holds(cluster.partition(TOPIC)), what)


def read_back(cluster: Cluster) -> bytes:
    return cluster.run("consume", TOPIC, "--until-end")


def write_first_part(cluster: Cluster, producer: Producer, end: int) -> None:
    heading(f"Write the first {end:,} lines with acks=all")
    producer.feed_to(end)
    producer.await_acknowledgements()
    print("Each replica's log ends at the same offset (LEO), so the high watermark (HW) is there.")
    show(cluster)


def stall_a_follower(cluster: Cluster, producer: Producer, more: int) -> None:
    state = cluster.partition(TOPIC)
    leader, held = state["leader"], producer.fed
    follower = next(node for node in state["isr"] if node != leader)
    heading(f"Freeze follower {follower} with SIGSTOP, and write {more:,} more")
    cluster.signal(follower, signal.SIGSTOP)
    frozen_at = time.monotonic()
    producer.feed_to(held + more)
    await_state(
        cluster,
        lambda now: (now["log_end_offsets"][str(leader)] or 0) > held == now["high_watermark"],
        "the leader's log to pass the HW",
    )
    print(f"The HW holds, because {follower} is an in-sync replica (ISR) and lacks the new lines.")
    show(cluster)
    readable = read_back(cluster).count(b"\n")
    print(f"Acknowledged: {len(producer.acknowledged):,}. Consumers can read: {readable:,}.")

    heading("Wait out replica.lag.time.max.ms")
    await_state(cluster, lambda now: follower not in now["isr"], "the ISR to shrink")
    waited_s = time.monotonic() - frozen_at
    producer.await_acknowledgements()
    print(f"After {waited_s:.1f} s the ISR shrinks, the HW moves, and the writes are acknowledged.")
    show(cluster)

    heading(f"Wake follower {follower} with SIGCONT")
    cluster.signal(follower, signal.SIGCONT)
    await_state(cluster, lambda now: follower in now["isr"], "the ISR to recover")
    print("It catches up, and rejoins the ISR.")
    show(cluster)


def kill_the_leader(cluster: Cluster, producer: Producer, end: int) -> float:
    """Returns the seconds from the kill until a line that was sent after it is acknowledged."""
    leader, start = cluster.partition(TOPIC)["leader"], producer.fed
    heading(f"Stream the other {end - start:,} lines, and kill -9 leader {leader} halfway")

    def stream(steps: range) -> None:
        for step in steps:
            time.sleep(STREAM_STEP_S)
            producer.feed_to(start + (end - start) * (step + 1) // STREAM_STEPS)

    stream(range(STREAM_STEPS // 2))
    killed_at, first_after = time.monotonic(), producer.fed
    cluster.signal(leader, signal.SIGKILL)
    in_flight = first_after - len(producer.acknowledged)
    stream(range(STREAM_STEPS // 2, STREAM_STEPS))
    producer.await_acknowledgements()
    print(f"It died with {in_flight:,} lines unacknowledged. The producer found the new leader.")
    show(cluster)
    return min(ack.time for ack in producer.acknowledged if ack.line >= first_after) - killed_at


def count_lost(
    lines: Sequence[bytes], acknowledged: Sequence[Acknowledgement], read: Sequence[bytes]
) -> int:
    """The records that are not at the offset which their acknowledgement gave."""
    return sum(
        ack.offset >= len(read) or read[ack.offset] != lines[ack.line] for ack in acknowledged
    )


def compare(cluster: Cluster, producer: Producer, content: bytes, recovery_s: float) -> None:
    heading("Read it all back, and compare")
    copy = read_back(cluster)
    for name, data in ("written", content), ("read", copy):
        print(f"    {name:8}{len(data):,} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}")
    lost = count_lost(split_lines(content), producer.acknowledged, split_lines(copy))
    print(f"\nTime to recover: {recovery_s * 1000:.0f} ms from kill -9 to the next acknowledgement")
    print(f"Records lost:    {lost:,} of {len(producer.acknowledged):,} acknowledged")
    if lost > 0 or copy != content:
        raise DemoError("what was read differs from what was written")
    print("The copy is identical.")


def split_lines(content: bytes) -> list[bytes]:
    return content.split(b"\n")[:-1]


def read_input(file: Path | None) -> bytes:
    if file is None:
        return b"".join(path.read_bytes() for path in sorted(ROOT.glob("src/**/*.[ch]")))
    with file.open("rb") as source:
        content = source.read(FILE_BYTES_MAX + 1)
    if len(content) > FILE_BYTES_MAX or content.count(b"\n") < LINES_MIN:
        raise DemoError(f"{file} must have {LINES_MIN} lines or more, and at most 256 MiB")
    return content if content.endswith(b"\n") else content + b"\n"


def run(binary: Path, file: Path | None) -> None:
    content = read_input(file)
    lines = split_lines(content)
    print(f"The input is {file or 'the source of tidemark'}: {len(lines):,} lines, each a record.")
    with ExitStack() as cleanup:
        directory = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tidemark-demo-"))
        heading("Start three nodes")
        cluster = Cluster(binary, Path(directory))
        cleanup.callback(cluster.stop)
        cluster.await_ready()
        print(", ".join(f"node {node} is pid {pid}" for node, pid in cluster.pids.items()))
        created = cluster.run("topic", "create", TOPIC, "--config=min.insync.replicas=2")
        print(created.decode(), end="")
        producer = Producer(cluster, TOPIC, lines)
        cleanup.callback(producer.stop)

        write_first_part(cluster, producer, len(lines) // 3)
        stall_a_follower(cluster, producer, min(len(lines) // 10, HELD_LINES_MAX))
        compare(cluster, producer, content, kill_the_leader(cluster, producer, len(lines)))
    print(
        "\nThe nodes are stopped and their data is removed. `build/tidemark cluster` runs your own."
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("file", type=Path, nargs="?")
    arguments = parser.parse_args()
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.default_int_handler)
    try:
        run(arguments.binary, arguments.file)
    except (DemoError, OSError) as error:
        print(f"The demo failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
