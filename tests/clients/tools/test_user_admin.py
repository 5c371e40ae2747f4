"""kafka-configs on users, over SASL."""

from tool_host import Tools

from harness import wait_for
from harness.certificates import write_properties
from harness.logins import ADMIN, MECHANISMS, SHA_512, Login, admits, require_logins


def test_configs_sets_describes_and_deletes_a_user(new_cluster, host, tmp_path):
    cluster = new_cluster(brokers=1, start=False)
    require_logins(cluster)
    cluster.start()
    tools = Tools(host, cluster.bootstrap)

    def as_user(login):
        path = write_properties(tmp_path / f"{login.user}.properties", login.java())
        return "configs", "--command-config", path, "--entity-type", "users", "--entity-name", "bob"

    both = "SCRAM-SHA-256=[iterations=8192,password=bobs],SCRAM-SHA-512=[password=bobs]"
    tools(*as_user(ADMIN), "--alter", "--add-config", both)
    logins = [Login("bob", "bobs", mechanism) for mechanism in MECHANISMS]
    wait_for(lambda: all(admits(cluster.client, login) for login in logins), "bob")
    described = tools(*as_user(logins[1]), "--describe")
    assert "SCRAM-SHA-256=iterations=8192, SCRAM-SHA-512=iterations=4096" in described

    tools(*as_user(ADMIN), "--alter", "--delete-config", SHA_512)
    wait_for(lambda: not admits(cluster.client, logins[2]), "the password to go")
    assert "invalid credentials" in tools.refusal(*as_user(logins[2]), "--describe")
