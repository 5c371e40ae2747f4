"""Setting and reading quotas. An entity maps "user" and "client-id" to a name, or to DEFAULT."""

from collections.abc import Mapping
from typing import Any

from harness.client import Client
from harness.protocol import Error, Message
from harness.waiting import wait_for

DEFAULT = None
PRODUCE, CONSUME = "producer_byte_rate", "consumer_byte_rate"

Entity = Mapping[str, str | None]
Rates = Mapping[str, float | None]  # None removes one.


def quota_entry(entity: Entity, rates: Rates) -> dict[str, Any]:
    return {
        "entity": [{"entity_type": kind, "entity_name": name} for kind, name in entity.items()],
        "ops": [{"key": k, "value": v or 0.0, "remove": v is None} for k, v in rates.items()],
    }


def try_alter_quota(client: Client, entity: Entity, rates: Rates, **fields: Any) -> Message:
    entries = [quota_entry(entity, rates)]
    return client.call(None, "AlterClientQuotas", 1, entries=entries, **fields).entries[0]


def rates_of(client: Client, entity: Entity, broker: int | None = None) -> dict[str, float]:
    components = [
        {"entity_type": kind, "match_type": int(name is DEFAULT), "match": name}
        for kind, name in entity.items()
    ]
    answer = client.call(broker, "DescribeClientQuotas", 1, components=components, strict=True)
    return {value.key: value.value for entry in answer.entries for value in entry.values}


def set_quota(client: Client, entity: Entity, rates: Rates) -> None:
    """Returns once every broker that can answer has it."""
    answer = try_alter_quota(client, entity, rates)
    assert answer.error_code == Error.NONE, answer

    def lacking() -> list[Rates]:
        # Connections are dealt to a node's loops in turn, and each loop has its own image.
        found = [rates_of(client, entity, node.id) for node in client.reachable() for _ in range(3)]
        return [each for each in found if any(each.get(k) != v for k, v in rates.items())]

    wait_for(lambda: not lacking(), "every broker to have the quota")
