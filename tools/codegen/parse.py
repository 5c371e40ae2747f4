"""Reads the text of one schema file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from model import VERSION_MAX, Api, Envelope, Field, Schema, SchemaError, Struct, Versions

NAME = re.compile(r"[a-z][a-z0-9_]*")
RANGE = re.compile(r"(\d+)(?:(\+)|-(\d+))?")


@dataclass
class Line:
    where: str
    words: list[str]
    opens_block: bool

    def error(self, problem: str) -> SchemaError:
        return SchemaError(self.where, problem)

    def name(self, text: str) -> str:
        if not NAME.fullmatch(text):
            raise self.error(f'"{text}" is not a snake_case name')
        return text

    def number(self, text: str) -> int:
        if not text.isdecimal() or int(text) > VERSION_MAX:
            raise self.error(f'"{text}" is not a number from 0 to {VERSION_MAX}')
        return int(text)

    def versions(self, text: str) -> Versions:
        match = RANGE.fullmatch(text)
        if not match:
            raise self.error(f'"{text}" is not a version range such as 3, 3+ or 3-7')
        low = self.number(match[1])
        high = VERSION_MAX if match[2] else self.number(match[3] or match[1])
        if high < low:
            raise self.error(f"the range {text} is empty")
        return Versions(low, high)

    def options(self, words: list[str], allowed: tuple[str, ...]) -> dict[str, str]:
        options: dict[str, str] = {}
        for word in words:
            key, _, value = word.partition("=")
            if key not in allowed:
                raise self.error(f'"{word}" is none of: {", ".join(allowed) or "(no options)"}')
            if key in options:
                raise self.error(f"{key} is given twice")
            options[key] = value
        return options


def split_lines(path: str, text: str) -> Iterator[Line]:
    for number, raw in enumerate(text.splitlines(), 1):
        words = raw.partition("#")[0].split()
        if words:
            opens_block = words[-1] == "{" and len(words) > 1
            yield Line(f"{path}:{number}", words[:-1] if opens_block else words, opens_block)


def parse_envelope(line: Line, keyed: bool) -> Envelope:
    required = ("key", "versions", "flexible") if keyed else ("versions", "flexible")
    options = line.options(line.words[2:], required)
    for option in required:
        if option not in options:
            raise line.error(f"{option}= is missing")
    versions = line.versions(options["versions"])
    if versions.high == VERSION_MAX:
        raise line.error("a message states its highest version")
    flexible = None if options["flexible"] == "none" else line.number(options["flexible"])
    return Envelope(versions, flexible, line.number(options["key"]) if keyed else None)


class Parser:
    def __init__(self, name: str, path: str, text: str) -> None:
        self.schema = Schema(name)
        self.lines = split_lines(path, text)

    def parse(self) -> Schema:
        for line in self.lines:
            self.declaration(line)
        return self.schema

    def declaration(self, line: Line) -> None:
        keyword = line.words[0]
        if keyword not in ("use", "struct", "message", "peer", "api") or len(line.words) < 2:
            raise line.error("expected use, struct, message, peer or api, and a name")
        if line.opens_block == (keyword == "use"):
            raise line.error('use has no block; every other declaration ends with "{"')
        name = line.name(line.words[1])
        if keyword == "api":
            self.api(line, name)
        elif keyword in ("message", "peer"):
            self.body(
                line, Struct(line.where, name, keyword, parse_envelope(line, keyword == "peer"))
            )
        else:
            line.options(line.words[2:], ())
            if keyword == "use":
                self.schema.uses[name] = line.where
            else:
                self.body(line, Struct(line.where, name, keyword))

    def api(self, line: Line, name: str) -> None:
        envelope = parse_envelope(line, keyed=True)
        for role in ("request", "response"):
            start = self.next_line(line)
            if start.words != [role] or not start.opens_block:
                raise start.error(f'expected "{role} {{"')
            self.body(start, Struct(start.where, f"{name}_{role}", role, envelope))
        end = self.next_line(line)
        if end.words != ["}"]:
            raise end.error('expected "}"')
        self.schema.apis.append(Api(line.where, name, envelope))

    def next_line(self, opener: Line) -> Line:
        line = next(self.lines, None)
        if line is None:
            raise opener.error("this block is never closed")
        return line

    def body(self, opener: Line, struct: Struct) -> None:
        while (line := self.next_line(opener)).words != ["}"]:
            struct.fields.append(self.field(line))
        self.schema.structs.append(struct)

    def field(self, line: Line) -> Field:
        if len(line.words) < 2:
            raise line.error("a field is a name and a type")
        name, type_text, *rest = line.words
        type_name = line.name(type_text.removeprefix("[]"))
        field = Field(line.where, line.name(name), type_name, type_text.startswith("[]"))
        if rest and rest[0][0].isdecimal():
            field.versions = line.versions(rest.pop(0))
        options = line.options(rest, ("nullable", "default", "tag"))
        if "nullable" in options:
            field.nullable = line.versions(options["nullable"] or "0+")
        if "tag" in options:
            field.tag = line.number(options["tag"])
        field.default = options.get("default")
        if line.opens_block:
            self.body(line, Struct(line.where, type_name, "struct"))
        return field
