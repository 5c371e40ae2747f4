"""What a schema file says, once parsed. The language is described in src/wire/schemas/README.md."""

from __future__ import annotations

from dataclasses import dataclass, field

VERSION_MAX = 32767

# The C type of each built-in type.
PRIMITIVES = {
    "bool": "bool",
    "int8": "int8_t",
    "int16": "int16_t",
    "uint16": "uint16_t",
    "int32": "int32_t",
    "uint32": "uint32_t",
    "int64": "int64_t",
    "uint64": "uint64_t",
    "float64": "double",
    "uuid": "tm_uuid",
    "string": "tm_str",
    "bytes": "tm_bytes",
    "records": "wire_records",
}


class SchemaError(Exception):
    """A mistake in a schema, with the file and line at which it stands."""

    def __init__(self, where: str, problem: str) -> None:
        super().__init__(f"{where}: {problem}")


@dataclass(frozen=True)
class Versions:
    low: int = 0
    high: int = VERSION_MAX


@dataclass
class Field:
    where: str
    name: str
    type_name: str
    is_array: bool
    versions: Versions = Versions()
    nullable: Versions | None = None
    default: str | None = None
    tag: int | None = None
    struct: Struct | None = None


@dataclass
class Envelope:
    """What makes a struct a whole message."""

    versions: Versions
    flexible_from: int | None
    key: int | None


@dataclass
class Struct:
    where: str
    name: str
    role: str  # struct, message, peer, request or response
    envelope: Envelope | None = None
    fields: list[Field] = field(default_factory=list)


@dataclass
class Api:
    where: str
    name: str
    envelope: Envelope


@dataclass
class Schema:
    name: str
    uses: dict[str, str] = field(default_factory=dict)  # The line that names each file.
    structs: list[Struct] = field(default_factory=list)  # Each after those that it contains.
    apis: list[Api] = field(default_factory=list)
