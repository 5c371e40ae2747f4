"""What the Python drivers share. The commands are described in drivers.py."""

import signal
import sys
import threading
from collections.abc import Iterator


def read_input() -> Iterator[tuple[bytes, bytes]]:
    for line in sys.stdin.buffer:
        key, value = line.split()
        yield key, value


def print_record(partition: int, offset: int, key: bytes | None, value: bytes) -> None:
    print(partition, offset, (key or b"").decode(), value.decode(), flush=True)


def stop_signal() -> threading.Event:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    return stop
