"""What records hold: seeded JSON events, which compress about as real ones do."""

import functools
import random
from pathlib import Path

from harness.paths import BUILD

PAYLOAD_BYTES = 4 << 20  # More than any batch, so that no codec meets a repeat.


@functools.cache
def payload() -> bytes:
    rng = random.Random(1)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(3, 9))) for _ in range(500)]
    text = bytearray()
    while len(text) < PAYLOAD_BYTES:
        text += (
            f'{{"event_id":"{rng.getrandbits(64):016x}","user_id":{rng.randrange(100_000)},'
            f'"action":"{rng.choice(words[:8])}","path":"/{"/".join(rng.choices(words, k=3))}",'
            f'"status":{rng.choice([200, 200, 200, 404])},"duration_ms":{rng.randrange(900)}}}\n'
        ).encode()
    return bytes(text[:PAYLOAD_BYTES])


@functools.cache
def payload_file() -> Path:
    path = BUILD / "bench" / "load" / "payload"
    path.write_bytes(payload())
    return path
