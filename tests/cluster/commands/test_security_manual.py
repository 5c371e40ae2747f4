"""The steps of docs/security.md, as they are written."""

import json
import os
import re
import subprocess

from harness.logins import NODE
from harness.paths import ROOT, tidemark_binary
from harness.waiting import TIMEOUT_S

# What a reader's pauses between the steps would see to: every broker knows each change.
SETTLE = """
for id in 1 2 3; do
  until tidemark topic list -b 127.0.0.$id --command-config alice.properties | grep -q orders; do
    sleep 0.05
  done
done
"""
STOP = "trap 'kill $(jobs -p); for pid in $(jobs -p); do wait $pid || exit; done' EXIT\n"


def test_the_way_to_a_secured_cluster(isolated, tmp_path):
    manual = (ROOT / "docs/security.md").read_text()
    section = manual.split("## From nothing to a secured cluster")[1].split("\n## ")[0]
    *setup, use = re.findall(r"(?s)```sh\n(.*?)```", section)
    script = STOP + "".join(setup) + SETTLE + "echo\n" + use
    done = subprocess.run(
        [*isolated.prefix, "timeout", str(2 * TIMEOUT_S), "bash", "-eu", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{tidemark_binary().parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=False,
    )
    logs = "".join(path.read_text() for path in tmp_path.glob("*.log"))
    assert done.returncode == 0, done.stderr + logs
    consumed, page = done.stdout.splitlines()[-2:]
    assert consumed == "hello"
    (orders,) = [topic for topic in json.loads(page)["topics"] if topic["name"] == "orders"]
    assert orders["replication_factor"] == 3
    assert not re.search("warning:|authentication|refused a login|Sanitizer", logs), logs


def test_listening_beyond_loopback_with_no_login_is_warned_of(isolated):
    """In a network of its own, so that every interface is only its loopback."""
    exposed = ["listeners=PLAINTEXT://0.0.0.0:9092", "http.listener=0.0.0.0:9292"]
    with isolated.start("serve", *(f"--override={one}" for one in exposed)) as node:
        node.wait_for_text("ready")
        warned = re.findall(
            r'beyond loopback with no authentication.* listener="(.*)"', node.errors
        )
    assert warned == ["PLAINTEXT", "http.listener"]


def test_so_are_passwords_in_the_clear(isolated):
    exposed = ["listeners=SASL_PLAINTEXT://0.0.0.0:9092", "http.listener=0.0.0.0:9292"]
    exposed += ["sasl.enabled.mechanisms=PLAIN", f"sasl.jaas.config={NODE.jaas()}"]
    with isolated.start("serve", *(f"--override={one}" for one in exposed)) as node:
        node.wait_for_text("ready")
        warned = re.findall(r'passwords that come in the clear listener="(.*)"', node.errors)
    assert warned == ["SASL_PLAINTEXT", "http.listener"]
