"""Builds once, from a clone of HEAD that is gone before any test runs. Installs nothing here."""

import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from machines import NOBODY, output

from harness.paths import ROOT


def clone(into):
    output("git", "clone", "--quiet", ROOT.as_uri(), into)
    return into


@pytest.fixture
def fresh_clone(tmp_path):
    return clone(tmp_path / "clone")


@pytest.fixture(scope="session")
def world():
    """A directory that any user may read, which pytest's are not."""
    with tempfile.TemporaryDirectory(prefix="tidemark-install-") as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture(scope="session")
def built(world):
    source = clone(world / "clone")
    made = SimpleNamespace(
        prefix=world / "my prefix", staged=world / "staged", unpacked=world / "unpacked"
    )
    make = "env", "--unset=MAKEFLAGS", f"CCACHE_BASEDIR={source}", "make", "-C", source
    strict = "sh", "-c", 'umask 077 && exec "$@"', "-"
    output(*strict, *make, "install", f"PREFIX={made.prefix}", timeout_s=1800)
    output(*make, "install", f"DESTDIR={made.staged}")
    output(*strict, *make, "package")
    (package,) = source.glob("build/*.deb")
    made.package = Path(shutil.copy(package, world))
    assert output("git", "-C", source, "status", "--porcelain") == ""
    shutil.rmtree(source)
    output("dpkg-deb", "--extract", made.package, made.unpacked)
    made.binary = made.unpacked / "usr/bin/tidemark"
    made.unit = made.unpacked / "usr/lib/systemd/system/tidemark.service"
    return made


@pytest.fixture
def home(world):
    """A directory of the user who runs the installed program."""
    directory = Path(tempfile.mkdtemp(dir=world))
    if os.geteuid() == 0:
        os.chown(directory, NOBODY, NOBODY)
    return directory
