"""What a bare root takes from this machine: only the way to reach the package registries."""

import os
import shutil
import subprocess
from pathlib import Path

PASSED_ON = ("http_proxy", "https_proxy", "no_proxy", "pip_index_url")
CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
OWN_CERTIFICATES = "usr/local/share/ca-certificates"


def _output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def debian_mirror() -> str:
    if mirror := os.environ.get("MIRROR"):
        return mirror
    known = _output("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    for uri in known.split():
        if uri.rstrip("/").endswith("/debian"):
            return uri
    raise SystemExit("apt knows no Debian mirror here: name one in MIRROR")


def network_environment() -> dict[str, str]:
    passed = {name: value for name, value in os.environ.items() if name.lower() in PASSED_ON}
    return passed | {"PIP_CERT": f"/{CERTIFICATES}"}


def copy_network_settings(root: Path) -> None:
    for name in "etc/resolv.conf", "etc/hosts", "etc/pip.conf", CERTIFICATES:
        if (source := Path("/", name)).exists():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).unlink(missing_ok=True)  # A link could lead out of the root.
            shutil.copyfile(source, root / name)
    if (source := Path("/", OWN_CERTIFICATES)).is_dir():
        shutil.copytree(source, root / OWN_CERTIFICATES, dirs_exist_ok=True)
    proxies = _output("apt-config", "dump", "Acquire::http::Proxy", "Acquire::https::Proxy")
    for scheme in "http", "https":  # sudo does not pass these on to apt.
        if proxy := os.environ.get(f"{scheme}_proxy"):
            proxies += f'Acquire::{scheme}::Proxy "{proxy}";\n'
    (root / "etc/apt/apt.conf.d/90proxy").write_text(proxies)
