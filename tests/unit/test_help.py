"""Every command has grouped help with examples that work, and a slip gets an error with a hint."""

import json
import shlex

import pytest
import typer

from tests.unit.screens import COLUMNS, check_snapshot, pretend_terminal
from tfenv.cli.app import COMMANDS, build_application
from tfenv.cli.help_content import COMMAND_GROUPS, EXAMPLES

PAGES = ["", *COMMANDS, "cache fetch", "cache show", "cache clean"]


def test_every_command_is_in_one_group():
    assert sorted(name for names in COMMAND_GROUPS.values() for name in names) == sorted(COMMANDS)


@pytest.mark.parametrize("page", PAGES)
def test_the_help_fits_and_has_an_example_of_its_own_command(cli, page):
    shown = cli(*page.split(), "--help")
    assert (shown.returncode, shown.stderr) == (0, "")
    assert f"\n    tfenv {page}" in shown.stdout.partition("\nExample")[2]
    assert max(map(len, shown.stdout.splitlines())) <= COLUMNS


@pytest.mark.parametrize("line", sorted({example.command for page in PAGES for example in EXAMPLES[page]}))
def test_the_real_parser_takes_each_example(line):
    _, *words = shlex.split(line.removesuffix(" --help"))
    command, context = typer.main.get_command(build_application(words[0])), None
    while hasattr(command, "commands"):
        context = command.make_context("tfenv", list(words), parent=context)
        command = command.commands[words.pop(0)]
    parsed = command.make_context("tfenv", words, parent=context)  # this parses, and runs nothing
    assert parsed.args == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_leaves_out_no_flag(cli, name):
    command = typer.main.get_command(build_application(name)).commands[name]
    flags = {flag for option in command.params if not option.hidden for flag in option.opts}
    shown = set(cli(name, "--help").stdout.replace(",", " ").split())
    assert {flag for flag in flags if flag.startswith("-")} <= shown


@pytest.mark.parametrize(("name", "words"), [("help", []), ("help_create", ["create"])])
def test_the_snapshot_of_the_help(cli, monkeypatch, name, words):
    pretend_terminal(monkeypatch)
    check_snapshot(name, cli(*words, "--help").stdout)


@pytest.mark.parametrize("words", [[], ["run"], ["cache", "show"]])
@pytest.mark.parametrize("first", ["help", "--help"])
def test_help_may_come_first(cli, first, words):
    shown = cli(first, *words)
    assert (shown.returncode, shown.stdout) == (0, cli(*words, "--help").stdout)


def test_no_command_at_all_gets_the_help_and_fails(cli):
    shown = cli()
    assert (shown.returncode, shown.stderr) == (2, cli("--help").stdout)


@pytest.mark.parametrize(
    ("line", "error", "hint"),
    [
        ("install pandas", "has no command 'install'", "`tfenv add PACKAGE`"),
        ("sync", "has no command 'sync'", "`tfenv create`"),
        ("update", "has no command 'update'", "`tfenv upgrade`"),
        ("rm thesis", "has no command 'rm'", "`tfenv remove NAME`"),
        ("activate thesis", "has no command 'activate'", "`tfenv shell`"),
        ("env list", "has no command 'env'", "`tfenv list`"),
        ("train.py", "has no command 'train.py'", "`tfenv run`"),
        ("craete", "has no command 'craete'", "Did you mean `tfenv create`?"),
        ("help zzz", "has no command 'zzz'", "`tfenv --help`"),
        ("cache prune", "`tfenv cache` has no command 'prune'", "`tfenv cache clean`"),
        ("plan --tensorflow 2.8", "has no option '--tensorflow'", "Did you mean `--tf`?"),
        ("plan --pyhton 3.9", "has no option '--pyhton'", "Did you mean `--python`?"),
        ("list --tf 2.8", "`tfenv list` has no option '--tf'", "`tfenv list --help`"),
        ("plan --tf", "'--tf' needs a value", "`tfenv plan --help`"),
        ("plan --device tpu", "'tpu' is not one of", "`tfenv plan --help`"),
        ("verify --timeout 0", "is less than 1", "`tfenv verify --help`"),
        ("verify --timeout soon", "is not a number", "`tfenv verify --help`"),
        ("remove", "`tfenv remove` needs NAME", "`tfenv remove --help`"),
        ("list all", "too many words (all)", "`tfenv list --help`"),
    ],
)
def test_a_slip_gets_an_error_and_a_hint(cli, line, error, hint):
    refused = cli(*line.split())
    first, second = refused.stderr.splitlines()
    assert (refused.returncode, refused.stdout) == (2, "")
    assert (first.startswith("error: "), error in first) == (True, True), first
    assert (second.startswith("hint: "), hint in second) == (True, True), second


def test_a_slip_is_reported_as_json_too(cli):
    assert "--tf" in json.loads(cli("list", "--json", "--tf").stdout)["error"]["message"]
