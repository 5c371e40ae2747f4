"""Joins fields to the structs that they name, and refuses what the codec cannot honour."""

from __future__ import annotations

import re

from model import PRIMITIVES, Field, Schema, SchemaError, Struct

PEER_KEYS = range(1000, 1100)
SIZED_TYPES = ("string", "bytes", "records")
RESERVED_WORDS = frozenset(
    re.findall(
        r"\w+",
        """auto bool break case char const continue default do double else enum errno extern false
        float for goto if inline int linux long register restrict return short signed sizeof static
        struct switch true typedef union unix unsigned void volatile while""",
    )
)


def default_fits(field: Field, default: str) -> bool:
    if default == "null":
        return field.nullable is not None
    if field.is_array:
        return False
    if field.type_name == "bool":
        return default in ("true", "false")
    if field.type_name == "float64":
        return re.fullmatch(r"-?\d+(\.\d+)?", default) is not None
    integer = re.fullmatch(r"(u?)int(\d+)", field.type_name)
    if integer is None or not re.fullmatch(r"0|-?[1-9]\d*", default):
        return False
    span: int = 1 << int(integer[2])
    low = 0 if integer[1] else -span // 2
    return low <= int(default) < low + span


def check_field(field: Field) -> None:
    def refuse(problem: str) -> SchemaError:
        return SchemaError(field.where, f"{field.name}: {problem}")

    if field.name in RESERVED_WORDS:
        raise refuse("C reserves this name")
    if field.nullable and not (field.is_array or field.struct or field.type_name in SIZED_TYPES):
        raise refuse(f"{field.type_name} cannot be null")
    if field.default is not None and not default_fits(field, field.default):
        raise refuse(f'"{field.default}" cannot be its default')
    if field.struct and field.nullable and not field.is_array and field.default != "null":
        raise refuse("a nullable struct needs default=null")


def check_struct(struct: Struct) -> None:
    members: set[str] = set()
    tags: set[int] = set()
    for field in struct.fields:
        check_field(field)
        names = {field.name, f"{field.name}_count"} if field.is_array else {field.name}
        if clash := names & members:
            raise SchemaError(field.where, f"{struct.name} already has {min(clash)}")
        members |= names
        if field.tag in tags:
            raise SchemaError(field.where, f"{struct.name} already has tag {field.tag}")
        if field.tag is not None:
            tags.add(field.tag)


def check_tags_are_flexible(message: Struct, struct: Struct, first_version: int) -> None:
    assert message.envelope is not None
    flexible_from = message.envelope.flexible_from
    for field in struct.fields:
        first = max(first_version, field.versions.low)
        if field.tag is not None and (flexible_from is None or first < flexible_from):
            problem = (
                f"{field.name} has a tag, but {message.name} is not flexible in version {first}"
            )
            raise SchemaError(field.where, problem)
        if field.struct:
            check_tags_are_flexible(message, field.struct, first)


def check_unique(schemas: dict[str, Schema]) -> None:
    claimed: dict[str, str] = {}

    def claim(what: str, where: str) -> None:
        if what in claimed:
            raise SchemaError(where, f"{what} is taken, at {claimed[what]}")
        claimed[what] = where

    for schema in schemas.values():
        for struct in schema.structs:
            if struct.name in PRIMITIVES:
                raise SchemaError(struct.where, f"{struct.name} is a built-in type")
            claim(f"the name {struct.name}", struct.where)
            if struct.envelope and struct.role in ("peer", "request"):
                claim(f"key {struct.envelope.key}", struct.where)
                if (struct.envelope.key in PEER_KEYS) != (struct.role == "peer"):
                    raise SchemaError(struct.where, "keys 1000-1099 are for peer messages, alone")


def check_uses(schemas: dict[str, Schema], schema: Schema, users: tuple[str, ...]) -> None:
    for name, where in schema.uses.items():
        if name not in schemas:
            raise SchemaError(where, f"there is no {name}.schema")
        if name in users:
            raise SchemaError(where, f"{name}.schema uses itself")
        check_uses(schemas, schemas[name], (*users, name))


def link_fields(schemas: dict[str, Schema], schema: Schema) -> None:
    visible = {struct.name: struct for name in schema.uses for struct in schemas[name].structs}
    for struct in schema.structs:
        for field in struct.fields:
            if field.type_name in PRIMITIVES:
                continue
            if field.type_name not in visible:
                problem = f"{field.type_name} is not declared above, or in a file named by use"
                raise SchemaError(field.where, problem)
            field.struct = visible[field.type_name]
        visible[struct.name] = struct


def resolve(schemas: dict[str, Schema]) -> None:
    check_unique(schemas)
    for schema in schemas.values():
        check_uses(schemas, schema, (schema.name,))
        link_fields(schemas, schema)
    for schema in schemas.values():
        for struct in schema.structs:
            check_struct(struct)
            if struct.envelope:
                check_tags_are_flexible(struct, struct, struct.envelope.versions.low)
