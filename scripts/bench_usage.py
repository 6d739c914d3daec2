"""This module holds the benchmark's parts that time the quick commands, `verify` and the wiring."""

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from bench_measure import Command, Cost, Runner, measure, measure_in_turns
from bench_table import ResultTable
from bench_workspace import BenchOptions, Workspace
from time_probe import BARE_SCRIPT, WIRING_SCRIPT

from tfenv.platforms import site_packages_in
from tfenv.store import Environment

START_UP_ROUNDS = 15
VERIFY_ROUNDS = 3

# These are the targets. The first two are multiples of the time that the comparison takes.
START_UP_LIMIT = 2.5
VERIFY_LIMIT = 1.2
WIRING_LIMIT_MILLISECONDS = 2


def time_start_up(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time the quick commands beside a Python that only imports typer."""
    name = _find_or_create_environment(workspace, options).name
    commands: dict[str, Runner] = {
        "--help": partial(workspace.run_tfenv, "--help"),
        "plan": partial(workspace.run_tfenv, "plan", "--tf", options.conda_tensorflow),
        "list": partial(workspace.run_tfenv, "list"),
        "run": partial(workspace.run_tfenv, "run", "--name", name, "true"),
    }
    baseline = "import typer"
    run_baseline = partial(_run_python, sys.executable, "import typer", workspace)
    costs = measure_in_turns({baseline: run_baseline, **commands}, START_UP_ROUNDS)
    for command in commands:
        table.add_comparison(f"`tfenv {command}`", costs, ours=command, peer=baseline, limit=START_UP_LIMIT)


def time_verify(workspace: Workspace, options: BenchOptions, table: ResultTable) -> None:
    """Time `tfenv verify` beside a bare script that trains the same model, and time the wiring."""
    environment = Environment(_find_or_create_environment(workspace, options))
    baseline = "a bare script"
    runners: dict[str, Runner] = {
        "tfenv": partial(workspace.run_tfenv, "verify", environment.prefix),
        baseline: partial(_run_python, environment.python, BARE_SCRIPT, workspace),
    }
    costs = measure_in_turns(runners, VERIFY_ROUNDS)
    # The memory that the probe takes is TensorFlow's, so it does not count against tfenv.
    table.add_comparison("`tfenv verify`", costs, peer=baseline, limit=VERIFY_LIMIT, counts_memory=False)
    if environment.target.cuda:
        _time_wiring(environment, table)


def _time_wiring(environment: Environment, table: ResultTable) -> None:
    site_packages = site_packages_in(environment.prefix, environment.target.python)
    command: Command = [environment.python, "-S", "-c", WIRING_SCRIPT, site_packages]
    seconds = [float(subprocess.check_output(command)) for _ in range(START_UP_ROUNDS)]
    milliseconds = statistics.median(seconds) * 1000
    table.add_measurement(
        "Wiring at start-up",
        result=f"{milliseconds:.2f} ms",
        target=f"{WIRING_LIMIT_MILLISECONDS} ms",
        met=milliseconds < WIRING_LIMIT_MILLISECONDS,
    )


def _run_python(python: str | Path, program: str, workspace: Workspace) -> Cost:
    return measure([[python, "-c", program]], variables={}, cwd=workspace.root)


def _find_or_create_environment(workspace: Workspace, options: BenchOptions) -> Path:
    if not workspace.list_environments():
        workspace.create_environment("--tf", options.conda_tensorflow, "--device", options.device)
    return workspace.list_environments()[0]
