"""This module makes a hint name only what works with the command that is running.

Code below `cli/` does not know the command. It writes the flags of `create`, in backticks, as in
"Use `--python 3.10`". If the running command lacks such a flag, `adapt_flags` puts one of these in its place:

- in a project, the key of the project's file, or `tfenv upgrade --tf X`, or `tfenv add X`;
- elsewhere, a whole command that has the flag.

The same happens if the value that must change is in the project's file, since a flag would help only once.
A sentence about a flag for which nothing else can stand is left out.
"""

import re
import shlex
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from tfenv.errors import TfenvError

if TYPE_CHECKING:  # the quick commands do not need it
    from tfenv.project.model import Project

# The key that stands for each flag in a project's file.
_KEYS = {
    "--tf": "tf",
    "--python": "python",
    "--device": "device",
    "--backend": "backend",
    "--driver": "driver",
    "--glibc": "glibc",
    "--macos": "macos",
    "--as-of": "as-of",
    "--platform": "platforms",
    "--gpu": "gpus",
}
_LIST_KEYS = ("platforms", "gpus")
# The field of a request for each flag whose value a whole team shares. One machine may well want a
# `--device` or a `--platform` of its own.
_LASTING_FIELDS = {
    "--tf": "tensorflow",
    "--python": "python",
    "--backend": "backend",
    "--driver": "driver",
    "--glibc": "glibc",
    "--macos": "macos",
    "--gpu": "gpus",
}
_UPGRADE_FLAGS = ("--tf", "--python")  # `tfenv upgrade` changes these keys, and the lock with them
# The command that does the work of each flag that adds a package.
_ADD_COMMANDS = {"--with": "tfenv add", "--with-conda": "tfenv add --conda"}
# The command to name for each flag that has no key. For the flags above, it is `create`.
_OTHER_COMMANDS = {"--prefix": "create", "--from": "create", "--output": "lock"}
_WITHOUT_SUBSTITUTE = "--allow-unsupported"

# These commands take their request from the project's file, unless they are given one of these flags.
_PROJECT_COMMANDS = ("add", "uninstall", "upgrade", "lock", "create", "plan", "fetch")
_FLAGS_THAT_IGNORE_PROJECT = {"--from", "--lock"}

_FLAGS_IN_BACKTICKS = r"(?P<leave_out>[Ll]eave (?:out )?)?`(?P<flags>--[^`]+)`"
_SENTENCE_WITHOUT_SUBSTITUTE = rf"(?:^|(?<=\.) )(?:(?!\. ).)*`{_WITHOUT_SUBSTITUTE}`[^.]*\.?"

_Option = tuple[str, str | None]  # a flag and its value


class RunningCommand:
    """The command line that is running. Nothing is looked up until a hint needs it."""

    def __init__(self, application: typer.Typer, words: Sequence[str]) -> None:
        self._application = application
        self._words = words

    @cached_property
    def parser(self) -> Any:
        """The parser of the command, or of its subcommand if it has one."""
        parser: Any = typer.main.get_command(self._application)
        for word in self._words:
            parser = getattr(parser, "commands", {}).get(word, parser)
        return parser

    def has(self, flag: str) -> bool:
        """Tell whether the command accepts this flag."""
        return any(flag in parameter.opts for parameter in self.parser.params)

    def was_given(self, text: str) -> bool:
        """Tell whether the user typed this flag or value, alone or as a part of `--flag=value`."""
        return any(text in (word, *word.split("=", 1)) for word in self._words)

    @cached_property
    def project(self) -> "Project | None":
        """The project that the command takes its request from, if there is one."""
        from tfenv.project.file import find_project  # the quick commands do not need it

        names_environment = self.parser.name != "create" and (
            self.was_given("--name") or self.was_given("-n")
        )
        ignores_project = names_environment or any(map(self.was_given, _FLAGS_THAT_IGNORE_PROJECT))
        if self.parser.name not in _PROJECT_COMMANDS or ignores_project:
            return None
        try:
            return find_project(Path.cwd())
        except (TfenvError, OSError):  # this may be the very failure that is being shown
            return None

    @property
    def project_file(self) -> Path | None:
        """The file of that project."""
        return self.project.path if self.project else None

    def takes_from_project(self, flag: str) -> bool:
        """Tell whether the project's file sets this flag's value, and no flag changes the request."""
        if flag not in _LASTING_FIELDS or any(map(self.was_given, (*_KEYS, *_ADD_COMMANDS))):
            return False
        return self.project is not None and bool(getattr(self.project.request, _LASTING_FIELDS[flag]))


running_command: RunningCommand | None = None  # `run_cli` sets this


def adapt_flags(text: str) -> str:
    """Return the text with a substitute for each flag that the running command cannot use."""
    command = running_command
    if command is None or "`--" not in text:
        return text
    if not command.has(_WITHOUT_SUBSTITUTE):
        text = re.sub(_SENTENCE_WITHOUT_SUBSTITUTE, "", text)
    return re.sub(_FLAGS_IN_BACKTICKS, lambda match: _adapt_match(match, command), text)


def _adapt_match(match: re.Match[str], command: RunningCommand) -> str:
    options = _parse_options(match["flags"])
    known_flags = {*_KEYS, *_ADD_COMMANDS, *_OTHER_COMMANDS, _WITHOUT_SUBSTITUTE}
    if not options or any(flag not in known_flags for flag, _ in options):
        return match[0]  # it belongs to another program, or to the command that wrote the text
    if match["leave_out"]:
        return match["leave_out"] + (_name_what_to_leave_out(options[0], command) or f"`{match['flags']}`")
    # `upgrade` writes its flags to the project's file. For any other command, a flag lasts for one run.
    must_change_file = command.parser.name != "upgrade" and all(
        value and command.takes_from_project(flag) for flag, value in options
    )
    if all(command.has(flag) for flag, _ in options) and not must_change_file:
        return match[0]
    return _name_substitute(match["flags"], options, command.project_file)


def _parse_options(text: str) -> list[_Option]:
    """Split `--tf 2.8 --gpu 'RTX 3060'` into flags and values. The list is empty if that is not possible."""
    try:
        words = shlex.split(text)
    except ValueError:
        return []
    options: list[_Option] = []
    for word in words:
        if word.startswith("--"):
            options.append((word, None))
        else:
            options[-1] = (options[-1][0], word)
    return options


def _name_what_to_leave_out(option: _Option, command: RunningCommand) -> str | None:
    """Name a value in the place where it was set, or return None if the user typed it with this flag."""
    flag, value = option
    file = command.project_file
    if flag in _ADD_COMMANDS and value:
        if command.was_given(value):
            return None if command.has(flag) else f"`{value}`"
        return f"`{value}` in {file.name}" if file else f"`{value}`"
    if flag in _KEYS and file and not command.was_given(flag):
        return _name_keys([(flag, None)], file)
    if flag in _KEYS and not command.has(flag):
        return f"`{_KEYS[flag]}` when you make the environment"
    return None


def _name_substitute(flags: str, options: list[_Option], project_file: Path | None) -> str:
    """Return the command or the keys that do what these flags would do."""
    first_flag = options[0][0]
    if all(flag == first_flag for flag, _ in options) and first_flag in _ADD_COMMANDS:
        packages = [word for word in flags.split() if word != first_flag]  # this keeps their quotes
        return f"`{' '.join([_ADD_COMMANDS[first_flag], *packages])}`"
    if project_file and all(flag in _UPGRADE_FLAGS and value for flag, value in options):
        return f"`tfenv upgrade {flags}`"
    if project_file and all(flag in _KEYS for flag, _ in options):
        return _name_keys(options, project_file)
    return f"`tfenv {_OTHER_COMMANDS.get(first_flag, 'create')} {flags}`"


def _name_keys(options: list[_Option], project_file: Path) -> str:
    """Return a phrase such as: `python = "3.10"` in tfenv.toml."""
    settings = []
    for flag, value in options:
        key = _KEYS[flag]
        if value is None:
            settings.append(f"`{key}`")
        elif key in _LIST_KEYS:
            settings.append(f'`"{value}"` under `{key}`')
        else:
            settings.append(f'`{key} = "{value}"`')
    table = "the [tool.tfenv] table of " if project_file.name == "pyproject.toml" else ""
    return f"{' and '.join(settings)} in {table}{project_file.name}"
