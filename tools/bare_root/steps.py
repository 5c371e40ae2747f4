"""What is tried in the roots. Each step stops at its first command that fails."""

import re
import shutil
import subprocess
from pathlib import Path

from tools.bare_root.image import build_image
from tools.bare_root.root import CHECKOUT, HERE, Root, Roots
from tools.bare_root.virtual_machine import GUEST_PACKAGES, boot_and_run

USER = "newcomer"
CLONE = f"/home/{USER}/tidemark"
APT = "DEBIAN_FRONTEND=noninteractive apt-get -qq --no-install-recommends"
SETTINGS = "/etc/tidemark/server.properties"


def _clone_head(root: Root) -> None:
    bundle = root.inside("/tmp/tidemark.bundle")
    subprocess.run(["git", "-C", CHECKOUT, "bundle", "create", "-q", bundle, "HEAD"], check=True)
    bundle.chmod(0o644)
    root.run(f"git -c advice.detachedHead=false clone -q /tmp/tidemark.bundle {CLONE}", USER)


def demo(roots: Roots) -> None:
    """A new root with only what the README asks for, and a user who may use sudo."""
    root = roots.fresh("readme")
    root.run(f"{APT} update; {APT} install git make sudo ca-certificates >/dev/null")
    root.run(f"useradd -m {USER}; echo '{USER} ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/{USER}")
    _clone_head(root)
    root.run("make demo", USER, CLONE)


def test(roots: Roots) -> None:
    roots.existing("readme").run("make test", USER, CLONE)


def _serving(command: str, is_ready: str, job: str) -> str:
    return f"""{command} & node=$!
        until {is_ready} >/dev/null 2>&1; do kill -0 $node; ((SECONDS < 120)); sleep 0.2; done
        {job}; kill $node; wait $node"""


def _built_package(roots: Roots) -> Path:
    builder = roots.existing("readme")
    builder.run("make package", USER, CLONE)
    (deb,) = builder.inside(CLONE).glob("build/*.deb")
    return deb


def package(roots: Roots) -> None:
    """Installs, runs, upgrades, purges and installs again, in a root that has built nothing."""
    deb, root = _built_package(roots), roots.fresh("package")
    shutil.copy(deb, root.inside("/tmp"))
    install = f"{APT} install --reinstall /tmp/{deb.name}"
    root.run(f"{APT} update; {install}")

    unit = root.inside("/usr/lib/systemd/system/tidemark.service").read_text()
    (service,) = re.findall("^ExecStart=(.*)", unit, re.MULTILINE)
    write = "echo kept | tidemark produce t"
    root.run(_serving(service, "tidemark status", write), "tidemark", offline=True)
    root.run(f"if cat {SETTINGS}; then exit 1; fi", "nobody:nogroup")
    root.run(f"echo '# edited' >>{SETTINGS}; {install}; grep edited {SETTINGS}")
    root.run(f"{APT} remove tidemark; grep edited {SETTINGS}; test ! -e /usr/bin/tidemark")
    root.run(f"{APT} purge tidemark; test ! -e /etc/tidemark; {install}")
    read = 'test "$(tidemark consume t --until-end)" = kept'
    root.run(_serving(service, "tidemark status", read), "tidemark", offline=True)


def service(roots: Roots) -> None:
    deb, root = _built_package(roots), roots.fresh("service")
    shutil.copy(deb, root.inside("/root"))
    libraries = f'"$(dpkg-deb --field /root/{deb.name} Depends)"'
    root.run(f"{APT} update; {APT} install {GUEST_PACKAGES} >/dev/null")
    root.run(f"{APT} satisfy {libraries} >/dev/null; apt-get clean")
    if not boot_and_run(root, HERE / "under_systemd.sh"):
        raise SystemExit("The service failed under systemd.")


def image(roots: Roots) -> None:
    stage = build_image(roots)
    job = f"""test "$(id -u)" != 0; echo hello | {stage.entrypoint} produce t
        test "$({stage.entrypoint} consume t --until-end)" = hello"""
    script = _serving(f"{stage.entrypoint} {stage.arguments}", stage.health_check, job)
    stage.root.run(script, stage.user, stage.directory, offline=True)
    unhealthy = f"if {stage.health_check}; then exit 1; fi"
    stage.root.run(unhealthy, stage.user, offline=True)


STEPS = {"demo": demo, "test": test, "package": package, "service": service, "image": image}
