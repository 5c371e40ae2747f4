"""Runs the chosen rows on each system in turn, and writes the results under build/bench."""

import argparse
import dataclasses
import resource
import shutil
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench import machine, systems
from bench.options import QUICK, Options
from bench.report import Report
from bench.results import BenchError, RowResult
from bench.rows import ROWS
from bench.rows.row import Row
from bench.testbed import Testbed
from bench.warm_up import warm_up
from harness.paths import BUILD

DISK_PER_PASS_BYTE = 12  # Three replicas of two passes, with as much again to spare.


def _parse_arguments() -> tuple[list[Row], list[str], Options]:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    default_rows = [row.name for row in ROWS if row.default]
    parser.add_argument("--rows", nargs="+", choices=[r.name for r in ROWS], default=default_rows)
    parser.add_argument("--systems", nargs="+", choices=systems.NAMES, default=systems.NAMES)
    parser.add_argument("--quick", action="store_true", help="tiny passes: figures mean little")
    parser.add_argument("--set", nargs="+", default=[], metavar="OPTION=NUMBER")
    arguments = parser.parse_args()
    options = QUICK if arguments.quick else Options()
    kinds = {option.name: option.type for option in dataclasses.fields(Options)}
    for pair in arguments.set:
        name, _, text = pair.partition("=")
        if name not in kinds:
            parser.error(f"no option is named {name!r}; there are {', '.join(kinds)}")
        try:
            value = int(text) if kinds[name] is int else float(text)
        except ValueError:
            parser.error(f"{name} takes a number, not {text!r}")
        if value < (least := 1 if kinds[name] is int else 0):
            parser.error(f"{name} must be at least {least}")
        options = dataclasses.replace(options, **{name: value})  # type: ignore[arg-type]
    chosen = [name for name in systems.NAMES if name in arguments.systems]
    return [row for row in ROWS if row.name in arguments.rows], chosen, options


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    def expire(*_: object) -> None:
        raise BenchError("out of time (see the options limit_s and row_limit_s)")

    if seconds <= 0:
        expire()
    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _run_row(bed: Testbed, row: Row, result: RowResult, report: Report, deadline: float) -> None:
    """A row that fails keeps the samples that it had checked, beside its error."""
    name = bed.system.name
    limit_s = bed.options.row_limit_s + row.fixed_s(bed.options)
    began = time.monotonic()
    try:
        if row.warm and not bed.warm:
            print(f"{name}: warming up", flush=True)
            with _time_limit(deadline - time.monotonic()):
                report.warm_ups[name] = warm_up(bed)
        print(f"{name}: {row.name}", flush=True)
        began = time.monotonic()
        with _time_limit(min(limit_s, deadline - began)):
            for sample in row.measure(bed):
                result.add(name, sample)
            bed.end_row()
    except Exception as error:  # Whatever it was, the other rows still run.
        traceback.print_exc()
        result.errors[name] = str(error).partition("\n")[0] or type(error).__name__
        bed.abandon_row()
    result.seconds[name] = time.monotonic() - began


def _run(rows: Sequence[Row], report: Report, directory: Path) -> None:
    began = time.monotonic()
    deadline = began + report.options.limit_s
    kafka_figures: dict[str, list[float]] = {}
    # Kafka goes first, since its peak sets a rate for tidemark.
    for system in sorted(report.systems, key=lambda system: system.name != systems.KAFKA):
        bed = Testbed(system, report.options, directory / system.name, kafka_figures)
        bed.preparations = [row.prepare for row in rows if row.prepare and row.runs_on(system.name)]
        try:
            for row, result in zip(rows, report.rows, strict=True):
                if row.runs_on(system.name):
                    deadline += row.fixed_s(report.options)
                    _run_row(bed, row, result, report, deadline)
                    report.facts |= {f"{k} client": v for k, v in bed.client_versions.items()}
                    report.seconds = time.monotonic() - began
                    report.save(directory)
        finally:
            bed.close()


def main() -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the nodes on the way out.
    _, descriptors_max = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors_max, descriptors_max))
    rows, names, options = _parse_arguments()
    started = time.strftime("%Y-%m-%dT%H-%M-%SZ", time.gmtime())
    directory = BUILD / "bench" / started
    directory.mkdir(parents=True)
    needed = options.pass_bytes * DISK_PER_PASS_BYTE
    needed += options.stored_bytes if any(row.name == "restart" for row in rows) else 0
    if shutil.disk_usage(directory).free < needed:
        sys.exit(f"bench: {directory} needs {needed >> 20} MiB free")
    report = Report(
        started,
        options,
        [systems.system_named(name, options) for name in names],
        machine.describe(names, directory),
        [RowResult(row.name, row.title.format(**dataclasses.asdict(options))) for row in rows],
    )
    _run(rows, report, directory)
    report.save(directory.parent)
    print(f"\n{report.as_markdown()}\nResults and logs are in {directory}")
    return int(any(row.errors for row in report.rows))


if __name__ == "__main__":
    sys.exit(main())
