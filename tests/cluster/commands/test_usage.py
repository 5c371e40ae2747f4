"""What every command shares: help, mistakes in options, and a cluster that cannot be reached."""

import re
import socket
import subprocess

import pytest

from harness.commands import Commands
from harness.paths import ROOT


def every_command(local, path=()):
    text = local.text(*path, "--help")
    assert text.startswith(f"Usage: {' '.join(['tidemark', *path])} ")
    if "\nCommands:\n" not in text:
        return {path: text}
    names = re.findall(r"^  ([a-z]+)", text.split("\nCommands:\n")[1].split("\n\n")[0], re.M)
    return {k: v for name in names for k, v in every_command(local, (*path, name)).items()}


def test_every_command_has_help_and_a_place_in_the_manual(local):
    manual = (ROOT / "docs" / "commands.md").read_text()
    commands = every_command(local)
    assert {("serve",), ("topic", "describe"), ("group", "reset")} <= set(commands)
    for path, text in commands.items():
        assert f"`{' '.join(path)}" in manual
        if not {"serve", "cluster", "dump", "export", "generate", "version"} & set(path):
            assert "--bootstrap-server" in text
        if path[-1] in ("list", "describe", "get", "status"):
            assert "--json" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("topic craete t", "Did you mean create?"),
        ("topic create", "TOPIC is missing"),
        ("topic create a b", 'unexpected argument "b"'),
        ("topic create t --partitons 3", "Did you mean --partitions?"),
        ("topic create t --partitions 0", 'is "0", but must be a whole number from 1 to'),
        ("topic create t --partitions", "--partitions needs a value"),
        ("topic create t --config retention.ms", "must be NAME=VALUE"),
        ("topic create t --replica-assignment 1:x", "broker ids such as"),
        ("topic create ../escape", "../escape"),
        ("topic delete __consumer_offsets", "add --internal"),
        ("produce __transaction_state", "only brokers write to"),
        ("produce t --acks most", "must be all, or a number of replicas"),
        ("produce t -z brotli", "none, gzip, snappy, lz4 or zstd"),
        ("produce t --key k -K :", "cannot be used together"),
        ("produce t --delimiter \\q", "escapes"),
        ("consume t --from 2026-01-31T09:00", "with its zone"),
        ("consume t --from 2026-02-30T09:00Z", "with its zone"),
        ("consume t --group g --from 5", "group reset"),
        ("group reset g", "--to is missing"),
        ("consume t -X group.id=g", "cannot set group.id: use --group"),
        ("bench consume t -X security.protocol=SSL", "use --command-config"),
        ("produce t -X bootstrap.servers=other", "use --bootstrap-server"),
        ("bench produce t -X transactional.id=id", "makes no transactions"),
    ],
)
def test_a_mistake_is_named_before_any_broker_is_asked(local, port, words, message):
    assert message in local.failure(
        *words.split(), f"--bootstrap-server=127.0.0.1:{port}", status=2
    )


@pytest.mark.parametrize("words", ["topic list", "produce t", "consume t", "group list"])
def test_an_address_where_nothing_listens_is_named(local, port, words):
    message = local.failure(*words.split(), "-b", f"127.0.0.1:{port}")
    assert f"127.0.0.1:{port} refused the connection" in message


def test_a_server_that_never_answers_is_named(local, port):
    with socket.create_server(("127.0.0.1", port)):
        message = local.failure("topic", "list", "-b", f"127.0.0.1:{port}", "--timeout-ms", 500)
    assert re.search(f"127.0.0.1:{port} did not .* in time", message)


def test_one_live_address_is_enough(shared, topic, port):
    addresses = f"127.0.0.1:{port}, PLAINTEXT://{shared[2].address},"
    assert topic in Commands().text("topic", "list", "-q", "-b", addresses).split()


@pytest.mark.parametrize("words", [("topic", "describe"), ("consume", "--until-end")])
def test_output_that_cannot_be_written_is_a_failure(cli, client, topic, words):
    client.produce(topic, [b"x"])
    with open("/dev/full", "wb") as full:
        done = subprocess.run(cli.line(*words, topic), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"could not write to standard output: No space left" in done.stderr


def test_an_option_that_a_later_one_overrides_is_warned_of(cli, topic):
    def warnings(*names):
        done = cli.run("config", "get", "--all", *(f"--topic={name}" for name in names))
        assert done.returncode == 0
        return done.stderr.decode()

    assert "--topic is given more than once" in warnings("other", topic)
    assert warnings(topic, topic) == ""


def test_a_range_that_ends_before_it_starts_is_refused(local):
    assert "--from is above --to" in local.failure("dump", ".", "--from=2", "--to=1", status=2)
