"""This module turns the parser's complaints into errors of tfenv's own form, each with a hint."""

from collections.abc import Iterable
from difflib import get_close_matches

from typer._click.exceptions import MissingParameter, NoSuchOption, UsageError

from tfenv.errors import BadRequest

_TO_ENTER = "To enter an environment, run `tfenv shell`. To run one script, use `tfenv run SCRIPT`."
_TO_DELETE = (
    "To delete an environment, run `tfenv remove NAME`. For a package, run `tfenv uninstall PACKAGE`."
)
_TO_BUILD = "To build an environment, or to bring it up to date with the project, run `tfenv create`."
_TO_LIST = "To see your environments, run `tfenv list`. To see the packages of one, run `tfenv info`."
_TO_CHECK = "To test an environment, run `tfenv verify`. To check this machine, run `tfenv doctor`."
_TO_CLEAN = "To delete downloaded packages, run `tfenv cache clean`."

# What pip, uv, conda and pixi call the same jobs.
_HINTS_BY_OTHER_NAME = {
    "install": "To add a package, run `tfenv add PACKAGE`. To build the environment, run `tfenv create`.",
    "update": "To upgrade packages, run `tfenv upgrade`.",
    "deactivate": "To leave a shell that `tfenv shell` opened, type `exit`.",
    "env": "To see your environments, run `tfenv list`. To make one, run `tfenv create`.",
    "freeze": "To print the exact versions, run `tfenv export`.",
    "pip": "To add a package, run `tfenv add PACKAGE`. For pip itself, run `tfenv run pip`.",
    "python": "To start the environment's Python, run `tfenv run python`.",
    "version": "To see the version, run `tfenv --version`.",
    **dict.fromkeys(("activate", "use", "workon"), _TO_ENTER),
    **dict.fromkeys(("rm", "delete", "del"), _TO_DELETE),
    **dict.fromkeys(("sync", "venv", "build", "new", "setup"), _TO_BUILD),
    **dict.fromkeys(("ls", "envs", "show", "tree", "status"), _TO_LIST),
    **dict.fromkeys(("check", "test"), _TO_CHECK),
    **dict.fromkeys(("clean", "prune", "purge"), _TO_CLEAN),
}
_CACHE_COMMANDS_BY_OTHER_NAME = {
    **dict.fromkeys(("list", "ls", "info", "dir", "size"), "show"),
    **dict.fromkeys(("prune", "purge", "clear", "remove", "rm"), "clean"),
    "download": "fetch",
}

_PLAIN_WORDS = {
    "Got unexpected extra argument(s)": "The command has too many words",
    "requires an argument": "needs a value",
    "is not in the range x>=": "is less than ",
    "is not a valid float range": "is not a number",
}


def unknown_command_error(word: str, parent: str, known_names: Iterable[str]) -> BadRequest:
    """Return the error for a word that is not a command of `parent`, which is `tfenv` or `tfenv cache`."""
    is_top_level = parent == "tfenv"
    similar_names = get_close_matches(word.lower(), list(known_names), n=1)
    if is_top_level and word in _HINTS_BY_OTHER_NAME:
        hint = _HINTS_BY_OTHER_NAME[word]
    elif is_top_level and word.endswith(".py"):
        hint = "To run a script, put `tfenv run` before its name."
    elif not is_top_level and word in _CACHE_COMMANDS_BY_OTHER_NAME:
        hint = f"Did you mean `{parent} {_CACHE_COMMANDS_BY_OTHER_NAME[word]}`?"
    elif similar_names:
        hint = f"Did you mean `{parent} {similar_names[0]}`?"
    else:
        hint = f"To see the commands, run `{parent} --help`."
    return BadRequest(f"`{parent}` has no command {word!r}", hint=hint)


def as_bad_request(error: UsageError, command_name: str) -> BadRequest:
    """Return the parser's error in tfenv's words. `command_name` is the first word that the user typed."""
    command = error.ctx.command_path if error.ctx else f"tfenv {command_name}".strip()
    hint = f"To see the options and examples, run `{command} --help`."
    if isinstance(error, NoSuchOption):
        flags = [flag for option in error.ctx.command.params for flag in option.opts] if error.ctx else []
        similar_flags = _find_similar_flags(error.option_name, flags)
        if similar_flags:
            hint = f"Did you mean `{similar_flags[0]}`?"
        return BadRequest(f"`{command}` has no option {error.option_name!r}", hint=hint)
    if isinstance(error, MissingParameter) and error.param:
        return BadRequest(f"`{command}` needs {error.param.human_readable_name.rstrip('.')}", hint=hint)
    message = error.format_message().removesuffix(".")
    for theirs, ours in _PLAIN_WORDS.items():
        message = message.replace(theirs, ours)
    return BadRequest(message, hint=hint)


def _find_similar_flags(typed: str, flags: list[str]) -> list[str]:
    """Compare the flags without their dashes, which would make any two of them look alike."""
    flags_by_word = {flag.lstrip("-"): flag for flag in flags if flag.startswith("--")}
    if "tf" in flags_by_word:
        flags_by_word["tensorflow"] = "--tf"
    word = typed.lstrip("-").lower()
    similar_words = [known for known in flags_by_word if len(word) > 1 and known.startswith(word)]
    similar_words += get_close_matches(word, flags_by_word, cutoff=0.7)
    return [flags_by_word[similar] for similar in similar_words]
