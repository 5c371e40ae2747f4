"""Free ports that stay ours while a node is down, however many runs share the machine."""

import random
import socket

# Below the kernel's ephemeral range, so that no outgoing connection takes one.
PORTS = range(12000, 32000)


class Port:
    """Claimed by an abstract Unix socket, which other runs see and which dies with this process."""

    def __init__(self) -> None:
        for number in random.SystemRandom().sample(PORTS, 200):
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0tidemark-test-port-{number}")
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", number))
            except OSError:
                claim.close()
                continue
            self.number = number
            self._claim = claim
            return
        raise OSError(f"found no free port in {PORTS}")

    def release(self) -> None:
        self._claim.close()
