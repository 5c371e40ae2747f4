"""One network namespace for each node, bridged to the sandbox's own, where the clients run."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count

from chaos.sandbox import run

CLIENTS = 254  # Stands beside node ids, as the host of the clients.
Link = tuple[int, int]  # Sender and receiver.


class Network:
    def __init__(self, nodes: Iterable[int]) -> None:
        self._cuts = count()
        run("mount", "-t", "tmpfs", "tmpfs", "/run")  # Keeps the names to this sandbox.
        run("ip", "link", "set", "lo", "up")
        run("ip", "link", "add", "name", "hub", "type", "bridge")
        run("ip", "address", "add", f"{self.address(CLIENTS)}/24", "dev", "hub")
        run("ip", "link", "set", "hub", "up")
        for node in nodes:
            name = f"node{node}"
            run("ip", "netns", "add", name)
            run("ip", "link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", name)
            run("ip", "link", "set", name, "master", "hub", "up")
            run("ip", "-n", name, "address", "add", f"{self.address(node)}/24", "dev", "eth0")
            run("ip", "-n", name, "link", "set", "eth0", "up")
            run("ip", "-n", name, "link", "set", "lo", "up")

    @staticmethod
    def address(host: int) -> str:
        return f"198.18.0.{host}"  # From the range reserved for test networks.

    @staticmethod
    def prefix(host: int) -> list[str]:
        """Runs the command that follows on that host."""
        return [] if host == CLIENTS else ["nsenter", f"--net=/run/netns/node{host}"]

    def cut(self, links: Iterable[Link]) -> Callable[[], None]:
        """Drops what travels along each link, and returns the function that mends them.

        Packets are dropped on arrival, so that the sender's kernel notices nothing.
        """
        table = f"cut{next(self._cuts)}"
        rules: dict[int, str] = defaultdict(str)
        for sender, receiver in links:
            rules[receiver] += f"ip saddr {self.address(sender)} drop\n"
        for host, drops in rules.items():
            chain = f"chain arrivals {{\ntype filter hook input priority 0\n{drops}}}\n"
            run(*self.prefix(host), "nft", "-f", "-", stdin=f"table ip {table} {{\n{chain}}}\n")

        def mend() -> None:
            for host in rules:
                run(*self.prefix(host), "nft", "delete", "table", "ip", table)

        return mend
