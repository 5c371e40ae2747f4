"""Strikes a real cluster with faults under load, and checks that it kept its promises."""

import argparse
import faulthandler
import random
import shutil
import subprocess
import sys
import traceback
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from chaos import sandbox
from chaos.checker import Violation
from chaos.rig import Rig
from chaos.schedule import Kind, Round, Trait, rounds
from chaos.trial import Trial
from harness.paths import BUILD

VIOLATIONS_SHOWN = 20
KINDS = {kind.label: kind for kind in Kind}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="chaos", description=__doc__)
    add = parser.add_argument
    add("--faults", type=int, default=500)
    add("--seed", type=int, default=random.randrange(1_000_000))
    add("--kinds", nargs="+", choices=KINDS, default=[], help="the default is all that are safe")
    add("--flush", action="store_true", help="set log.flush.before.ack, and allow power-loss-all")
    add("--acks-1", action="store_true", help="a control: hold acks=1 to the promise, and fail")
    add("--transfers", action="store_true", help="add read-process-write in transactions")
    add("--skip-if-unable", action="store_true", help="succeed where no sandbox can be made")
    arguments = parser.parse_args()
    if arguments.faults < 1:
        parser.error("--faults must be at least 1")
    safe = [kind for kind in Kind if arguments.flush or Trait.NEEDS_FLUSH not in kind.traits]
    arguments.kinds = [KINDS[label] for label in arguments.kinds] or safe
    if unsafe := [kind.label for kind in arguments.kinds if kind not in safe]:
        parser.error(f"nothing is promised through {unsafe[0]} without --flush")
    return arguments


def _run(trial: Trial, plan: Sequence[Round], arguments: argparse.Namespace) -> list[Violation]:
    try:
        trial.start(arguments.acks_1, arguments.transfers)
        for round_ in plan:
            names = ", ".join(map(str, round_.faults))
            print(f"{trial.history.now():6.1f} s  {trial.faults_done + 1:4}  {names}", flush=True)
            trial.play(round_)
        return trial.finish()
    except (AssertionError, OSError, subprocess.TimeoutExpired) as error:
        traceback.print_exc()
        with (trial.rig.cluster.directory / "threads.txt").open("w") as file:
            faulthandler.dump_traceback(file)
        return [Violation("run stopped", str(error))]
    finally:
        trial.rig.cluster.close()


def _summarise(trial: Trial, plan: Sequence[Round]) -> None:
    done = [fault for round_ in plan for fault in round_.faults][: trial.faults_done]
    tally = Counter(fault.kind.label for fault in done)
    writes = trial.history.writes
    acknowledged = sum(write.acknowledged_at is not None for write in writes)
    print("Faults:", ", ".join(f"{count} {label}" for label, count in sorted(tally.items())))
    print("Effects:", ", ".join(f"{count} {what}" for what, count in trial.rig.effects.items()))
    print(
        f"Records: {len(writes)} sent, {acknowledged} acknowledged, {len(trial.history.reads)} read"
    )
    print(f"Slowest recovery: {trial.slowest_recovery_s:.1f} s")


def _report_failure(trial: Trial, violations: Sequence[Violation], directory: Path) -> None:
    trial.history.save(directory / "history.jsonl")
    (directory / "violations.txt").write_text("".join(f"{v}\n" for v in violations))
    trial.rig.keep_data()
    print(*violations[:VIOLATIONS_SHOWN], sep="\n")
    print(f"{len(violations)} violations. Logs, data and the history are in {directory}")


def main() -> int:
    arguments = _parse_arguments()
    if not sandbox.is_inside():
        if (obstacle := sandbox.obstacle()) is None:
            return sandbox.rerun_inside()
        print(f"chaos: NOT RUN: {obstacle}", file=sys.stderr)
        return 0 if arguments.skip_if_unable else 2

    print(f"chaos: {arguments.faults} faults, seed {arguments.seed}", flush=True)
    directory = BUILD / "chaos" / f"seed-{arguments.seed}"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    plan = list(rounds(arguments.seed, arguments.faults, arguments.kinds))
    trial = Trial(
        Rig(directory, {"log.flush.before.ack": arguments.flush}), directory, arguments.seed
    )
    violations = _run(trial, plan, arguments)
    _summarise(trial, plan)
    if violations:
        _report_failure(trial, violations, directory)
    print(
        f"chaos: {'FAILED' if violations else 'clean'} after {trial.faults_done} faults, "
        f"seed {arguments.seed}, {trial.history.now():.0f} s"
    )
    return int(bool(violations))


if __name__ == "__main__":
    sys.exit(main())
