"""`run`, `verify` and `plan` say when the lock or the environment is behind the project."""

import subprocess
import sys
from pathlib import Path

from tests.unit.workflows.toys import LOCK, TENSORFLOW, publish, write_project

CONFLICT = "<<<<<<< HEAD\n=======\n>>>>>>> theirs\n"


def run(*words):
    """Run a script that prints a word and fails. `run` hands the process over, so it needs one of its own."""
    script = "print('out'); raise SystemExit(7)"
    command = [sys.executable, "-m", "tfenv", "run", *words, "python", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (7, "out\n"), done.stderr
    return done.stderr.splitlines()


def test_one_line_says_what_has_changed_and_the_command_still_runs(locked_project, create, tfenv, cli):
    made = create()
    assert run() == []

    write_project("pandas", "tqdm")
    assert run() == ["warning: study is out of date: tfenv.toml has changed. Run `tfenv create`."]
    tfenv("lock")
    assert cli("verify").stderr.count("study is out of date: pylock.toml has changed") == 1

    for path in (LOCK, locked_project):
        path.write_text(CONFLICT + path.read_text())
        (line,) = run()
        assert f"{path.name} has a git merge conflict" in line
    assert "cannot tell whether study is up to date" in cli("verify").stderr

    (made.prefix / ".tfenv" / "environment.json").write_text("{")
    assert run("study") == []


def test_only_the_contents_count(locked_project, create, tfenv, monkeypatch, tmp_path):
    create("--jupyter")
    assert tfenv("info")["up_to_date"]
    for path in (LOCK, locked_project):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_text().replace("\n", "\r\n").encode() + b"# more\r\n")
    assert tfenv("info")["up_to_date"]
    LOCK.unlink()
    assert tfenv("info")["up_to_date"]

    write_project()
    monkeypatch.chdir(tmp_path.parent)
    assert tfenv("info", "study")["warning"].endswith(f"Run `tfenv create` in {tmp_path.resolve()}.")


def test_a_check_that_has_passed_once_reads_no_lock(locked_project, create, tfenv):
    create()
    tfenv("info")
    code = (
        "import sys; from tfenv import store; from tfenv.progress import Progress;"
        "from tfenv.workflows.steps.up_to_date import warn_if_behind;"
        "warn_if_behind(store.find_environment('study'), Progress()); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "tfenv.project.file" in modules.split()
    assert "tfenv.lock.storage" not in modules.split()


def test_plan_shows_the_lock_and_says_when_it_is_out_of_date(project, registry, tfenv):
    publish(registry, "tensorflow", "2.20.0", "numpy>=2")
    publish(registry, "tensorboard", "2.20.0")
    project.write_text(project.read_text().replace(TENSORFLOW, "2.20.0"))
    tfenv("lock")
    # The team's lock is from a time when 2.20 was the newest release in the range.
    for path in (project, LOCK):
        text = path.read_text().replace('tf = "2.20.0"', 'tf = ">=2.20"')
        path.write_text(text.replace('tensorflow = "2.20.0"', 'tensorflow = ">=2.20"', 1))

    plan = tfenv("plan")
    assert (plan["tensorflow"], plan["warnings"]) == ("2.20.0", [])
    assert "tensorflow==2.20.0" in plan["pip"]
    assert tfenv("plan", "--with-conda", "ffmpeg")["conda_packages"] == ["ffmpeg"]

    project.write_text(project.read_text().replace('"pandas"', '"tqdm"'))
    plan = tfenv("plan")
    assert plan["tensorflow"] == "2.20.0"
    assert "pylock.toml is out of date" in plan["warnings"][-1]
    assert "tqdm" in plan["warnings"][-1]


def test_list_names_each_project(locked_project, create, tfenv, cli):
    create()
    assert tfenv("list")["environments"][0]["project"] == str(Path.cwd().resolve())
    assert str(Path.cwd().resolve()) in cli("list").stdout


def test_shell_says_it_too_and_still_opens(locked_project, create, cli, monkeypatch):
    opened = []
    monkeypatch.setattr("tfenv.cli.commands.shell.hand_over", lambda argv, _variables: opened.append(argv))
    create()
    write_project("pandas", "tqdm")

    done = cli("shell", "--shell", "cmd" if sys.platform == "win32" else "sh")

    assert done.stderr.startswith("warning: study is out of date: tfenv.toml has changed.")
    assert (done.stdout, len(opened)) == ("", 1)
