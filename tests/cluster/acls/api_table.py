"""The permission that each row of the server's API table states."""

import re
from typing import NamedTuple

from harness.acls import CLUSTER
from harness.paths import ROOT

NEED = re.compile(r"\b(ONE|EACH|EACH_OR_CLUSTER|ON_CLUSTER|CLUSTER_EITHER)\(([^()]*)\)")


class Need(NamedTuple):
    operation: str
    resource: str
    or_cluster: str | None = None

    def __str__(self):
        other = f" or {self.or_cluster} on Cluster" if self.or_cluster else ""
        return f"{self.operation} on {self.resource}{other}"


def camel(name):
    return name.strip().title().replace("_", "")


def need_of(macro, arguments):
    operation, *rest = map(camel, arguments.split(","))
    if macro in ("ON_CLUSTER", "CLUSTER_EITHER"):
        return Need(operation, CLUSTER, rest[0] if macro == "CLUSTER_EITHER" else None)
    return Need(operation, rest[0], rest[1] if macro == "EACH_OR_CLUSTER" else None)


def read_table():
    source = (ROOT / "src/server/api/table.c").read_text()
    rows = source.split("api_spec specs[] = {")[1].split("\n};")[0]
    table = {}
    for name, row in re.findall(r"ROW\(&wire_(\w+)_api,(.*?)(?=ROW\(|\Z)", rows, re.DOTALL):
        table[camel(name)] = [need_of(*found) for found in NEED.findall(row)]
        assert bool(table[camel(name)]) != bool(re.search(r"\bOPEN\b", row)), row
    assert len(table) == rows.count("&wire_"), "a row is not written with ROW"
    return table


TABLE = read_table()
