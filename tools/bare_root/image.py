"""Carries out the Dockerfile with no Docker: a bare root stands for each stage's base image."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from tools.bare_root.root import CHECKOUT, Root, Roots

BASE_IMAGE = "debian:12-slim"


@dataclass
class Stage:
    root: Root
    user: str = "root"
    directory: str = "/"
    entrypoint: str = ""
    arguments: str = ""
    health_check: str = ""


def _instructions() -> Iterator[tuple[str, str]]:
    lines = (CHECKOUT / "Dockerfile").read_text().splitlines()
    text = "\n".join(line for line in lines if line and not line.startswith("#"))
    for line in text.replace("\\\n", "").splitlines():
        name, rest = line.split(" ", 1)
        yield name, rest


def _copy(words: list[str], stages: dict[str, Stage], stage: Stage) -> None:
    *options, pattern, target = words
    if pattern == ".":
        tar = subprocess.check_output(["git", "-C", CHECKOUT, "archive", "HEAD"])
        subprocess.run(["tar", "-x", "-C", stage.root.inside(target)], input=tar, check=True)
        return
    source = stages[options[0].removeprefix("--from=")].root.path if options else CHECKOUT
    files = list(source.glob(pattern.lstrip("/")))
    subprocess.run(["cp", *files, stage.root.inside(target)], check=True)


def _apply(name: str, rest: str, stages: dict[str, Stage], stage: Stage) -> None:
    match name:
        case "RUN":
            stage.root.run(f"sh -c {shlex.quote(rest)}", stage.user, stage.directory)
        case "COPY":
            _copy(rest.split(), stages, stage)
        case "WORKDIR":
            stage.directory = rest
            stage.root.inside(rest).mkdir(parents=True, exist_ok=True)
        case "USER":
            stage.user = rest
        case "ENTRYPOINT":
            stage.entrypoint = shlex.join(json.loads(rest))
        case "CMD":
            stage.arguments = shlex.join(json.loads(rest))
        case "HEALTHCHECK":
            stage.health_check = shlex.join(json.loads(rest.partition("CMD ")[2]))
        case "VOLUME" | "EXPOSE":
            pass  # These matter only to an engine.
        case _:
            raise SystemExit(f"the Dockerfile has {name}, which this cannot stand in for")


def build_image(roots: Roots) -> Stage:
    stages: dict[str, Stage] = {}
    for name, rest in _instructions():
        if name == "FROM":
            base, _, alias = rest.partition(" AS ")
            if base != BASE_IMAGE:
                raise SystemExit(f"a bare root stands for {BASE_IMAGE}, not for {base}")
            stages[alias] = stage = Stage(roots.fresh(f"image-{alias or 'final'}"))
        else:
            _apply(name, rest, stages, stage)
    return stages[""]
