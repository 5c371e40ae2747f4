"""Settings from TIDEMARK_* variables."""

import json
from pathlib import Path

import pytest

from harness.commands import Commands


@pytest.fixture
def given(tmp_path):
    def commands(**variables):
        return Commands(cwd=tmp_path, prefix=["env", *(f"{k}={v}" for k, v in variables.items())])

    return commands


def check(commands, *arguments):
    done = commands.run("serve", "--check", *arguments)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.decode().splitlines()
    return dict(line.split("=", 1) for line in lines), done.stderr.decode()


def test_a_variable_wins_over_the_file_and_loses_to_an_override(given, tmp_path):
    (tmp_path / "file").write_text("node.id=1\nnum.partitions=1\nnum.io.threads=1\nbroker.rack=a\n")
    commands = given(TIDEMARK_NUM_PARTITIONS=" 2 ", TIDEMARK_NODE_ID=2, TIDEMARK_BROKER_RACK="")
    settings, warnings = check(commands, "file", "--override=node.id=3")
    assert [settings[n] for n in ("num.io.threads", "num.partitions", "node.id")] == ["1", "2", "3"]
    assert "broker.rack" not in settings
    assert warnings == ""


def test_a_value_is_taken_as_it_stands(given):
    settings, _ = check(given(TIDEMARK_BROKER_RACK="é=a #1"))
    assert settings["broker.rack"] == "é=a #1"


@pytest.mark.parametrize("command", ["serve", "cluster"])
def test_an_error_names_the_variable(given, tmp_path, command):
    message = given(TIDEMARK_NUM_PARTITIONS="many").failure(command, status=2)
    assert 'TIDEMARK_NUM_PARTITIONS: num.partitions is "many", but must be a whole' in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("variable", "warning"),
    [
        ("TIDEMARK_NUM_PARTITONS", "not a known setting; did you mean num.partitions?"),
        ("TIDEMARK_A_B__C___D", '"a.b_c-d" is not a known setting'),
        ("TIDEMARK_ZOOKEEPER_CONNECT", "needs no ZooKeeper"),
        ("TIDEMARK_PORT", "addresses are set in listeners"),
        ("TIDEMARK_log.dirs", "write a setting in capitals"),
        ("TIDEMARK_", "write a setting in capitals"),
        ("KAFKA_LOG_DIRS", "name it TIDEMARK_LOG_DIRS"),
    ],
)
def test_a_variable_with_no_effect_is_named_without_its_value(given, variable, warning):
    settings, warnings = check(given(**{variable: "hunter2"}))
    assert variable in warnings and warning in warnings
    assert "hunter2" not in warnings + str(settings)


@pytest.mark.parametrize("secret", ["hunter2", '"hunter2"', "${hunter2}"])
@pytest.mark.parametrize("name", ["SSL_KEY_PASSWORD", "LISTENER_NAME_A__B_SSL_KEY_PASSWORD"])
def test_a_secret_is_never_shown(given, name, secret):
    done = given(**{f"TIDEMARK_{name}": secret}).run("serve", "--check")
    assert done.returncode == 0
    assert b"hunter2" not in done.stdout + done.stderr


def test_a_name_cannot_act_on_the_terminal(given):
    _, warnings = check(given(**{"TIDEMARK_\x1b[2J\nX": 1}))
    assert "\x1b" not in warnings and warnings.count("\n") == 1


def test_what_kubernetes_and_scripts_set_is_no_setting(given):
    links = ["SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_KAFKA", "PORT", "PORT_9092_TCP_ADDR"]
    variables = {f"{s}_{link}": "x" for s in ("TIDEMARK", "TIDEMARK_0_WEB") for link in links}
    others = {"TIDEMARK_BIN": "x", "TIDEMARK_TEST_X": "x", "KAFKA_HOME": "x", "KAFKA_NODE_ID": 1}
    settings, warnings = check(given(**variables, **others, TIDEMARK_NODE_ID=4))
    assert (settings["node.id"], warnings) == ("4", "")


def test_a_local_cluster_shares_variables_but_keeps_its_own_ids_and_directories(given, tmp_path):
    commands = given(
        TIDEMARK_NODE_ID=9,
        TIDEMARK_LOG_DIRS=tmp_path / "precious",
        TIDEMARK_HTTP_LISTENER="127.0.0.1:0",
        TIDEMARK_NUM_PARTITIONS=5,
        TIDEMARK_NUM_IO_THREADS=5,
    )
    words = "cluster", "--nodes=2", "--port=0", "--json", "--override=num.io.threads=2"
    with commands.start(*words) as cluster:
        layout = json.loads(cluster.wait_for_text("^{.*}\n")[0])
        for node in layout["nodes"]:
            ask = "config", "get", f"--node={node['id']}", "-b", node["address"]
            assert given().text(*ask, "num.partitions").split()[-1] == "5"
            assert given().text(*ask, "num.io.threads").split()[-1] == "2"
            assert Path(node["settings"]).stat().st_mode & 0o077 == 0
        assert cluster.interrupt() == 0
    assert "TIDEMARK_NODE_ID has no effect" in cluster.errors
    assert "TIDEMARK_LOG_DIRS has no effect" in cluster.errors
    assert not (tmp_path / "precious").exists()
