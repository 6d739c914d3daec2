"""The errors that end a command. Each carries its exit status and a hint."""


class TfenvError(Exception):
    exit_code = 1

    def __init__(self, message: str, *, hint: str, context: str = "") -> None:
        super().__init__(message)
        self.hint, self.context = hint, context


class BadRequest(TfenvError):
    """What was asked is malformed or impossible. Nothing has been changed."""

    exit_code = 2
