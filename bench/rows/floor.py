"""What each step of a record's way costs in a loop that does nothing else, with no broker."""

import ctypes
import os
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from bench.options import GIB, MIB
from bench.results import Metric, Sample
from bench.rows.row import Row
from bench.testbed import PARTITIONS, Testbed
from harness.paths import BUILD

BATCH = bytes(range(250)) * 62  # As a client's batch of 16 KiB, it ends inside a page.
SMALL_REQUEST = bytes(200)
REPLICAS = 3
# A wait, a read and a send for the request, and for each follower's copy and its report.
HOPS_OF_A_REQUEST = 1 + 2 * (REPLICAS - 1)


@contextmanager
def _loopback() -> Iterator[tuple[socket.socket, socket.socket]]:
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname()) as near,
        server.accept()[0] as far,
    ):
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield near, far


def _checksum_s(size: int) -> float:
    crc32c = ctypes.CDLL("libisal.so.2").crc32_iscsi
    block = os.urandom(MIB // 4)
    began = time.thread_time()
    for _ in range(size // len(block)):
        crc32c(block, len(block), 0)
    return time.thread_time() - began


def _append_s(files: list[int], size: int) -> float:
    began = time.thread_time()
    for position in range(0, size // len(files), len(BATCH)):
        for file in files:
            os.pwrite(file, BATCH, position)
    return time.thread_time() - began


def _send_and_receive_s(files: list[int]) -> tuple[float, float]:
    room = bytearray(MIB // 4)
    sending_s = receiving_s = 0.0
    with _loopback() as (near, far):
        near.setblocking(False)
        for file in files:
            position, size = 0, os.fstat(file).st_size
            while position < size:
                began = time.thread_time()
                unread = os.sendfile(near.fileno(), file, position, MIB)
                sent = time.thread_time()
                position += unread
                while unread > 0:
                    unread -= far.recv_into(room)
                sending_s += sent - began
                receiving_s += time.thread_time() - sent
    return sending_s, receiving_s


def _hop_us(count: int) -> float:
    with _loopback() as (near, far), select.epoll() as poll:
        poll.register(near, select.EPOLLIN)
        with subprocess.Popen(["cat"], stdin=far.fileno(), stdout=far.fileno()) as echo:
            try:
                began = time.thread_time()
                for _ in range(count):
                    near.send(SMALL_REQUEST)
                    poll.poll()
                    near.recv(len(SMALL_REQUEST))
                return (time.thread_time() - began) / count * 1e6
            finally:
                echo.kill()


def _sync_ms(file: int, count: int) -> float:
    os.fdatasync(file)
    end = os.fstat(file).st_size
    began = time.monotonic()
    for i in range(count):
        os.pwrite(file, BATCH, end + i * len(BATCH))
        os.fdatasync(file)
    return (time.monotonic() - began) / count * 1000


def measure(bed: Testbed) -> Iterator[Sample]:
    size = bed.options.pass_bytes
    for _ in range(bed.options.repeats):
        bed.rest()
        with ExitStack() as stack:
            files = [
                stack.enter_context(tempfile.TemporaryFile(dir=BUILD / "bench")).fileno()
                for _ in range(PARTITIONS)
            ]
            append, checksum = _append_s(files, size), _checksum_s(size)
            send, receive = _send_and_receive_s(files)
            sync_ms = _sync_ms(files[0], size // MIB)
        produce = REPLICAS * (receive + checksum + append) + (REPLICAS - 1) * send
        hop_us = _hop_us(32 * size // MIB)
        figures = [
            ("Receive from loopback: CPU", "s/GiB", receive * GIB / size),
            ("CRC32C: CPU", "s/GiB", checksum * GIB / size),
            ("Append to the page cache, 16 KiB at a time: CPU", "s/GiB", append * GIB / size),
            (
                "Send from the page cache, which is all of consuming: CPU",
                "s/GiB",
                send * GIB / size,
            ),
            ("All of producing to three replicas: CPU", "s/GiB", produce * GIB / size),
            ("Wait for a small message, read it and send one: CPU", "µs", hop_us),
            ("All five of those for one request: CPU", "µs", hop_us * HOPS_OF_A_REQUEST),
            ("Append 16 KiB and sync it: time", "ms", sync_ms),
        ]
        for label, unit, value in figures:
            yield Sample(Metric(label, unit, is_condition=True), value)


ROWS = [Row("floor", "The floor of each step, with no broker", measure, warm=False, kafka=False)]
