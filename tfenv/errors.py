"""This module defines the errors that end a command. Each carries its exit status and a hint."""


class TfenvError(Exception):
    """A failure that tfenv can explain, and that the command line shows without a traceback.

    The message says what went wrong, `context` gives any details, and `hint` says what to do next.
    """

    exit_code = 1

    def __init__(self, message: str, *, hint: str, context: str = "") -> None:
        super().__init__(message)
        self.hint = hint
        self.context = context


class BadRequest(TfenvError):
    """A refusal of something that is malformed or impossible. Nothing has been changed."""

    exit_code = 2


class CommandNotFound(TfenvError):
    """The program to run is not on the environment's PATH."""

    exit_code = 127  # a shell gives the same
