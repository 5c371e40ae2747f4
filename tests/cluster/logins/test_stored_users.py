"""Users in the metadata log."""

import json
import os
import pty
import subprocess
from dataclasses import replace

import pytest

from harness import wait_for
from harness.certificates import write_properties
from harness.commands import Commands
from harness.logins import (
    ADMIN,
    MECHANISMS,
    PLAIN,
    SHA_256,
    SHA_512,
    Login,
    admits,
    alter_users,
    store_user,
)
from harness.paths import tidemark_binary
from harness.protocol import Error
from harness.waiting import TIMEOUT_S, wait_until_equal


def describe(client, *names, broker=None):
    users = [{"name": name} for name in names] or None
    results = client.call(broker, "DescribeUserScramCredentials", 0, users=users).results
    return {
        result.user: Error(result.error_code)
        or {info.mechanism: info.iterations for info in result.credential_infos}
        for result in results
    }


def wait_admits(client, logins, expected):
    wait_until_equal(
        lambda: {tuple(admits(client, one, n.id) for one in logins) for n in client.reachable()},
        {tuple(expected)},
        "who may log in",
    )


def test_each_mechanism_has_its_credential_and_plain_takes_the_newest(secured, name):
    client = secured.client
    old = store_user(client, Login(f"{name},=é", "old pässword", SHA_512), iterations=5000)
    wait_admits(client, [old.by(PLAIN), old.by(SHA_256)], [True, False])
    new = store_user(client, Login(old.user, "new", SHA_256))
    wait_admits(client, [old, new.by(PLAIN), old.by(PLAIN)], [True, True, False])
    assert describe(client, old.user, "nobody", "x", "x") == {
        old.user: {1: 4096, 2: 5000},
        "nobody": Error.RESOURCE_NOT_FOUND,
        "x": Error.DUPLICATE_RESOURCE,
    }
    assert alter_users(client, deletions=[new.deletion()]) == {old.user: Error.NONE}
    wait_admits(client, [new, new.by(PLAIN), old.by(PLAIN)], [False, False, True])
    assert alter_users(client, deletions=[old.deletion()]) == {old.user: Error.NONE}
    wait_admits(client, [old, old.by(PLAIN)], [False, False])
    assert old.user not in describe(client)


def test_a_bad_change_fails_for_its_user_alone(secured, name):
    def upsertion(user, **fields):
        return Login(user, "password").upsertion() | fields

    unacceptable = [
        upsertion(""),
        upsertion("admin\0x"),
        upsertion("n" * 256),
        upsertion("few", iterations=4095),
        upsertion("many", iterations=16385),
        upsertion("unsalted", salt=b""),
        upsertion("briny", salt=bytes(129)),
        upsertion("short", salted_password=bytes(31)),
        upsertion("half", mechanism=2),
    ]
    others = [upsertion(user) for user in (name, "twice", "twice", "both", "half")]
    results = alter_users(
        secured.client,
        upsertions=[*unacceptable, *others, upsertion("plain", mechanism=0)],
        deletions=[Login(user, "").deletion() for user in ("both", "nobody")],
    )
    assert results == {one["name"]: Error.UNACCEPTABLE_CREDENTIAL for one in unacceptable} | {
        name: Error.NONE,
        "twice": Error.DUPLICATE_RESOURCE,
        "both": Error.DUPLICATE_RESOURCE,
        "plain": Error.UNSUPPORTED_SASL_MECHANISM,
        "nobody": Error.RESOURCE_NOT_FOUND,
    }
    wait_until_equal(lambda: describe(secured.client).keys() & results, {name}, "the users")


@pytest.mark.threads
def test_users_outlast_snapshots_restarts_and_a_lost_disk(new_secured):
    cluster = new_secured({"metadata.log.max.entries.between.snapshots": 16})
    users = [Login(f"user{i}", f"secret-{i}") for i in range(40)]
    for user in users:
        assert alter_users(cluster.client, upsertions=[user.upsertion()]) == {user.user: Error.NONE}
    alter_users(cluster.client, deletions=[users[1].deletion()])
    wait_for(lambda: list(cluster[1].data_dir.rglob("snapshot-*")), "a snapshot")
    cluster.kill()
    cluster[3].wipe()
    cluster.start()
    wait_admits(cluster.client, [users[0], users[1], users[-1]], [True, False, True])
    assert len(describe(cluster.client, broker=3)) == 39
    cluster.stop()  # Running nodes rename their files.
    stored = [path for path in cluster.directory.glob("*/data/**/*") if path.is_file()]
    assert any(b"user39" in path.read_bytes() for path in stored)
    assert not any(b"secret-" in path.read_bytes() for path in stored)


def as_user(cluster, directory, settings):
    path = write_properties(directory / "user.properties", settings)

    def run(*words, stdin=""):
        command = [tidemark_binary(), *words, "-b", cluster[1].address, "--command-config", path]
        return subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=TIMEOUT_S, check=False
        )

    return run


def test_the_command_sets_lists_and_deletes(secured, tmp_path, name):
    run = as_user(secured, tmp_path, ADMIN.java())
    done = run("user", "set", name, "--iterations", "4097", stdin="two words\r\nignored\n")
    assert (done.stdout, done.stderr) == (f'Set the password of user "{name}".\n', "")
    logins = [Login(name, "two words", mechanism) for mechanism in MECHANISMS]
    wait_admits(secured.client, logins, [True] * 3)
    listed = json.loads(run("user", "list", "--json").stdout)["users"]
    assert {"name": name, "iterations": {SHA_256: 4097, SHA_512: 4097}} in listed
    assert name in run("user", "list").stdout

    own = as_user(secured, tmp_path, logins[0].librdkafka())
    assert own("user", "set", name, stdin="changed").returncode == 0
    logins = [replace(login, password="changed") for login in logins]
    wait_admits(secured.client, logins, [True] * 3)

    run = as_user(secured, tmp_path, ADMIN.by(SHA_512).librdkafka())
    assert run("user", "delete", name, "--mechanism", SHA_512).returncode == 0
    wait_admits(secured.client, logins, [True, True, False])
    assert run("user", "delete", name).stdout == f'Deleted user "{name}".\n'
    wait_admits(secured.client, logins, [False] * 3)
    assert "RESOURCE_NOT_FOUND" in run("user", "delete", name).stderr
    done = run("user", "set", name)
    assert (done.returncode, done.stderr) == (2, "tidemark: the input has an empty password\n")


def test_a_terminal_is_asked_twice_and_shows_nothing(shared, name):
    master, terminal = pty.openpty()
    command = [tidemark_binary(), "user", "set", name, "-b", shared.bootstrap]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        shown = b""
        for prompt in b"Password: ", b"Once more: ", b"Set the password":
            while prompt not in shown:
                shown += os.read(master, 100)
            if prompt.endswith(b" "):
                os.write(master, b"typed-secret\n")
    os.close(master)
    os.close(terminal)
    assert process.returncode == 0
    assert b"typed-secret" not in shown
    assert Commands(shared).run("user", "delete", name).returncode == 0


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        (replace(ADMIN, password="secret-but-wrong").java(), "the password is wrong"),
        ({**ADMIN.java(), "sasl.mechanism": "GSSAPI"}, "must be PLAIN, SCRAM-SHA-256 or"),
        ({**ADMIN.java(), "sasl.jaas.config": ADMIN.jaas()[:-1]}, "does not end with a semicolon"),
        ({**ADMIN.java(), "sasl.jaas.config": ""}, "Set sasl.username and sasl.password"),
        ({}, "--command-config"),
    ],
)
def test_a_command_says_why_it_could_not_log_in(secured, tmp_path, settings, says):
    done = as_user(secured, tmp_path, settings)("topic", "list")
    assert done.returncode != 0
    assert says in done.stderr
    assert "secret-" not in done.stderr
