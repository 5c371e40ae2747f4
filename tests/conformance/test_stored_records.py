"""What the brokers write in __consumer_offsets, as Kafka's own Java code decodes it."""

import base64
import json
import re
import subprocess
from uuid import UUID

from kafka_codec import key_of
from session import script
from test_consumer_groups import beat, enter, known_topic
from test_groups import commit, join, sync

from harness.paths import java_tool

# Times, a hash of the broker's own, and an epoch that Kafka rewrites at each heartbeat.
UNCOMPARED = re.compile("Timestamp|metadataHash|previousMemberEpoch")


def comparable(name, value):
    if isinstance(value, list):
        return [comparable(name, item) for item in value]
    if isinstance(value, dict):
        kept = [each for each in value if not UNCOMPARED.search(each)]
        return {key_of({"name": each}): comparable(each, value[each]) for each in kept}
    return UUID(bytes=base64.urlsafe_b64decode(value + "==")) if name == "topicId" else value


def note_latest_records(s, topic, decoder):
    """Of the keys that have the script's name in them. Returns those keys."""
    files = ",".join(map(str, sorted(s.node.partition_dir(topic).glob("*.log"))))
    command = [*java_tool("org.apache.kafka.tools.DumpLogSegments"), decoder, "--files", files]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    # Every script's records must be readable. Markers are not for the decoder.
    records = re.findall(
        r"(?m)^\| (?!.* endTxnMarker: ).*?(?: key: (\{.*\}) payload: (.*))?$", done.stdout
    )
    assert all(key and "rror" not in value[:6] for key, value in records), done.stdout
    latest = {key: value for key, value in records if s.name in key}
    for key, value in sorted(latest.items()):
        s.note(key, {"value": comparable("", json.loads(value)) if value[0] == "{" else value})
    s.note("the keys", {"keys": sorted(latest)})
    return [json.loads(key) for key in latest]


@script
def test_records_of_groups(s):
    name, topic_id = known_topic(s, partitions=2)
    member = join(s, f"{s.name}-classic", group_instance_id="one")
    sync(s, member)
    for partition in (0, 1):
        commit(s, f"{s.name}-simple", name, partition_index=partition, committed_leader_epoch=0)
    doomed = [{"name": name, "partitions": [{"partition_index": 1}]}]
    s.call("OffsetDelete", group_id=f"{s.name}-simple", topics=doomed)
    epoch = enter(s, "a", name, rack_id="east")["member_epoch"]
    beat(s, "a", epoch, topic_partitions=[{"topic_id": topic_id, "partitions": [0, 1]}])
    with s.only(lambda path: "interval" not in path):
        enter(s, "b", name, instance_id="two")
    beat(s, "a", epoch)
    keys = note_latest_records(s, "__consumer_offsets", "--offsets-decoder")
    assert {key["type"] for key in keys} == set("1235678")
