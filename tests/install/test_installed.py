"""`make install` and `make package` give a program that needs no checkout and no root."""

import json
import re
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from machines import AS_USER, output, start

from harness import wait_for
from harness.paths import ROOT


def files_under(directory):
    return {str(p.relative_to(directory)) for p in directory.rglob("*") if not p.is_dir()}


@pytest.mark.parametrize("way", ["install", "package"])
def test_a_user_runs_three_nodes_and_their_console(built, home, way):
    binary = built.prefix / "bin/tidemark" if way == "install" else built.binary
    tidemark = *AS_USER, "env", "--ignore-environment", f"--chdir={home}", binary
    lines = "".join(f"record {number}\n" for number in range(1000))
    with start(*tidemark, "cluster", "--port=0", "--json") as cluster:
        layout = json.loads(cluster.wait_for_text("^{.*}\n")[0])
        brokers = "-b", layout["bootstrap_server"]
        output(*tidemark, "produce", "t", *brokers, "--timeout-ms=60000", stdin=lines)
        assert output(*tidemark, "consume", "t", "--until-end", "--group=g", *brokers) == lines

        def get(path):
            return build_opener(ProxyHandler({})).open(layout["nodes"][0]["console"] + path).read()

        def log_ends():
            return json.loads(get("api/v1/topics/t"))["partitions"][0]["log_end_offsets"]

        wait_for(lambda: log_ends() == {"1": 1000, "2": 1000, "3": 1000}, "three copies")
        assets = output("git", "-C", ROOT, "ls-tree", "--name-only", "HEAD", "src/http/console/")
        assert "index.html" in assets
        for asset in assets.split():
            assert get(Path(asset).name).decode() == output("git", "-C", ROOT, "show", f"@:{asset}")
        for node in layout["nodes"]:
            assert not re.search(
                r"^Uid:\s+0\s", Path(f"/proc/{node['pid']}/status").read_text(), re.M
            )
        assert cluster.interrupt() == 0


def test_destdir_stages_the_same_files_and_none_of_them_names_it(built):
    staged = built.staged / "usr/local"
    assert files_under(built.staged) == {f"usr/local/{name}" for name in files_under(built.prefix)}
    unit = (staged / "lib/systemd/system/tidemark.service").read_text()
    assert 'ExecStart="/usr/local/bin/tidemark" serve' in unit
    for name in files_under(staged):
        assert bytes(built.staged) not in (staged / name).read_bytes()


def test_uninstall_removes_what_was_installed_and_nothing_else(built, fresh_clone, tmp_path):
    output("cp", "-r", built.staged, staged := tmp_path / "staged")
    others = {"usr/local/bin/other", "usr/local/share/doc/tidemark/notes"}
    for name in others:
        (staged / name).touch()
    output("make", "-C", fresh_clone, "uninstall", f"DESTDIR={staged}")
    assert files_under(staged) == others


def test_a_prefix_that_is_no_whole_path_is_refused(fresh_clone):
    command = ["make", "-C", fresh_clone, "uninstall", "PREFIX=~/.local"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and "must be a whole path" in done.stderr


def test_lintian_has_no_complaint(built):
    output("lintian", "--fail-on", "error,warning", built.package)


def test_the_package_depends_on_each_library_and_accounts_for_raft(built):
    depends = output("dpkg-deb", "--field", built.package, "Depends")
    needed = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", built.binary))
    assert "libuv.so.1" in needed
    owned = output("dpkg-query", "--search", *(f"*/{library}" for library in needed))
    for library in needed:
        owners = re.findall(rf"^([^:]+).*/{re.escape(library)}$", owned, re.M)
        assert set(owners) & set(re.split("[ ,]+", depends)), library
    if not any(library.startswith("libraft") for library in needed):
        assert output("dpkg-deb", "--field", built.package, "Built-Using").startswith("raft (= ")
        assert "LGPL" in (built.unpacked / "usr/share/doc/tidemark/raft.copyright").read_text()


def test_the_package_keeps_edited_settings_and_owns_no_data(built):
    conffiles = output("dpkg-deb", "--info", built.package, "conffiles").split()
    assert conffiles == [f"/etc/{name}" for name in files_under(built.unpacked / "etc")]
    assert conffiles == ["/etc/tidemark/server.properties"]
    assert not (built.unpacked / "var").exists()
