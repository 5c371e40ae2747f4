"""Plays voter 0 towards a real voter 1, so that messages arrive in an exact order."""

import socket
import struct
from contextlib import ExitStack

from harness.voters import read_frame, send_frame
from harness.waiting import TIMEOUT_S

HELLO, VOTE, VOTE_RESULT, APPEND, APPEND_RESULT, SNAPSHOT_PART = range(1000, 1006)
ALL_BITS = (1 << 64) - 1
OURSELVES, ABSENT = 7 << 32, 7 << 32 | 2


def compact(items):
    return varint(len(items) + 1) + (items if isinstance(items, bytes) else b"".join(items))


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def numbers(*values):
    return struct.pack(f">{len(values)}Q", *values)


def frame(key, body, version=0):
    return struct.pack(">hh", key, version) + body + b"\0"


def hello(member, founders=()):
    voters = compact([i.to_bytes(4) for i in range(3)])
    founding = (b"c" * 16 if founders else bytes(16)) + compact([numbers(m) for m in founders])
    return frame(HELLO, numbers(member) + voters + bytes(16) + founding + b"\0\1")


def extend_hash(running, data):
    crc = (running + len(data) + 1) & ALL_BITS ^ ALL_BITS
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0xC96C5795D7870F42 if crc & 1 else 0)
    return crc ^ ALL_BITS


def envelope(running, data):
    header = struct.pack(">IIQQ", 0, len(data), running, extend_hash(running, data))
    return header + data + bytes(-len(data) % 8)


def value(index):
    return struct.pack(">QI", index, 12)


def hash_through(index):
    """The log has the founders at index 1, then each index as its own value, all in term 2."""
    running = 0
    for each in range(2, index + 1):
        running = extend_hash(running, value(each))
    return running


class ScriptedLeader(ExitStack):
    def __init__(self, quorum):
        super().__init__()
        self.voter = quorum[1]
        address = ("127.0.0.1", quorum[0].controller_port)
        self._listener = self.enter_context(socket.create_server(address))
        self._listener.settimeout(TIMEOUT_S)

    def meet(self):
        self.voter.launch()
        self._hearing = self.enter_context(self._listener.accept()[0])
        self._hearing.settimeout(TIMEOUT_S)
        self.member = int.from_bytes(read_frame(self._hearing)[4:12])
        self.members = [OURSELVES, self.member, ABSENT]
        self.hello = hello(OURSELVES, self.members)
        send_frame(self._hearing, self.hello)
        self.voter.wait_for_log("founded|has a leader|no controller")
        self.speaking = self.enter_context(self.voter.connect())
        send_frame(self.speaking, self.hello)

    def send(self, *frames):
        """In one write, so that the voter takes them in one turn of its loop."""
        send_frame(self._hearing, self.hello)
        self.speaking.sendall(b"".join(len(each).to_bytes(4) + each for each in frames))

    def hear(self, key):
        while int.from_bytes((heard := read_frame(self._hearing))[:2]) != key:
            pass
        return heard[12:]

    def hear_append_result(self):
        """The term, the index that was rejected or zero, and the last index."""
        return struct.unpack_from(">3Q", self.hear(APPEND_RESULT))

    def wait_stored(self, index):
        while self.hear_append_result()[1:] != (0, index):
            pass

    def append(self, after, through, commit, term=2, running=hash_through, entry_term=2):
        entries = [
            numbers(entry_term) + b"\1" + compact(envelope(running(i - 1), value(i))) + b"\0"
            for i in range(after + 1, through + 1)
        ]
        head = numbers(self.member, term, after, min(after, 2), commit)
        return frame(APPEND, head + compact(entries))

    def snapshot(self, index, term=2, position=0, votes=True):
        state = b"".join(value(i) for i in range(2, index + 1))
        servers = compact(
            [numbers(m) + bytes([votes or m != self.member, 0]) for m in self.members]
        )
        data = numbers(position) + b"\1" + compact(envelope(hash_through(index), state))
        return frame(SNAPSHOT_PART, numbers(self.member, term, index, 2, 1) + servers + data)

    def vote_result(self, term, pre_vote):
        return frame(VOTE_RESULT, numbers(self.member, term) + bytes([False, pre_vote]))
