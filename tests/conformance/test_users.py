"""Stored users, and SASL on a listener that has none."""

from session import script

SHA_256, SHA_512 = 1, 2


def upsertion(name, mechanism=SHA_256, **fields):
    key = bytes(32 if mechanism == SHA_256 else 64)
    credential = {"iterations": 4096, "salt": b"salt", "salted_password": key}
    return {"name": name, "mechanism": mechanism, **credential, **fields}


def alter(s, upsertions=(), deletions=()):
    deletions = [{"name": name, "mechanism": mechanism} for name, mechanism in deletions]
    s.call("AlterUserScramCredentials", upsertions=list(upsertions), deletions=deletions)


def describe(s, names, credentials):
    """Once the broker knows that many."""
    s.until(
        lambda answer: (
            sum(len(one["credential_infos"]) for one in answer["results"]) == credentials
        ),
        "DescribeUserScramCredentials",
        users=names and [{"name": name} for name in names],
    )


@script
def test_users_come_and_go(s):
    alter(s, [upsertion("ann"), upsertion("ben", SHA_512, iterations=16384)])
    alter(s, [upsertion("ann", SHA_512, iterations=5000)])
    for names in None, [], ["ann", "ben", "absent"]:
        describe(s, names, 3)
    describe(s, ["ann", "ben", "ann"], 1)
    alter(s, deletions=[("ann", SHA_256), ("ben", SHA_256), ("absent", SHA_512)])
    describe(s, None, 2)
    alter(s, deletions=[("ann", SHA_512), ("ben", SHA_512)])
    describe(s, None, 0)


@script
def test_refused_changes(s):
    alter(s)
    alter(s, [upsertion(""), upsertion("none", 0), upsertion("third", 3)])
    alter(s, [upsertion("few", iterations=4095), upsertion("many", iterations=16385)])
    alter(s, [upsertion("twice"), upsertion("twice")], [("", SHA_256), ("unknown", 3)])
    with s.deliberate("A credential that no password can match", "error_code"):
        alter(s, [upsertion("short", salted_password=b"x")])
    both = "Both of a user's credentials in one AlterUserScramCredentials"
    with s.deliberate(both, "error_code"):
        alter(s, [upsertion("both"), upsertion("both", SHA_512)])
    for name, mechanism in ("short", SHA_256), ("both", SHA_256), ("both", SHA_512):
        deletion = {"name": name, "mechanism": mechanism}
        s.peek("AlterUserScramCredentials", upsertions=[], deletions=[deletion])
    describe(s, None, 0)


@script
def test_sasl_where_there_is_no_login(s):
    for version in s.versions("SaslHandshake"):
        s.call("SaslHandshake", version, mechanism="PLAIN")
    for version in s.versions("SaslAuthenticate"):
        s.call("SaslAuthenticate", version, auth_bytes=b"\0user\0password")
