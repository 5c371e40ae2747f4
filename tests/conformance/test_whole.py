"""That the scripts and the manual leave nothing out. The name sorts last, so this runs last."""

import re

import pytest


def test_manual_lists_the_served_versions(brokers, manual):
    rows = re.findall(r"(?m)^\| \d+ \| (\w+) \| (\d+)(?:-(\d+))? \|", manual)
    listed = {api: range(int(low), int(high or low) + 1) for api, low, high in rows}
    assert listed == brokers.served


def test_every_served_version_was_compared(request, brokers):
    if request.config.getoption("keyword") or request.config.args != ["tests/conformance"]:
        pytest.skip("only some scripts ran")
    served = {(api, version) for api, versions in brokers.served.items() for version in versions}
    assert sorted(served - brokers.used) == []
