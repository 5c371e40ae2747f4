"""compose.yaml with no Docker: namespaces stand for the containers, and socat for their ports."""

import json
import re
import signal
from contextlib import ExitStack

import pytest
from machines import AS_USER, Machine, output, start
from service_unit import check_trace, tracer

from harness import wait_for
from harness.paths import ROOT

DOCKERFILE = (ROOT / "Dockerfile").read_text()
HEALTH_CHECK = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", DOCKERFILE, re.M)[1])
SETTINGS = ROOT / re.search(r"^COPY (\S+) /etc/tidemark/server.properties", DOCKERFILE, re.M)[1]


class Containers:
    """As in Docker, a name resolves only while its container runs, each time to a new address."""

    def __init__(self, stack, built, home):
        self.stack, self.built, self.home = stack, built, home
        self.services = json.loads(output("yq", ".services", ROOT / "compose.yaml"))
        self.addresses, self.machines, self.nodes, self.relays = {}, {}, {}, {}
        self.started = 0
        (home / "server.properties").write_text(SETTINGS.read_text())
        (home / "nsswitch.conf").write_text("hosts: files\n")
        self.write_hosts()
        self.host = stack.enter_context(Machine())
        self.host.sh(f"""mount --bind {home}/hosts /etc/hosts
                         mount --bind {home}/nsswitch.conf /etc/nsswitch.conf
                         ip link add hub type bridge; ip address add 172.30.0.1/24 dev hub
                         ip link set hub up""")

    def write_hosts(self):
        lines = ["127.0.0.1 localhost", *(f"{at} {name}" for name, at in self.addresses.items())]
        with open(self.home / "hosts", "a+") as hosts:  # In place, for it is mounted.
            hosts.truncate(0)
            hosts.write("\n".join([*lines, ""]))

    def up(self, name, prefix=()):
        self.started += 1
        service, link = self.services[name], f"link{self.started}"
        self.addresses[name] = address = f"172.30.0.{self.started + 1}"
        self.machines[name] = machine = self.stack.enter_context(Machine(self.host.enter))
        self.host.sh(f"""ip link add {link} type veth peer name eth0 netns {machine.pid}
                         ip link set {link} master hub up""")
        machine.sh(f"ip address add {address}/24 dev eth0; ip link set eth0 up")
        self.write_hosts()

        volume, target = service["volumes"][0].split(":")
        assert target == "/var/lib/tidemark"
        (self.home / volume).mkdir(exist_ok=True)
        (self.home / volume).chmod(0o777)
        machine.mount_data(self.home / volume)
        variables = [f"{variable}={value}" for variable, value in service["environment"].items()]
        serve = self.built.binary, "serve", self.home / "server.properties"
        command = *machine.enter, *AS_USER, *prefix, "env", "-i", *variables, *serve
        self.nodes[name] = self.stack.enter_context(start(*command))
        self.relays[name] = [self.publish(address, *port.split(":")) for port in service["ports"]]

    def publish(self, address, host, outer, inner):
        sides = f"TCP-LISTEN:{outer},bind={host},reuseaddr,fork", f"TCP:{address}:{inner}"
        relay = self.stack.enter_context(start(*self.host.enter, "socat", "-d", "-d", *sides))
        relay.wait_for_text("listening on")
        return relay

    def stop(self, name):
        self.nodes[name].process.send_signal(signal.SIGTERM)
        assert self.nodes[name].wait() == 0
        assert "TIDEMARK_" not in self.nodes[name].errors, "no variable draws a warning"
        for relay in self.relays[name]:
            relay.process.kill()
            relay.process.wait()
        self.machines[name].sh("ip link delete eth0")
        del self.addresses[name]
        self.write_hosts()

    def is_healthy(self, name):
        return output(*self.machines[name].enter, *HEALTH_CHECK) == "ok\n"


@pytest.fixture
def containers(built, home):
    with ExitStack() as stack:
        yield Containers(stack, built, home)


def test_three_containers_serve_the_host_and_each_other_and_outlast_a_restart(containers, built):
    def tidemark(machine, *words, stdin=""):
        return output(*machine.enter, built.binary, *words, "--timeout-ms=60000", stdin=stdin)

    def await_health():
        for name in containers.services:
            wait_for(lambda name=name: containers.is_healthy(name), f"{name} to be healthy")
        wait_for(lambda: "3 of 3 nodes up" in tidemark(host, "status"), "a healthy cluster")

    host, trace = containers.host, containers.home / "trace"
    containers.up("node1", tracer(trace))
    containers.nodes["node1"].wait_for_text("serving the console")
    containers.up("node2")
    containers.up("node3")
    await_health()
    tidemark(host, "produce", "t", stdin="from the host\n")
    tidemark(containers.machines["node2"], "produce", "t", stdin="from a container\n")

    def console_sees_all(port):
        return json.loads(host.get(f"http://127.0.0.1:{port}/api/v1/status"))["nodes_up"] == 3

    for port in 9292, 9293, 9294:
        wait_for(lambda port=port: console_sees_all(port), f"the console on {port}")

    for name in "node2", "node1":
        containers.stop(name)
        containers.up(name)
        await_health()
    assert tidemark(host, "consume", "t", "--until-end") == "from the host\nfrom a container\n"
    check_trace(built.unit, trace)
