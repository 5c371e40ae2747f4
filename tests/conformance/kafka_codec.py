"""Any Kafka message as a dict with snake_case keys, by the definitions inside Kafka's own jar."""

import functools
import json
import re
import struct
import zipfile
from io import BytesIO
from uuid import UUID

from harness.paths import BUILD

NUMBERS = {"bool": "?", "int8": "b", "int16": "h", "uint16": "H", "int32": "i", "int64": "q"}
NUMBERS["float64"] = "d"
NO_ID = UUID(int=0)


@functools.cache
def definitions():
    (jar,) = (BUILD / "kafka" / "lib").glob("kafka-clients-*.jar")
    with zipfile.ZipFile(jar) as archive:
        names = [n for n in archive.namelist() if re.fullmatch(r"common/message/\w+\.json", n)]
        texts = [re.sub(r"(?m)^\s*//.*", "", archive.read(name).decode()) for name in names]
    return {each["name"]: each for each in map(json.loads, texts)}


def api_names():
    requests = [each for each in definitions().values() if each["type"] == "request"]
    return {each["apiKey"]: each["name"].removesuffix("Request") for each in requests}


def key_of(field):
    return re.sub("([^A-Z])([A-Z])", r"\1_\2", field["name"]).lower()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def read_varint(source):
    (byte,) = source.read(1)
    return byte if byte < 128 else byte & 127 | read_varint(source) << 7


def read_number(source, code):
    return struct.unpack(">" + code, source.read(struct.calcsize(code)))[0]


class Codec:
    """For one version of one message. Keys that the version lacks are left out when encoding."""

    def __init__(self, name, version):
        self.definition = definitions()[name]
        self.version = version
        self.flexible = self._within(self.definition["flexibleVersions"])

    def encode(self, values):
        return self._encode_struct(self.definition["fields"], values)

    def decode(self, source):
        return self._decode_struct(self.definition["fields"], source)

    def _within(self, versions):
        if versions == "none":
            return False
        low, _, high = versions.replace("+", "-32767").partition("-")
        return int(low) <= self.version <= int(high or low)

    def _present(self, fields, tagged):
        return [f for f in fields if self._within(f["versions"]) and ("tag" in f) == tagged]

    def _members(self, field):
        shared = {each["name"]: each["fields"] for each in self.definition.get("commonStructs", [])}
        return field.get("fields") or shared[field["type"].removeprefix("[]")]

    def _is_nullable(self, field):
        return self._within(field.get("nullableVersions", "none"))

    def _default(self, field):
        kind, stated = field["type"], str(field.get("default", ""))
        if stated == "null" and self._is_nullable(field):
            return None
        if kind in NUMBERS:
            return stated.lower() == "true" if kind == "bool" else int(stated or "0", 0)
        simple = {"string": stated, "bytes": b"", "records": None, "uuid": NO_ID}
        return [] if kind.startswith("[]") else simple.get(kind, {})

    def _encode_struct(self, fields, values):
        assert not (unknown := set(values) - set(map(key_of, fields))), f"no field {unknown}"
        parts = [
            self._encode(field, field["type"], values.get(key_of(field), self._default(field)))
            for field in self._present(fields, tagged=False)
        ]
        return b"".join(parts) + (b"\0" if self.flexible else b"")

    def _encode(self, field, kind, value):
        if kind in NUMBERS:
            return struct.pack(">" + NUMBERS[kind], value)
        if kind == "uuid":
            return value.bytes
        if kind[0].isupper():
            if value is None:
                return b"\xff"
            is_marked = kind == field["type"] and self._is_nullable(field)
            return b"\1" * is_marked + self._encode_struct(self._members(field), value)
        value = value.encode() if isinstance(value, str) else value
        size = -1 if value is None else len(value)
        prefix = struct.pack(">h" if kind == "string" else ">i", size) if not self.flexible else b""
        if kind.startswith("[]"):
            value = b"".join(self._encode(field, kind[2:], item) for item in value or [])
        return (prefix or varint(size + 1)) + (value or b"")

    def _decode_struct(self, fields, source):
        values = {
            key_of(field): self._decode(field, field["type"], source)
            for field in self._present(fields, tagged=False)
        }
        tagged = {int(field["tag"]): field for field in self._present(fields, tagged=True)}
        for _ in range(read_varint(source) if self.flexible else 0):
            field = tagged[read_varint(source)]
            content = BytesIO(source.read(read_varint(source)))
            values[key_of(field)] = self._decode(field, field["type"], content)
        return values

    def _decode(self, field, kind, source):
        if kind in NUMBERS:
            return read_number(source, NUMBERS[kind])
        if kind == "uuid":
            return UUID(bytes=source.read(16))
        if kind[0].isupper():
            if kind == field["type"] and self._is_nullable(field) and read_number(source, "b") < 0:
                return None
            return self._decode_struct(self._members(field), source)
        if self.flexible:
            size = read_varint(source) - 1
        else:
            size = read_number(source, "h" if kind == "string" else "i")
        if size < 0:
            assert self._is_nullable(field), f"{field['name']} may not be null"
            return None
        if kind.startswith("[]"):
            return [self._decode(field, kind[2:], source) for _ in range(size)]
        return source.read(size).decode() if kind == "string" else source.read(size)


def encode_request(api, version, fields):
    codec = Codec(f"{api}Request", version)
    header = struct.pack(">hhih", codec.definition["apiKey"], version, 7, 6) + b"script"
    return header + (b"\0" if codec.flexible else b"") + codec.encode(fields)


def decode_response(api, version, payload):
    codec, source = Codec(f"{api}Response", version), BytesIO(payload)
    assert read_number(source, "i") == 7
    if codec.flexible and api != "ApiVersions":
        assert read_varint(source) == 0
    answer = codec.decode(source)
    assert source.read() == b"", "bytes follow the answer"
    return answer
