"""This module gives Typer's commands tfenv's own help, and its own words for Ctrl+C and a wrong command."""

from contextlib import suppress
from itertools import takewhile
from typing import Any

from typer._click import Command, Context
from typer.core import TyperCommand, TyperGroup

from tfenv.cli.output import print_message
from tfenv.errors import BadRequest


class PlainCommand(TyperCommand):
    """A command that has options, and no subcommands."""

    def get_help(self, ctx: Context) -> str:
        return _describe(self, ctx)

    def invoke(self, ctx: Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            # Typer would end in silence, and the last lines on the screen may look like success.
            with suppress(OSError):  # closing the terminal stops tfenv in the same way
                print_message("\nStopped before the end. To do the job, run the command again.")
            raise


class CommandWithUserCommand(PlainCommand):
    """A command whose parameter `user_command` gets the words after `--`, and only those."""

    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        own_words = list(takewhile(lambda word: word != "--", args))
        user_command = args[len(own_words) + 1 :]
        rest = super().parse_args(ctx, own_words)
        if ctx.resilient_parsing:  # the shell is asking what the Tab key should offer
            return rest
        hint = f"Put `--` before your own command, as in `{ctx.command_path} -- python train.py`."
        if ctx.params["user_command"]:
            raise BadRequest(f"`{ctx.info_name}` takes only one environment", hint=hint)
        if "--" in args and not user_command:
            raise BadRequest("There is no command after `--`", hint=hint)
        ctx.params["user_command"] = user_command
        return rest


class CommandGroup(TyperGroup):
    """A command that has subcommands: `tfenv` itself, or `tfenv cache`."""

    def get_help(self, ctx: Context) -> str:
        return _describe(self, ctx)

    def resolve_command(self, ctx: Context, args: list[str]) -> tuple[str | None, Command | None, list[str]]:
        is_completing = ctx.resilient_parsing
        if args[0] in self.commands or is_completing:
            return super().resolve_command(ctx, args)
        from tfenv.cli.usage_errors import unknown_command_error  # start-up need not wait for it

        raise unknown_command_error(args[0], ctx.command_path, self.commands)


def _describe(command: Command, context: Context) -> str:
    from tfenv.cli.help_text import describe_command  # start-up need not wait for it

    return describe_command(command, context)
