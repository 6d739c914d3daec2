"""This module turns any exception into an error message with a hint."""

import errno

from tfenv.cli import output
from tfenv.errors import TfenvError
from tfenv.network.credentials import hide_credentials

_NOT_WRITABLE_HINT = (
    "Close programs that use it, or choose a folder that you can write to with "
    "`--prefix`, TFENV_HOME or TFENV_CACHE_DIR."
)
_HINTS_BY_ERRNO: dict[int | None, str] = {
    errno.ENOSPC: "Free some space (`tfenv cache clean` may help), then run the same command again.",
    errno.EDQUOT: "Your disk quota is used up. Point TFENV_HOME and TFENV_CACHE_DIR at a larger disk.",
    errno.EACCES: _NOT_WRITABLE_HINT,
    errno.EPERM: _NOT_WRITABLE_HINT,
    errno.EROFS: _NOT_WRITABLE_HINT,
}


def show_failure(exception: Exception, *, as_json: bool, command_name: str = "") -> int:
    """Print what went wrong and what to do about it, and return the exit status.

    `command_name` is the command that was running, such as "add".
    """
    if output.verbose:
        import traceback  # it is slow to import, and most runs do not fail

        output.print_log("".join(traceback.format_exception(exception)))

    error = _as_tfenv_error(exception)
    output.print_error(str(error), error.context, error.hint)
    if as_json:
        parts = {"message": str(error), "context": error.context, "hint": error.hint}
        output.print_json({"error": {key: hide_credentials(text) for key, text in parts.items()}})
    return error.exit_code


def _as_tfenv_error(exception: Exception) -> TfenvError:
    if isinstance(exception, TfenvError):
        return exception
    if isinstance(exception, OSError) and exception.strerror:
        about_file = f": {exception.filename}" if exception.filename else ""
        hint = _HINTS_BY_ERRNO.get(exception.errno, "Check the path, then run the same command again.")
        return TfenvError(f"{exception.strerror}{about_file}", hint=hint)
    return TfenvError(
        f"tfenv met a fault of its own: {type(exception).__name__}: {exception}",
        hint="Run the command again with `--verbose`, and report the traceback.",
    )
