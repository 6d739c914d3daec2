"""This module turns any exception into an error message with a hint."""

import errno

from tfenv.cli import output
from tfenv.cli.hints import adapt_flags
from tfenv.errors import TfenvError
from tfenv.network.credentials import hide_credentials

_NOT_WRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS)
_NOT_WRITABLE_HINT = (
    "Close any program that uses it, and check that you are allowed to write there. "
    "To make tfenv use other folders, set TFENV_HOME and TFENV_CACHE_DIR."
)
_HINTS_BY_ERRNO: dict[int | None, str] = {
    errno.ENOSPC: "Free some disk space (`tfenv cache clean` may help). Then run the same command again.",
    errno.EDQUOT: "You have used all the disk space that you are allowed (your quota). "
    "Set TFENV_HOME and TFENV_CACHE_DIR to folders on a larger disk.",
    **dict.fromkeys(_NOT_WRITABLE, _NOT_WRITABLE_HINT),
}
_HINT_OF_LAST_RESORT = "Fix the problem above. Then run the same command again."


def show_failure(exception: Exception, *, as_json: bool, command_name: str = "") -> int:
    """Print what went wrong and what to do about it, and return the exit status.

    `command_name` is the command that was running, such as "add".
    """
    if output.verbose:
        import traceback  # it is slow to import, and most runs do not fail

        output.print_log("".join(traceback.format_exception(exception)))

    error = _as_tfenv_error(exception, command_name)
    message, context = adapt_flags(str(error)), adapt_flags(error.context)
    hint = adapt_flags(error.hint).strip() or _HINT_OF_LAST_RESORT
    output.print_error(message, context, hint)
    if as_json:
        parts = {"message": message, "context": context, "hint": hint}
        output.print_json({"error": {key: hide_credentials(text) for key, text in parts.items()}})
    return error.exit_code


def _as_tfenv_error(exception: Exception, command_name: str) -> TfenvError:
    if isinstance(exception, TfenvError):
        return exception
    if isinstance(exception, OSError) and exception.strerror:
        about_file = f": {exception.filename}" if exception.filename else ""
        hint = _HINTS_BY_ERRNO.get(exception.errno, "Check the path. Then run the same command again.")
        if exception.errno in _NOT_WRITABLE and command_name == "create":
            hint += " To choose the folder of this environment, use `--prefix`."
        return TfenvError(f"{exception.strerror}{about_file}", hint=hint)
    return TfenvError(
        f"tfenv stopped because of a bug in tfenv: {type(exception).__name__}: {exception}",
        hint="Run the command again with `--verbose`, and report the bug with that output.",
    )
