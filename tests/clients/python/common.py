"""What the Python drivers share. The commands are described in drivers.py."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator


def security(protocol: str, *names: str) -> dict[str, str]:
    """Takes the client's names for the protocol, the CA, mechanism, user and password."""
    if "DRIVER_CA" not in os.environ:
        return {}
    values = [os.environ[f"DRIVER_{part}"] for part in ("CA", "MECHANISM", "USER", "PASSWORD")]
    return {protocol: "SASL_SSL", **dict(zip(names, values, strict=True))}


def read_input() -> Iterator[tuple[bytes, bytes]]:
    for line in sys.stdin.buffer:
        key, value = line.split()
        yield key, value


def obey(producer, send: Callable[[str, str], None], offset: Callable[[str], None]) -> None:
    """The two clients have the same names for the rest."""
    steps = {"send": send, "offset": offset}
    steps |= {"commit": producer.commit_transaction, "abort": producer.abort_transaction}
    producer.init_transactions()
    is_open = False
    for step, *words in map(str.split, sys.stdin):
        if not is_open:
            producer.begin_transaction()
        is_open = bool(words)
        steps[step](*words)


def print_record(partition: int, offset: int, key: bytes | None, value: bytes) -> None:
    print(partition, offset, (key or b"").decode(), value.decode(), flush=True)


def stop_signal() -> threading.Event:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    return stop
