"""A real sole voter, and a scripted node that it sends its log to and that never answers."""

import socket
import struct
from contextlib import ExitStack

from scripted_leader import APPEND, HELLO, compact, numbers

from harness.sync_probe import SyncProbe
from harness.voters import read_frame, send_frame
from harness.waiting import TIMEOUT_S

WHO = 1007
FIRST, COUNT, SIZE = 1000, 6, 140_000  # No two fit in one segment.


def newcomer_hello(voter, port):
    """That of node 1: the voter's own, with another member id and address."""
    with voter.connect() as connection:
        send_frame(connection, struct.pack(">hhb", WHO, 0, 0))
        its = read_frame(connection)
    voters_to_can_lead = its[12:60]
    host = compact(voter.host.encode())
    tags = bytes([2, 0, len(host)]) + host + bytes([1, 2]) + port.to_bytes(2)
    return struct.pack(">hh", HELLO, 0) + numbers(7 << 32 | 1) + voters_to_can_lead + tags


class Newcomer(ExitStack):
    def meet(self, voter):
        listener = self.enter_context(socket.create_server((voter.host, 0)))
        listener.settimeout(TIMEOUT_S)
        self._hello = newcomer_hello(voter, listener.getsockname()[1])
        self._speaking = self.enter_context(voter.connect())
        send_frame(self._speaking, self._hello)
        self._hearing = self.enter_context(listener.accept()[0])
        self._hearing.settimeout(TIMEOUT_S)

    def hear(self):
        """The next frame. Hellos keep both links open."""
        heard = read_frame(self._hearing)
        for link in self._hearing, self._speaking:
            send_frame(link, self._hello)
        return heard

    def hear_entries(self):
        """Which of the large entries, counted from 1, the next frame has."""
        heard = self.hear()
        return [n + 1 for n in range(COUNT) if struct.pack(">QI", FIRST + n, SIZE) in heard]


def test_g7_sole_voter_sends_no_entry_before_it_has_stored_it(new_quorum):
    quorum = new_quorum(1, start=False)
    voter = quorum[0]
    probe = SyncProbe(voter)
    quorum.start()
    quorum.check()
    before = voter.status().count

    with Newcomer() as newcomer, voter.connect() as proposer:
        newcomer.meet(voter)
        while int.from_bytes(newcomer.hear()[:2]) != APPEND:
            voter.ask("add 1")

        probe.hold("*/raft")  # So it has no more segments than those that are ready.
        send_frame(proposer, f"propose {FIRST} {COUNT} {SIZE}".encode())
        try:
            repeats = 0
            while repeats < 3:
                sent = newcomer.hear_entries()
                stored = voter.status().count - before  # A sole voter applies what it stores.
                assert max(sent, default=0) <= stored < COUNT
                repeats += 1 in sent
        finally:
            probe.release()
        while COUNT not in newcomer.hear_entries():
            pass
