"""The socket on which systemd hears from a service."""

import socket
from typing import Self

from harness.waiting import TIMEOUT_S


class NotifySocket:
    def __init__(self, address: str) -> None:
        """`address` is as in NOTIFY_SOCKET: a path, or @ and an abstract name."""
        self.environment = {"NOTIFY_SOCKET": address}
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("\0" + address[1:] if address.startswith("@") else address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def next(self) -> dict[str, str]:
        self._socket.settimeout(TIMEOUT_S)
        return dict(line.split("=", 1) for line in self._socket.recv(4096).decode().splitlines())

    def is_silent(self) -> bool:
        self._socket.setblocking(False)
        try:
            self._socket.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return True
        return False
