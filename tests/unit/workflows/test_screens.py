"""Snapshots hold what `create`, a failed `verify` and `explain` show in a terminal of 80 columns.

The commands are real, on tiny packages. Only the probe is replaced, by made-up stages.
"""

import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.made_up_runs import GPU_STACK, NO_CARD, RTX_3060, raised, run_on
from tests.unit.screens import ROWS, check_snapshot, count_rows, pretend_terminal
from tests.unit.workflows.toys import FLAGS, PYTHON, TENSORFLOW
from tfenv.cli import output
from tfenv.cli.terminal import Terminal
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.report import NodeReport, Report
from tfenv.platforms import current_platform
from tfenv.probe.model import STAGES, Stage
from tfenv.util.paths import home_dir

HARMLESS_LOG = """\
I port.cc:113] oneDNN custom operations are on. You may see slightly different numerical results
E cuda_dnn.cc:9261] Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN
W py_utils.cc:38] TF-TRT Warning: Could not find TensorRT
"""
CUDNN_ERROR = "E cuda_dnn.cc:447] Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.9.4.\n"

TRAINED = run_on(
    "CPU",
    Stage("import", "passed", facts={"version": TENSORFLOW}),
    *(Stage(name, "skipped") for name in ("libraries", "driver", "multi-gpu")),
)
BROKEN_IMPORT = run_on(
    "CPU",
    Stage("interpreter", "passed", 0.1, f"Python {PYTHON}.0"),
    Stage("libraries", "skipped", detail="no CUDA is needed"),
    Stage("driver", "skipped", detail="no NVIDIA driver is needed"),
    replace(raised("import", "ModuleNotFoundError: No module named 'numpy'"), seconds=0.4),
    *(Stage(name, "skipped", detail="TensorFlow did not import") for name in STAGES[4:]),
)


@pytest.fixture
def show(cli, monkeypatch, tmp_path):
    """Run a command in a terminal, and return its screen. Every machine looks like Ada's Linux."""
    replacements = {
        str(home_dir()): "/home/ada/.local/share/tfenv",
        str(tmp_path): "/home/ada/study",
        "\\": "/",
        "Scripts/python.exe": "bin/python",
        current_platform(): "linux-64",
        f"Python {PYTHON}": "Python 3.12",
    }
    wrap_line = output.wrap_line

    def mask_and_wrap(line, width):
        for real, shown in replacements.items():
            line = line.replace(real, shown)
        return wrap_line(re.sub(r"\b[\d.]+ k?B\b", "9 kB", line), width)

    def run(*words):
        pretend_terminal(monkeypatch)
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", sys.stdout)
            patch.setattr(output, "wrap_line", mask_and_wrap)
            patch.setattr("tfenv.editors.instructions.find_installed_spyders", lambda: iter(()))
            return f"$ tfenv {words[0]}\n{cli(*words).stdout}"

    return run


@pytest.fixture
def replay(monkeypatch):
    """Make the probe report this run, on a machine with no card."""

    def use(run):
        def run_probe(*_, on_stage, **__):
            for stage in run.stages if on_stage else ():
                on_stage(stage)
            return (run,)

        monkeypatch.setattr("tfenv.diagnose.verify.probe_setup.run_probe", run_probe)
        host = replace(NO_CARD, platform=current_platform())
        for workflow in ("create", "verify"):
            monkeypatch.setattr(f"tfenv.workflows.{workflow}.detect_host", lambda *_, **__: host)

    return use


def test_the_snapshot_of_create(empty_cache, locked_project, show, replay):
    replay(TRAINED)
    screen = show("create")
    assert count_rows(screen) <= ROWS
    assert screen.endswith("  tfenv run train.py\n")
    check_snapshot("create", screen)

    in_full = show("create", "--verbose")
    assert re.search(r"^passed  training +0\.0 s", in_full, re.MULTILINE)


def test_create_gives_the_minor_reasons_only_with_verbose(show):
    words = ("create", *FLAGS, "--dry-run")
    assert 0 < show(*words).count("\n  - ") < show(*words, "--verbose").count("\n  - ")


def test_a_failed_create_shows_every_stage_and_no_advice_for_editors(show, replay):
    replay(BROKEN_IMPORT)
    screen = show("create", *FLAGS, "--name", "toy")
    assert re.findall(r"^(?:passed|failed|skipped) +([\w-]+)", screen, re.MULTILINE) == list(STAGES)
    assert ("PyCharm" in screen, "`tfenv verify toy`" in screen) == (False, True)


def test_the_snapshot_of_a_failed_verify(environment, show, replay):
    metadata = next(environment.prefix.rglob("numpy-*.dist-info"))
    metadata.rename(metadata.with_suffix(".gone"))
    replay(BROKEN_IMPORT)
    check_snapshot("verify_failed", show("verify", "toy"))


def test_the_snapshot_of_explain(show):
    Path("train.log").write_text(HARMLESS_LOG + CUDNN_ERROR)
    check_snapshot("explain", show("explain", "train.log"))
    assert show("explain", "train.log", "--verbose").count("[harmless]") == 3


@pytest.mark.parametrize(
    ("error", "count"), [("", 3), ("Traceback (most recent call last):\nKeyError: 1", 0)]
)
def test_harmless_notes_are_in_full_only_if_nothing_else_is_wrong(show, error, count):
    Path("train.log").write_text(HARMLESS_LOG + error)
    assert show("explain", "train.log").count("[harmless]") == count


@pytest.mark.parametrize("verbose", [False, True])
def test_library_paths_and_notes_of_a_gpu_create_need_verbose(capsys, monkeypatch, verbose):
    monkeypatch.setattr(output, "verbose", verbose)
    files = [{"name": f"lib{number}.so", "path": f"lib{number}.so"} for number in range(40)]
    run = run_on("GPU", Stage("libraries", "passed", facts={"libraries": files}))
    note = Finding("library-copies", "info", "There are other copies.", "", "Nothing to do.")
    terminal = Terminal(brief=True)
    terminal.announce_test()
    for stage in run.stages:
        terminal.show_stage(stage)
    terminal.show_report(
        Report(Path("python"), (NodeReport(run, RTX_3060, "gpu-trained", (note,)),), GPU_STACK)
    )
    shown = capsys.readouterr().out
    assert ("lib39.so" in shown, note.summary in shown, count_rows(shown) > 8) == (verbose, verbose, verbose)
    assert all(name in shown for name in STAGES)


def test_cache_show_gives_the_total_first_and_then_the_largest(empty_cache, environment, cli, monkeypatch):
    monkeypatch.setattr("tfenv.cli.commands.cache._LARGEST_SHOWN", 2)
    short, full = cli("cache", "show").stdout, cli("cache", "show", "--verbose").stdout
    assert re.search(r"holds \d+ packages", short.splitlines()[0])
    table, _, footer = short.partition("\n\nThese are the 2 largest")
    assert (table.split() == full.split()[: len(table.split())], "--verbose" in footer) == (True, True)
    assert all(f"\n{name} " in full for name in ("tensorflow", "numpy", "pandas"))
