"""Reading and changing settings."""

from session import script

TOPIC, BROKER = 2, 4
SET, DELETE, APPEND, SUBTRACT = range(4)
TOPIC_SETTINGS = (
    "Topic settings",
    *("quorum.required.acks", "remote.*", "local.retention.*", "compression.*.level"),
    *("errors.deadletterqueue.group.enable", "max.decompressed.message.bytes", "preallocate"),
    *("segment.jitter.ms", "file.delete.delay.ms", "min.insync.replicas"),
)


def resource(kind, name, keys):
    return [{"resource_type": kind, "resource_name": name, "configuration_keys": keys}]


def wait_value(s, name, key, value, kind=TOPIC):
    s.until(
        lambda answer: [each["value"] for each in answer["results"][0]["configs"]] == [value],
        "DescribeConfigs",
        resources=resource(kind, name, [key]),
    )


def alter(s, api, name, configs, version=None, kind=TOPIC, **fields):
    resources = [{"resource_type": kind, "resource_name": name, "configs": configs}]
    s.call(api, version, resources=resources, **fields)


def change(s, name, key, operation, value, **fields):
    configs = [{"name": key, "config_operation": operation, "value": value}]
    alter(s, "IncrementalAlterConfigs", name, configs, **fields)


@script
def test_describe_configs(s):
    name, _ = s.topic(max_message_bytes="5000")
    keys = ["max.message.bytes", "cleanup.policy", "no.such"]
    for version in s.versions("DescribeConfigs"):
        for synonyms in (False, True):
            asked = resource(TOPIC, name, keys)
            s.call("DescribeConfigs", version, resources=asked, include_synonyms=synonyms)
    for kind, target in [(TOPIC, "absent"), (TOPIC, "a b"), (BROKER, "9"), (BROKER, "x"), (9, "")]:
        s.call("DescribeConfigs", resources=resource(kind, target, None))
    keys = ["node.id", "broker.rack", "num.partitions", "log.retention.hours", "message.max.bytes"]
    with s.deliberate("Broker settings", "log.retention.hours", "node.id", "num.partitions"):
        s.call("DescribeConfigs", resources=resource(BROKER, "1", keys), include_synonyms=True)


@script
def test_defaults_of_a_topic(s):
    name, _ = s.topic()
    for keys in (None, []):
        with s.deliberate(*TOPIC_SETTINGS):
            s.call("DescribeConfigs", resources=resource(TOPIC, name, keys))


@script
def test_alter_configs(s):
    name, _ = s.topic(segment_ms="5000")
    for version in s.versions("AlterConfigs"):
        good = {"name": "retention.bytes", "value": f"10{version}"}
        alter(s, "AlterConfigs", name, [good], version)
        wait_value(s, name, "retention.bytes", good["value"])
    wait_value(s, name, "segment.ms", "604800000")
    for configs in ([good, good], [good | {"value": "x"}], [good | {"name": "no.such"}]):
        alter(s, "AlterConfigs", name, configs)
    alter(s, "AlterConfigs", name, [good | {"value": None}], validate_only=True)
    alter(s, "AlterConfigs", "absent", [good])


@script
def test_incremental_alter_configs(s):
    name, _ = s.topic()
    for version in s.versions("IncrementalAlterConfigs"):
        for operation, value, result in [
            (APPEND, "compact", "delete,compact"),
            (SUBTRACT, "delete", "compact"),
            (SET, "compact,delete", "compact,delete"),
            (DELETE, None, "delete"),
        ]:
            change(s, name, "cleanup.policy", operation, value, version=version)
            wait_value(s, name, "cleanup.policy", result)
    for operation, value in ((APPEND, "1"), (SET, None), (SET, "x")):
        change(s, name, "retention.ms", operation, value)
    with s.deliberate("IncrementalAlterConfigs with an unknown operation", "error_code"):
        change(s, name, "retention.ms", 9, "1")
    change(s, name, "no.such", SET, "1")
    change(s, "absent", "retention.ms", SET, "1")
    change(s, name, "retention.ms", SET, "1", validate_only=True)
    wait_value(s, name, "retention.ms", "-1")


@script
def test_settings_of_brokers(s):
    for broker in ("", "1"):
        change(s, broker, "log.retention.bytes", SET, "123456789", kind=BROKER)
        wait_value(s, broker, "log.retention.bytes", "123456789", BROKER)
        change(s, broker, "log.retention.bytes", DELETE, None, kind=BROKER)
        wait_value(s, "1", "log.retention.bytes", "-1", BROKER)
        change(s, broker, "node.id", SET, "4", kind=BROKER)
        change(s, broker, "log.retention.bytes", SET, "x", kind=BROKER)
    change(s, "x", "log.retention.bytes", SET, "1", kind=BROKER)
