"""`tfenv.api` does the same jobs as the commands, for a Python program, and prints nothing."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tests.unit.workflows.toys import LOCK, PYTHON, TENSORFLOW, Environment
from tfenv import api

MANUAL = Path(__file__).parents[3] / "docs" / "reference" / "python.md"
REQUEST = api.Request(TENSORFLOW, python=PYTHON, device="cpu", backend="pip")


class Notes(api.Progress):
    def __init__(self):
        self.heard = []

    def note(self, text):
        self.heard.append(text)


def test_a_program_locks_creates_and_verifies_in_silence(capfd, tmp_path):
    (lock_file,) = api.lock(replace(REQUEST, packages=("pandas",)), output=tmp_path)
    progress = Notes()
    created = api.create(lock_file=lock_file, name="toy", verify=False, progress=progress)
    report = api.verify("toy")

    environment = Environment("toy", created.prefix, created.interpreter, lock_file, created.installed)
    assert (environment.installed, environment.version_of("pandas")) == (True, "2.2.0")
    assert any("to download" in note for note in progress.heard)
    assert (report.verdict, report.exit_code) == ("failed", 1)  # the toy TensorFlow cannot train
    assert capfd.readouterr() == ("", "")


def test_the_plan_is_the_commands(tfenv):
    printed = tfenv("plan", "--tf", "2.15", "--device", "cpu")
    planned = api.plan(api.Request("2.15", device="cpu"))
    assert planned.as_json().items() <= printed.items()


def test_a_project_is_used_only_if_it_is_named(project):
    assert api.plan(project=".").packages == ("pandas",)
    assert api.plan(api.Request(packages=("tqdm",)), project=".").packages == ("pandas", "tqdm")
    assert api.plan().packages == ()


def test_a_dry_run_in_a_project_builds_nothing(locked_project):
    before = LOCK.read_bytes()
    created = api.create(project=Path.cwd(), dry_run=True)
    assert (created.interpreter, created.prefix.exists(), LOCK.read_bytes()) == (None, False, before)


def test_a_file_of_the_users_is_never_deleted(environment):
    notes = environment.leave_notes()
    with pytest.raises(api.BadRequest, match="toy was left as it is"):
        api.create(lock_file=environment.lockfile, name="toy", force=True, verify=False)
    assert notes.exists()


def test_a_log_is_explained():
    explanation = api.explain("ModuleNotFoundError: No module named 'tensorflow'")
    assert explanation.findings[0].severity == "error"
    assert "tensorflow" in explanation.findings[0].evidence


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.plan(api.Request(2.10)), "`tensorflow` must be text"),
        (lambda: api.plan(api.Request(packages="pandas")), "`packages` must be a list"),
        (lambda: api.plan(api.Request(device="cuda")), "`device` cannot be 'cuda'"),
        (lambda: api.plan(api.Request(backend="uv")), "`backend` cannot be 'uv'"),
        (lambda: api.plan(api.Request(as_of="2022-12-20")), "`as_of` must be a date"),
        (lambda: api.plan(project="nowhere"), "There is no tfenv.toml in"),
        (lambda: api.lock(REQUEST, upgrade="pandas"), "`upgrade` must be a list"),
        (lambda: api.verify("toy", device="cuda"), "`device` cannot be 'cuda'"),
    ],
)
def test_a_wrong_argument_is_refused_with_a_hint(call, message):
    with pytest.raises(api.BadRequest, match=message) as refusal:
        call()
    assert refusal.value.hint


def test_the_manuals_example_runs(capsys):
    example = re.search(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]
    exec(example, {})
    assert capsys.readouterr().out


def test_a_lock_with_a_name_that_other_tools_refuse_gets_a_warning():
    progress = Notes()
    progress.warn = progress.note
    api.lock(REQUEST, output="mine.toml", progress=progress)
    assert any("named pylock.toml" in note for note in progress.heard)


def test_a_project_that_is_given_as_a_parent_folder_keeps_its_name(locked_project, monkeypatch):
    locked_project.write_text(locked_project.read_text().replace('name = "study"', ""))
    by_its_path = api.create(project=Path.cwd(), dry_run=True)
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    assert api.create(project="..", dry_run=True).prefix == by_its_path.prefix


def test_two_threads_that_create_one_environment_take_turns(locked_project):
    def create_toy(_):
        return api.create(lock_file=LOCK, name="toy", verify=False).installed

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(create_toy, range(2))) == [False, True]


def test_a_pyproject_is_a_project_whose_groups_can_be_named():
    with pytest.raises(api.BadRequest, match=r"no pyproject\.toml with \[tool\.tfenv\]"):
        api.plan(project=".")
    Path("pyproject.toml").write_text(
        '[project]\nname = "study"\nversion = "1"\n[dependency-groups]\ndocs = ["tqdm"]\n'
        f'[tool.tfenv]\ntf = "{TENSORFLOW}"\npython = "{PYTHON}"\ndevice = "cpu"\nbackend = "pip"\n'
    )

    created = api.create(project=".", groups=["docs"], verify=False)

    assert any(created.prefix.rglob("site-packages/tqdm"))
