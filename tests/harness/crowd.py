"""Many raw connections to one node on loopback, and what its limits say of them."""

import re
import resource
import select
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from harness.node import Node
from harness.protocol import encode_request, frame
from harness.waiting import TIMEOUT_S, wait_for
from harness.web import Web

IP_BIND_ADDRESS_NO_PORT = 24
GREETING = frame(encode_request("ApiVersions", 0))


class Crowd:
    """It comes from a loopback address of its own, so that it uses up no other test's ports."""

    def __init__(self, node: Node, source: str = "127.0.0.2", port: int | None = None) -> None:
        self.sockets: list[socket.socket] = []
        self._target, self._source = (node.host, port or node.port), source
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in self.sockets:
            each.close()

    def join(self, data: bytes = b"") -> socket.socket:
        """Connects, and sends the data unless the node hangs up first."""
        self.sockets.append(member := socket.socket())
        member.setsockopt(socket.SOL_IP, IP_BIND_ADDRESS_NO_PORT, 1)
        member.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        member.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        member.settimeout(TIMEOUT_S)
        member.bind((self._source, 0))
        with suppress(ConnectionResetError, BrokenPipeError):
            member.connect(self._target)
            member.sendall(data)
        return member

    def is_served(self) -> bool:
        """Whether one more is."""
        return gets_answer(self.join(GREETING))


def gets_answer(member: socket.socket) -> bool:
    """Waits for an answer or the end. A short answer is read whole."""
    try:
        return member.recv(65536) != b""
    except ConnectionResetError:
        return False


def was_closed(member: socket.socket) -> bool:
    poll = select.poll()
    poll.register(member, select.POLLRDHUP)
    return bool(poll.poll(0))


def wait_limit_hit(node: Node, setting: str) -> None:
    """Both the log and the metrics name the setting."""
    node.wait_for_log(f'reached a limit setting="{re.escape(setting)}"')
    wait_for(lambda: Web(node).metric("limit_hits_total", setting=setting), f"a hit of {setting}")


def cap_memory(node: Node, more_bytes: int) -> None:
    """Past this, the node's allocations fail and it ends. A sanitizer's build cannot be capped."""
    if not re.search(r"lib[at]san", Path(f"/proc/{node.pid}/maps").read_text()):
        cap = node.memory_bytes("VmData") + more_bytes
        resource.prlimit(node.pid, resource.RLIMIT_DATA, (cap, cap))


@contextmanager
def no_descriptors(node: Node) -> Iterator[None]:
    """What it has open stays open. Anything more fails, as when the whole system has run out."""
    limits = resource.prlimit(node.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(node.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(node.pid, resource.RLIMIT_NOFILE, limits)
