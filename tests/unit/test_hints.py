"""A hint names only flags that its command has. The judge is the real parser of each command."""

import errno
import json
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
import typer

import tfenv
from tests.unit.lock.cuda_index import old_lock
from tfenv.cli import hints
from tfenv.cli.app import COMMANDS, build_application
from tfenv.cli.failures import show_failure
from tfenv.lock.storage import write_lock

ROOT = Path(tfenv.__file__).parents[1]
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
GLOBAL_FLAGS = {"--help", "--verbose", "--version"}

# The planner refuses each of these project files before anything is downloaded.
REFUSED_PROJECTS = [
    'tf = "2.8"\npython = "3.12"',
    'tf = "2.8"\npython = "snake"',
    'tf = "1.9"',
    'tf = "2.8"\nas-of = 2015-01-01',
    'tf = "2.3"\ndevice = "gpu"\nbackend = "pip"',
    'tf = "2.18"\ngpus = ["RTX 3060"]\ndriver = "470.82"',
    'tf = "2.8"\ngpus = ["GTX 680", "RTX 3060"]',
    'gpus = ["Radeon RX 6800"]',
    'gpus = ["RTX 6000"]',
    'driver = "12.2"',
    'glibc = "9"',
    'tf = "2.22"\nglibc = "2.17"',
    'tf = "2.18"\npackages = ["tensorflow-addons"]',
    'tf = "2.8"\npackages = ["tensorflow-gpu"]',
]
PROJECT_COMMANDS = ["add tqdm", "uninstall six", "upgrade", "lock", "lock --check", "plan", "cache fetch"]


@pytest.fixture(autouse=True)
def in_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@cache
def flags_of(*words):
    """Return the flags of the command that these words start."""
    parser = typer.main.get_command(build_application(words[0]))
    for word in words:
        parser = getattr(parser, "commands", {}).get(word, parser)
    return GLOBAL_FLAGS.union(*(parameter.opts + parameter.secondary_opts for parameter in parser.params))


def wrong_flags_in_command(text):
    """Return the flags that a text such as `tfenv add --tf 2.8` names and its command lacks."""
    words = text.split()[1:]
    if not words or words[0] not in COMMANDS or words[0] == "run":  # `run` starts another program
        return set()
    without_quoted_values = re.sub(r"'[^']*'", "", text)  # such as that of `--via 'srun --gres=gpu:1'`
    return set(FLAG.findall(without_quoted_values)) - flags_of(*words[:2])


def wrong_flags(text, command):
    """Return the flags in a message that belong neither to the running command nor to a whole command."""
    wrong = set()
    for quoted in re.findall(r"`([^`]+)`", text):
        if quoted.startswith("tfenv "):
            wrong |= wrong_flags_in_command(quoted)
    without_commands = re.sub(r"`([^`]+)`", lambda match: match[0] if match[1][0] == "-" else "", text)
    return wrong | set(FLAG.findall(without_commands)) - flags_of(*command.split()[:2])


def write_project(text, *, platforms='["linux-64"]'):
    if "packages" not in text:
        text += '\npackages = ["six"]'
    text = text.replace('packages = ["t', 'packages = ["six", "t')
    Path("tfenv.toml").write_text(f"platforms = {platforms}\n{text}\n", encoding="utf-8")


def hint_of(done):
    assert done.returncode == 2, done.stderr
    return done.stderr.rpartition("hint: ")[2].strip()


@pytest.mark.parametrize("project", REFUSED_PROJECTS)
def test_a_refusal_of_the_projects_file_names_only_flags_that_work(cli, project):
    write_project(project)
    for command in PROJECT_COMMANDS:
        done = cli(*command.split())
        assert "hint: " in done.stderr, (command, done.stderr)
        assert wrong_flags(done.stderr, command) == set(), (command, done.stderr)


@pytest.mark.parametrize(
    "command",
    [
        "init --tf 2.18 --platform linux-64 --gpu T4 --driver 470.82",
        "init --tf 2.12 --platform win-64 --device gpu",
        "init --tf 2.22 --platform linux-64 --glibc 2.17",
        "cache fetch --tf 2.18 --platform linux-64 --gpu T4 --driver 470.82",
        "cache fetch --tf 2.8 --platform linux-64 --with numpy>=2",
        "matrix --gpu Radeon",
        "matrix --platform amiga",
        "export --lock pylock.toml --platform amiga",
        "export --lock pylock.toml --platform osx-64",
        "cache fetch pylock.toml --platform osx-64",
        "create --tf 2.8 --python 3.12",
    ],
)
def test_a_refusal_outside_a_project_names_only_flags_that_work(cli, command):
    write_lock(old_lock("2.18", device="cpu"), Path("pylock.toml"))
    done = cli(*command.split())
    assert hint_of(done)
    assert wrong_flags(done.stderr, command) == set(), done.stderr


@pytest.mark.parametrize(
    ("project", "command", "hint"),
    [
        (
            'tf = "2.8"\npython = "3.12"',
            "add tqdm",
            "Use `tfenv upgrade --python 3.10`, or `tfenv upgrade --tf 2.16`.",
        ),
        ('tf = "2.8"\npython = "3.12"', "upgrade", "Use `--python 3.10`, or `--tf 2.16`."),
        ('tf = "2.8"', "lock --python 3.12", "Use `--python 3.10`, or `--tf 2.16`."),
        (
            'tf = "2.8"\npython = "3.12"',
            "lock",
            "Use `tfenv upgrade --python 3.10`, or `tfenv upgrade --tf 2.16`.",
        ),
        (
            'tf = "2.3"\nbackend = "pip"',
            "create",
            'Use `backend = "conda"` in tfenv.toml, or `tfenv upgrade --tf 2.5`, or `--device cpu`.',
        ),
        (
            'tf = "2.18"',
            "add tensorflow-addons",
            "Use `tfenv upgrade --tf 2.15`, or leave out `tensorflow-addons`.",
        ),
        (
            'tf = "2.18"\npackages = ["tensorflow-addons"]',
            "lock",
            "Use `tfenv upgrade --tf 2.15`, or leave out `tensorflow-addons` in tfenv.toml.",
        ),
        (
            'tf = "2.18"',
            "lock --with tensorflow-addons",
            "Use `--tf 2.15`, or leave out `--with tensorflow-addons`.",
        ),
        (
            'tf = "2.18"\ngpus = ["GTX 970"]',
            "add tqdm",
            'Use `tfenv upgrade --tf 2.16`, or `device = "cpu"` in tfenv.toml.',
        ),
    ],
)
def test_the_hint_gives_what_works_with_this_command(cli, project, command, hint):
    write_project(project)
    assert hint_of(cli(*command.split())) == hint
    assert json.loads(cli(*command.split(), "--json").stdout)["error"]["hint"] == hint


def adapt(monkeypatch, command, text):
    words = shlex.split(command)
    monkeypatch.setattr(hints, "running_command", hints.RunningCommand(build_application(words[0]), words))
    return hints.adapt_flags(text)


@pytest.mark.parametrize(
    ("command", "text", "adapted"),
    [
        ("add x", "Use `--tf 2.8 --device cpu`.", 'Use `tf = "2.8"` and `device = "cpu"` in tfenv.toml.'),
        ("add x", "Use `--gpu 'RTX 3060'`.", 'Use `"RTX 3060"` under `gpus` in tfenv.toml.'),
        ("add x", "Like `--with pandas --with 'scipy<1.11'`.", "Like `tfenv add pandas 'scipy<1.11'`."),
        ("uninstall x", "Use `--with-conda ffmpeg`.", "Use `tfenv add --conda ffmpeg`."),
        (
            "add x",
            "Use driver 470.82. To try it, add `--allow-unsupported`. Or not.",
            "Use driver 470.82. Or not.",
        ),
        ("add x --name other", "Use `--tf 2.8`.", "Use `tfenv create --tf 2.8`."),
        ("repair", "Use `--python 3.9`.", "Use `tfenv create --python 3.9`."),
        ("repair", "Use `--prefix` or TFENV_HOME.", "Use `tfenv create --prefix` or TFENV_HOME."),
        ("plan", "Leave out `--as-of`.", "Leave out `as-of` in tfenv.toml."),
        ("plan --as-of=2020-01-01", "Leave out `--as-of`.", "Leave out `--as-of`."),
        ("add x", "pip knows `--index-url`, and `--tf 'x`.", "pip knows `--index-url`, and `--tf 'x`."),
    ],
)
def test_each_kind_of_flag_has_its_substitute(monkeypatch, command, text, adapted):
    write_project("")
    assert adapt(monkeypatch, command, text) == adapted


def test_a_key_in_pyproject_is_named_with_its_table(monkeypatch):
    Path("pyproject.toml").write_text('[tool.tfenv]\ntf = "2.8"\n', encoding="utf-8")
    adapted = adapt(monkeypatch, "add x", "Use `--backend pip`.")
    assert adapted == 'Use `backend = "pip"` in the [tool.tfenv] table of pyproject.toml.'


def test_a_warning_names_only_flags_that_work(cli):
    done = cli("init", "--tf", "2.16", "--platform", "osx-arm64", "--gpu", "T4, Z9")
    assert "warning: " in done.stderr
    assert wrong_flags(done.stderr, "init") == set()


@pytest.mark.parametrize("number", [errno.EACCES, errno.ENOSPC, errno.ENOENT])
def test_the_hint_for_a_system_error_suits_every_command(capsys, monkeypatch, number):
    monkeypatch.setattr(hints, "running_command", None)
    for command in COMMANDS:
        show_failure(OSError(number, "It failed", "folder"), as_json=False, command_name=command)
        text = capsys.readouterr().err
        assert wrong_flags(text, command) == set()
        assert ("--prefix" in text) == (command == "create" and number == errno.EACCES)


def test_every_whole_command_in_the_source_and_the_data_has_the_flags_that_it_names():
    paths = [*(ROOT / "tfenv").rglob("*.py"), *ROOT.glob("recipes/**/*.toml"), *ROOT.glob("matrices/*.toml")]
    commands = set()
    for path in paths:
        commands.update(re.findall(r"`(tfenv [^`\n]*--[^`\n]*)`", path.read_text(encoding="utf-8")))
    assert len(commands) > 20
    assert {text: wrong for text in commands if (wrong := wrong_flags_in_command(text))} == {}
