"""Every `tfenv` command that a finding or a message quotes is one that the real parser accepts."""

import re
import shlex
from functools import cache

import pytest
import typer

from tests.unit.user_text import code_texts, recipe_texts
from tfenv.cli.app import COMMANDS, build_application

QUOTED_COMMAND = re.compile(r"`tfenv ([a-z][^`]*)`")
FLAGS_OF_EVERY_COMMAND = ("--verbose", "--help")


@cache
def load_command(name):
    return typer.main.get_command(build_application(name)).commands[name]


def find_problem(quoted):
    """Return what the parser has against the words after `tfenv`, or None."""
    name, *words = [word for word in shlex.split(quoted) if word not in FLAGS_OF_EVERY_COMMAND]
    if name == "help":
        return None
    if name not in COMMANDS:
        return "no such command"
    command = load_command(name)
    if hasattr(command, "commands") and words:
        command = command.commands.get(words.pop(0))
        if command is None:
            return "no such subcommand"

    # A text may name a flag and leave its value to the reader.
    flags_with_value = [flag for option in command.params if not is_switch(option) for flag in option.opts]
    if words and words[-1].startswith("-") and words[-1] in flags_with_value:
        words.append("VALUE")
    parser = command.make_parser(command.context_class(command, **command.context_settings))
    try:
        _values, left_over, _order = parser.parse_args(words)
    except Exception as error:
        return error.format_message()
    unexpected = [word for word in left_over if word != "VALUE"]  # a value may stand for several flags
    return f"unexpected words: {unexpected}" if unexpected else None


def is_switch(option):
    return getattr(option, "is_flag", False)


@pytest.mark.parametrize("texts", [recipe_texts, code_texts])
def test_each_quoted_command_is_accepted(texts):
    quoted = [(text.place, command) for text in texts() for command in QUOTED_COMMAND.findall(text.words)]
    problems = [(place, command, find_problem(command)) for place, command in quoted]
    assert len(quoted) > 50
    assert [f"{place}: `tfenv {command}`: {problem}" for place, command, problem in problems if problem] == []


@pytest.mark.parametrize(
    "quoted", ["add --with pandas", "mend", "cache empty", "doctor now", "verify --tf 2.8"]
)
def test_a_wrong_command_is_noticed(quoted):
    assert find_problem(quoted)
