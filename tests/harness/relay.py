"""A TCP relay on loopback that can go silent, as a broken network does."""

import socket
import threading
from contextlib import suppress

from harness.ports import Port


class Relay:
    def __init__(self, target_port: int) -> None:
        self.writes_passed = 0  # Towards the target.
        self._target = ("127.0.0.1", target_port)
        self._port = Port()
        self.address = f"127.0.0.1:{self._port.number}"
        self._listener = socket.create_server(("127.0.0.1", self._port.number))
        self._passing = threading.Event()
        self._passing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        """Holds back all bytes, and all news of closed connections, until `heal`."""
        self._passing.clear()

    def heal(self) -> None:
        self._passing.set()

    def close(self) -> None:
        self.heal()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._port.release()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                caller, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[caller], daemon=True).start()

    def _serve(self, caller: socket.socket) -> None:
        self._passing.wait()
        with suppress(OSError), caller, socket.create_connection(self._target) as target:
            answers = threading.Thread(target=self._pump, args=[target, caller, 0], daemon=True)
            answers.start()
            self._pump(caller, target, 1)
            answers.join()

    def _pump(self, source: socket.socket, sink: socket.socket, weight: int) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self._passing.wait()
                sink.sendall(data)
                self.writes_passed += weight
        self._passing.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
