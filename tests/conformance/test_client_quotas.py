"""Setting and describing quotas."""

from session import script

from harness.quotas import CONSUME, DEFAULT, PRODUCE, quota_entry

EXACT, BY_DEFAULT, ANY = range(3)


def alter(s, entity, rates, version=None, **fields):
    """Kafka lists an entity's parts in the order of a hash table."""
    with s.only(lambda path: ".entity[" not in path):
        s.call("AlterClientQuotas", version, entries=[quota_entry(entity, rates)], **fields)


def component(kind, match_type, match=None):
    return {"entity_type": kind, "match_type": match_type, "match": match}


def describe(s, components, strict, version=None):
    answer = s.peek("DescribeClientQuotas", version, components=components, strict=strict)
    found = [
        repr(sorted(tuple(each.values()) for each in entry["entity"] + entry["values"]))
        for entry in answer["entries"] or []
    ]
    s.note(f"{components} {strict}", {"error": answer["error_code"], "found": sorted(found)})


def wait_rate(s, entity, value, version=None):
    components = [component(kind, EXACT, name) for kind, name in entity.items()]

    def has_it(answer):
        return [each["value"] for entry in answer["entries"] for each in entry["values"]] == value

    s.until(has_it, "DescribeClientQuotas", version, components=components, strict=True)


@script
def test_alter_quotas(s):
    user = {"user": s.name}
    for version in s.versions("AlterClientQuotas"):
        alter(s, user, {PRODUCE: 1000 + version}, version)
        wait_rate(s, user, [1000 + version], version)
    for rates in ({PRODUCE: 1.5}, {PRODUCE: -1}, {PRODUCE: 0}, {"no_such": 1}, {"no_such": None}):
        alter(s, user, rates)
    for entity in ({}, {"user": ""}, {"group": "g"}, user | {"ip": "127.0.0.1"}):
        alter(s, entity, {PRODUCE: 5})
    alter(s, user, {PRODUCE: 7}, validate_only=True)
    describe(s, [component("user", EXACT, s.name)], strict=True)
    with s.deliberate("Quotas on request time, controller mutations or addresses", "error_code"):
        alter(s, user, {"request_percentage": 50}, validate_only=True)
    alter(s, user, {PRODUCE: None, CONSUME: None})
    wait_rate(s, user, [])


@script
def test_describe_quotas(s):
    user, client = component("user", EXACT, s.name), component("client-id", EXACT, s.name)
    for entity in (
        {"user": s.name, "client-id": s.name},
        {"user": s.name, "client-id": DEFAULT},
        {"user": DEFAULT, "client-id": s.name},
        {"client-id": s.name},
    ):
        alter(s, entity, {PRODUCE: 10, CONSUME: 20})
    alter(s, {"user": s.name}, {CONSUME: 30})
    wait_rate(s, {"user": s.name}, [30])
    for strict in (False, True):
        for components in (
            [user],
            [client],
            [user, client],
            [user, component("client-id", BY_DEFAULT)],
            [user, component("client-id", ANY)],
            [component("user", ANY), client],
            [component("ip", ANY)],
            [user, user],
            [user, component("ip", ANY)],
            [component("group", ANY)],
            [component("", ANY)],
            [component("user", EXACT)],
            [component("user", ANY, "u")],
            [component("user", 3)],
        ):
            describe(s, components, strict)
    describe(s, [], strict=True)
