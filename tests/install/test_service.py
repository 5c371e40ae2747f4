"""The systemd unit. With no systemd, its command is run by hand and its filters compared."""

import re
import shlex
import signal
import subprocess

from machines import AS_USER, Machine, output, start
from service_unit import allowed_system_calls, check_trace, tracer, values

from harness.paths import ROOT
from harness.service_manager import NotifySocket

# In tenths, on the scale of `systemd-analyze security`, where 10 is no protection at all.
EXPOSURE_MAX = 20


def test_systemd_accepts_the_unit_and_finds_it_hardened(built):
    unit = built.prefix / "lib/systemd/system/tidemark.service"
    command = ["systemd-analyze", "verify", "--man=no", unit]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and "tidemark" not in done.stderr, done.stderr
    output("systemd-analyze", "security", "--offline=true", f"--threshold={EXPOSURE_MAX}", unit)


def test_the_user_of_the_unit_is_the_one_that_gets_made(built, tmp_path):
    (tmp_path / "etc").mkdir()
    users = built.unpacked / "usr/lib/sysusers.d/tidemark.conf"
    output("unshare", "--map-root-user", "systemd-sysusers", f"--root={tmp_path}", users)
    name, _, number, *_, shell = (tmp_path / "etc/passwd").read_text().strip().split(":")
    assert [name] == values(built.unit, "User") and number != "0" and shell.endswith("nologin")


def test_the_filter_allows_each_call_that_the_program_could_make(built):
    imported = set(re.findall(r" U (\w+)", output("nm", "--dynamic", built.binary)))
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.[ch]"))
    direct = set(re.findall(r"\b(?:SYS|__NR)_([a-z]\w+)", sources))
    macros = output("cc", "-E", "-dM", "-", stdin="#include <sys/syscall.h>")
    calls = (imported | direct) & set(re.findall(r"#define SYS_(\w+)", macros))
    assert "fdatasync" in calls
    assert calls <= allowed_system_calls(built.unit)


def test_the_service_says_ready_serves_and_says_stopping(built, home):
    (line,) = values(built.unit, "ExecStart")
    command = [built.unpacked / w[1:] if w.startswith("/") else w for w in shlex.split(line)]
    assert values(built.unit, "Type") == ["notify"]
    (home / "data/lost+found").mkdir(parents=True, mode=0)  # As when it is a volume of its own.
    (home / "data").chmod(0o777)
    with Machine() as machine, NotifySocket(str(home / "notify")) as manager:
        (home / "notify").chmod(0o777)
        machine.mount_data(home / "data")
        user = *machine.enter, *AS_USER
        service = *user, "env", f"NOTIFY_SOCKET={home}/notify", *tracer(home / "trace"), *command
        with start(*service) as node:
            while "READY" not in manager.next():
                pass
            assert machine.get("http://127.0.0.1:9292/readyz") == "ok\n"
            output(*user, built.binary, "produce", "t", "--timeout-ms=60000", stdin="kept\n")
            assert output(*user, built.binary, "consume", "t", "--until-end") == "kept\n"
            node.process.send_signal(signal.SIGTERM)
            assert manager.next()["STOPPING"] == "1"
            assert node.wait() == 0
    assert "server.properties" not in node.errors, "the example draws no warning"
    assert (home / "data/t-0").is_dir()
    check_trace(built.unit, home / "trace")
