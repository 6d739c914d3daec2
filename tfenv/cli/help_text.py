"""This module writes the text of `--help`: what a command does, its options in groups, and examples."""

import inspect
import sys
from typing import NamedTuple

from typer._click import Command, Context
from typer.core import TyperArgument, TyperGroup, TyperOption

from tfenv.cli import screen
from tfenv.cli.help_content import COMMAND_GROUPS, DEFAULT_OPTION_GROUP, EXAMPLES, OPTION_GROUPS, OWN_OPTIONS
from tfenv.cli.output import lay_out

_WIDEST_PAGE = 100
_WIDEST_NAME = 24  # a longer name gets a line of its own

# Typer adds these flags itself, with its own words.
_HELP_BY_FLAG = {
    "--help": "Show this help.",
    "--install-completion": "Make the Tab key complete tfenv's commands.",
    "--show-completion": "Print the script that does that.",
}


class _Entry(NamedTuple):
    """A command, an argument or an option, as the help lists it."""

    name: str
    text: str


_VERBOSE_ENTRY = _Entry("--verbose", "Show more details.")


def describe_command(command: Command, context: Context) -> str:
    """Return the whole help of a command. Unlike other output, it is wrapped in a pipe too, for `less`."""
    name = context.command_path.removeprefix("tfenv").strip()
    parameters = {"Arguments": _list_arguments(command, context), **_group_options(command, context, name)}
    paragraphs = [*_split_paragraphs(command.help or ""), f"Usage: {_describe_usage(command, context)}"]
    paragraphs += _describe_sections(_group_commands(command, is_top_level=not name))
    paragraphs += _describe_sections(parameters)
    paragraphs.append(_describe_examples(name))
    width = min(screen.find_width(sys.stdout) or screen.USUAL_WIDTH, _WIDEST_PAGE)
    return lay_out("\n\n".join(paragraphs), sys.stdout, width)


def _split_paragraphs(docstring: str) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(docstring).split("\n\n")]


def _describe_usage(command: Command, context: Context) -> str:
    pieces = [piece.strip("{}") for piece in command.collect_usage_pieces(context)]  # braces mean "required"
    return " ".join([context.command_path, *pieces])


def _list_arguments(command: Command, context: Context) -> list[_Entry]:
    """Return the arguments that have a text. The usage line shows the others well enough."""
    entries = []
    for parameter in command.params:
        if isinstance(parameter, TyperArgument) and parameter.help:
            entries.append(_Entry(parameter.make_metavar(context), _describe_parameter(parameter)))
    return entries


def _group_commands(command: Command, *, is_top_level: bool) -> dict[str, list[_Entry]]:
    if not isinstance(command, TyperGroup):
        return {}
    groups = COMMAND_GROUPS if is_top_level else {"Commands": tuple(command.commands)}
    sections = {}
    for heading, names in groups.items():
        sections[heading] = [_Entry(name, _summarize(command.commands[name])) for name in names]
    return sections


def _summarize(command: Command) -> str:
    return command.short_help or _split_paragraphs(command.help or "")[0]


def _group_options(command: Command, context: Context, name: str) -> dict[str, list[_Entry]]:
    entries_by_flag = {"--verbose": _VERBOSE_ENTRY}  # `run_cli` takes it for every command
    if name == "run":
        entries_by_flag.clear()  # after `run`, it belongs to the user's own command
    for option in command.get_params(context):
        if isinstance(option, TyperOption) and not option.hidden:
            entries_by_flag[_find_main_flag(option)] = _describe_option(option, context)

    sections: dict[str, list[_Entry]] = {DEFAULT_OPTION_GROUP: []}
    for heading, flags in OPTION_GROUPS.items():
        shared_flags = [flag for flag in flags if flag not in OWN_OPTIONS.get(name, ())]
        sections[heading] = [entries_by_flag.pop(flag) for flag in shared_flags if flag in entries_by_flag]
    sections[DEFAULT_OPTION_GROUP] = list(entries_by_flag.values())
    if isinstance(command, TyperGroup):  # it has too few options to be worth dividing
        return {DEFAULT_OPTION_GROUP: [entry for entries in sections.values() for entry in entries]}
    return sections


def _find_main_flag(option: TyperOption) -> str:
    return next((flag for flag in option.opts if flag.startswith("--")), option.opts[0])


def _describe_option(option: TyperOption, context: Context) -> _Entry:
    short_first = sorted([*option.opts, *option.secondary_opts], key=lambda flag: flag.startswith("--"))
    name = ", ".join(short_first)
    if not option.is_flag:
        name += f" {option.make_metavar(context)}"
    return _Entry(name, _HELP_BY_FLAG.get(_find_main_flag(option)) or _describe_parameter(option))


def _describe_parameter(parameter: TyperArgument | TyperOption) -> str:
    """Return a parameter's own text, followed by its default if the text does not give it."""
    text, default = parameter.help or "", parameter.default
    if not default or not parameter.show_default or "Default" in text:
        return text
    if isinstance(default, float):
        default = f"{default:g}"
    return f"{text} Default: {'this folder' if str(default) == '.' else default}."


def _describe_sections(sections: dict[str, list[_Entry]]) -> list[str]:
    """Return a paragraph for each section that has entries. Their texts all start in the same column."""
    name_widths = [len(entry.name) for entries in sections.values() for entry in entries]
    name_width = min(max(name_widths, default=0), _WIDEST_NAME)
    paragraphs = []
    for heading, entries in sections.items():
        if entries:
            lines = [_describe_entry(entry, name_width) for entry in entries]
            paragraphs.append("\n".join([f"{heading}:", *lines]))
    return paragraphs


def _describe_entry(entry: _Entry, name_width: int) -> str:
    if len(entry.name) > name_width:
        return f"  {entry.name}\n  {'':{name_width}}  {entry.text}"
    return f"  {entry.name:{name_width}}  {entry.text}"


def _describe_examples(name: str) -> str:
    examples = EXAMPLES[name]
    lines = ["Examples:" if len(examples) > 1 else "Example:"]
    for example in examples:
        lines += [f"  {example.purpose}:", f"    {example.command}"]
    return "\n".join(lines)
