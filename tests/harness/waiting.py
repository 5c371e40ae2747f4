"""Waiting on conditions. The time-outs only end a failed test, so they are generous."""

import os
import time
from collections.abc import Callable
from ssl import SSLEOFError
from typing import TypeVar

T = TypeVar("T")

TIMEOUT_S = float(os.environ.get("TIDEMARK_TEST_TIMEOUT_S", 45))


class NotYetError(Exception):
    """A failure that a client would retry."""


def wait_for(probe: Callable[[], T | None], what: str, timeout_s: float = TIMEOUT_S) -> T:
    """The probe's first true result. A NotYetError or a failed connection counts as false."""
    deadline = time.monotonic() + timeout_s
    pause_s = 0.005
    while True:
        try:
            if result := probe():
                return result
            last = repr(result)
        except (NotYetError, ConnectionError, SSLEOFError, TimeoutError) as error:
            last = f"{type(error).__name__}: {error}"
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout_s:g} s for {what}; last saw {last}")
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.5, 0.1)


def wait_until_equal(
    probe: Callable[[], T], expected: T, what: str, timeout_s: float = TIMEOUT_S
) -> None:
    def matches() -> bool:
        if (seen := probe()) != expected:
            raise NotYetError(repr(seen)[:2000])
        return True

    wait_for(matches, f"{what} to be {repr(expected)[:2000]}", timeout_s)


def holds_for(seconds: float, probe: Callable[[], object], what: str) -> None:
    """Checks that something does not happen, which only the passing of time can show."""
    deadline = time.monotonic() + seconds
    while True:
        last_look = time.monotonic() > deadline
        if not probe():
            raise AssertionError(f"it stopped being true that {what}")
        if last_look:
            return
        time.sleep(0.05)
