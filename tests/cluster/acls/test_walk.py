"""Every row of the API table, against a principal that has its permission and one that has not."""

import re

import pytest
from api_table import TABLE
from cases import CASES
from scene import ATTRIBUTES, OWN_KEYS, Scene, ask

from harness.acls import CLUSTER, DENIALS, RESOURCES, TOPIC, Acl, set_acls
from harness.paths import ROOT
from harness.protocol import Error, api_key

OPEN = {"ApiVersions", "DescribeCluster", "SaslHandshake", "SaslAuthenticate"}
COMPATIBILITY = (ROOT / "docs/compatibility.md").read_text()
EVERYTHING = [Acl("All", kind) if kind == CLUSTER else Acl("All", kind, "*") for kind in RESOURCES]

# Kafka permits the last too, but then finds the replaced settings invalid.
OURS_ALONE = {*OWN_KEYS, "AlterConfigs-Cluster"}

each_case = pytest.mark.parametrize(
    "case",
    [
        pytest.param(c, marks=[] if {c.api, str(c)} & OURS_ALONE else [pytest.mark.kafka])
        for c in CASES
    ],
    ids=str,
)


def needs_of(case):
    return [need for need in TABLE[case.api] if need.resource in case.about]


def served_versions(root):
    listed = root.call(None, "ApiVersions", 0).api_keys
    return {api.api_key: range(api.min_version, api.max_version + 1) for api in listed}


def versions_of(root, case):
    served = [0] if case.api in OWN_KEYS else served_versions(root)[api_key(case.api)]
    # Apache Kafka serves newer ones too, which name topics by id or are for brokers.
    row = re.search(rf"\| {case.api} \| (?:\d+-)?(\d+) \|", COMPATIBILITY)
    newest = 0 if case.api in OWN_KEYS else int(row[1])
    return [version for version in served if version in case.versions and version <= newest]


def alternatives(case, need):
    return case.also_met_by + ([Acl(need.or_cluster, CLUSTER)] if need.or_cluster else [])


def test_every_need_of_every_api_has_a_case(root):
    assert {api_key(api) for api in TABLE.keys() - OWN_KEYS.keys()} == served_versions(root).keys()
    assert {api for api, needs in TABLE.items() if not needs} == OPEN
    stated = {(api, need.resource) for api, needs in TABLE.items() for need in needs}
    assert {(case.api, resource) for case in CASES for resource in case.about} == stated


def test_the_manual_states_what_the_table_does():
    section = (ROOT / "docs/acls.md").read_text().split("## What each API needs")[1]
    rows = re.findall(r"(?m)^\| (\w+(?:, \w+)*) \| (.*?) \|", section.split("\n## ")[0])[1:]
    documented = {api: needs for apis, needs in rows for api in apis.split(", ")}
    assert documented == {api: "; ".join(map(str, TABLE[api])) or "nothing" for api in TABLE}


def assert_refused(case, need, scene, answer):
    lists = case.lists == need.resource
    assert answer.errors == {Error.NONE if lists else DENIALS[need.resource]}, need
    for resource in ATTRIBUTES:
        name = scene.name(resource).encode()
        if not lists or resource == need.resource:
            assert name in answer.request or name not in answer.payload, f"it shows the {resource}"


def assert_same_if_absent(connection, case, version, need, scene, answer):
    absent = scene.without(need.resource)
    resource = need.resource if need.resource in ATTRIBUTES else TOPIC
    payload = ask(connection, case, version, absent).payload
    renamed = payload.replace(absent.name(resource).encode(), scene.name(resource).encode())
    assert renamed == answer.payload, f"version {version} tells whether the {resource} exists"


@each_case
def test_an_api_serves_only_those_with_its_permission(root, alice, case, is_kafka):
    scene, needs, versions = Scene(root, case.has_member), needs_of(case), versions_of(root, case)
    exact = {need: scene.acl(need.operation, need.resource) for need in needs}

    def state():
        # Kafka's metadata log grows by itself.
        return scene.state() | ({"metadata": None} if is_kafka else {})

    for need in needs:
        set_acls(root, *(acl for other, acl in exact.items() if other != need))
        before = state()
        with alice.connect() as connection:
            for version in versions:
                answer = ask(connection, case, version, scene)
                assert_refused(case, need, scene, answer)
                if not (is_kafka and need.resource == CLUSTER):  # Its message quotes the request.
                    assert_same_if_absent(connection, case, version, need, scene, answer)
        assert state() == before

        # No other permission will do.
        denied = [acl.denied() for acl in (exact[need], *alternatives(case, need))]
        set_acls(root, *EVERYTHING, *denied)
        before = state()
        with alice.connect() as connection:
            assert_refused(case, need, scene, ask(connection, case, versions[-1], scene))
        assert state() == before

    grants = [[acl] for need in needs for acl in alternatives(case, need)]
    for acls in [exact.values(), *grants]:
        set_acls(root, *acls)
        with alice.connect() as connection:
            answer = ask(connection, case, versions[-1], scene)
        assert answer.errors <= set(case.served), acls
        assert not case.lists or scene.name(case.lists).encode() in answer.payload
        scene = Scene(root, case.has_member) if grants else scene
