"""CreateAcls, DescribeAcls and DeleteAcls. The scripts are a super user, whom no ACL restricts."""

from itertools import product

from session import script

from harness import wait_for

ANY, TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID, USER = 1, 2, 3, 4, 5, 7
MATCH, LITERAL, PREFIXED = 2, 3, 4
ALL, READ, WRITE, DESCRIBE = 2, 3, 4, 8
DENY, ALLOW = 2, 3


def acl(s, name, **changes):
    return {
        "resource_type": TOPIC,
        "resource_name": name,
        "resource_pattern_type": LITERAL,
        "principal": f"User:{s.name}",
        "host": "*",
        "operation": READ,
        "permission_type": ALLOW,
    } | changes


def wanted(s, **changes):
    return {
        "resource_type_filter": ANY,
        "resource_name_filter": None,
        "pattern_type_filter": ANY,
        "principal_filter": f"User:{s.name}",
        "host_filter": None,
        "operation": ANY,
        "permission_type": ANY,
    } | changes


def described(s, version=None, **changes):
    """As a sorted list, since Kafka answers in the order of a hash table."""
    answer = s.peek("DescribeAcls", version, **wanted(s, **changes))
    found = [str(each | {"acls": one}) for each in answer["resources"] for one in each["acls"]]
    return {"error_code": answer["error_code"], "acls": sorted(found)}


def wait_count(s, count):
    wait_for(lambda: len(described(s)["acls"]) == count, f"{count} ACLs")


def delete(s, *filters):
    for result in s.peek("DeleteAcls", filters=list(filters))["filter_results"]:
        found = [str(each | {"error_message": None}) for each in result["matching_acls"]]
        s.note(f"DeleteAcls {filters}", {"error_code": result["error_code"], "acls": sorted(found)})


@script
def test_acls_in_every_version(s):
    for version in s.versions("CreateAcls"):
        s.call("CreateAcls", version, creations=[acl(s, "a"), acl(s, "a")])
        wait_count(s, 1)
        s.call("DescribeAcls", version, **wanted(s))
        s.call("DeleteAcls", version, filters=[wanted(s), wanted(s), wanted(s, operation=WRITE)])
        wait_count(s, 0)
        s.call("DescribeAcls", version, **wanted(s))


@script
def test_acl_filters(s):
    acls = [
        acl(s, "shop.orders"),
        acl(s, "shop.orders", operation=ALL, permission_type=DENY, host="10.0.0.0/8"),
        acl(s, "shop.orders", resource_pattern_type=PREFIXED, operation=WRITE),
        acl(s, "shop", resource_pattern_type=PREFIXED, host="somewhere"),
        acl(s, "shop.p", resource_pattern_type=PREFIXED),
        acl(s, "*"),
        acl(s, "*", resource_pattern_type=PREFIXED),
        acl(s, "shop.orders", resource_type=GROUP),
        acl(s, "shop", resource_type=TRANSACTIONAL_ID, operation=DESCRIBE),
        acl(s, "kafka-cluster", resource_type=CLUSTER, operation=DESCRIBE),
        acl(s, "User:bob", resource_type=USER, operation=13),
    ]
    s.call("CreateAcls", creations=acls)
    wait_count(s, len(acls))
    names = (None, "", "shop", "shop.orders", "shop.orders.eu", "*")
    for kind, pattern, name in product((ANY, TOPIC), (ANY, MATCH, LITERAL, PREFIXED), names):
        changes = {"resource_type_filter": kind, "pattern_type_filter": pattern}
        changes["resource_name_filter"] = name
        s.note(f"DescribeAcls {changes}", described(s, **changes))
    for changes in (
        {"operation": ALL},
        {"operation": DESCRIBE},
        {"permission_type": DENY},
        {"host_filter": "*"},
        {"host_filter": "10.1.2.3"},
    ):
        s.note(f"DescribeAcls {changes}", described(s, **changes))
    delete(s, wanted(s, pattern_type_filter=MATCH, resource_name_filter="shop.orders"))
    delete(s, wanted(s, resource_type_filter=TOPIC), wanted(s))


@script
def test_acls_that_are_refused(s):
    faults = [
        {"resource_name": ""},
        {"resource_type": CLUSTER},
        {"principal": "alice"},
        {"host": ""},
        {"host": "10.0.0.0/33"},
        {"host": "here/8"},
        {"host": "10.0.0.1/8"},
        {"host": "2001:db8::/32"},
        {},
    ]
    s.call("CreateAcls", creations=[acl(s, "a", **fault) for fault in faults])
    s.call("CreateAcls", creations=[])
    s.call("DeleteAcls", filters=[])
    delete(s, wanted(s))
