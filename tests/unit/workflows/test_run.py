"""`run` tells a project's own program from its environment, and Ctrl+C does not look like success."""

import sys

import pytest

from tfenv.platforms import scripts_dir_in


@pytest.fixture
def started(locked_project, create, cli, monkeypatch):
    """The project `study` has a program named `study`. This runs a command line, and returns what starts."""
    program = scripts_dir_in(create().prefix) / ("study.exe" if sys.platform == "win32" else "study")
    program.touch(mode=0o755)
    commands = []
    monkeypatch.setattr("tfenv.cli.commands.run.hand_over", lambda argv, variables: commands.append(argv))

    def run(words):
        done = cli("run", *words.split())
        assert done.returncode == 0, done.stderr
        return " ".join(commands.pop())

    return run


def test_the_projects_program_runs_although_its_environment_has_the_same_name(started):
    assert started("study") == "study"
    assert started("-- study") == "study"
    assert started("study --epochs 3") == "study --epochs 3"
    assert started("study evaluate") == "study evaluate"

    # A command after the name shows that the environment is meant.
    assert started("study python -V") == "python -V"
    assert started("study -- evaluate") == "evaluate"
    assert started("study study python") == "study python"
    assert started("study train.py").endswith(" train.py")
    assert not started("study train.py").startswith("study")


def test_an_interrupted_change_says_that_it_stopped(locked_project, create, cli, monkeypatch):
    def interrupt(*args, **keywords):
        raise KeyboardInterrupt

    create()
    before = locked_project.read_text()
    monkeypatch.setattr("tfenv.workflows.steps.building.install", interrupt)
    done = cli("add", "tqdm")
    assert (done.returncode, locked_project.read_text()) == (130, before)
    assert done.stderr.splitlines()[-1].startswith("Stopped before the end.")
