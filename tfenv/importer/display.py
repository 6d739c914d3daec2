"""This module makes text from a project's file safe to print. The file may be a stranger's."""

import re

from tfenv.network.credentials import without_credentials

_MAX_SHOWN_CHARACTERS = 120

# All of a URL but its scheme: `://ada:secret@host/simple`.
_URL_AFTER_SCHEME = re.compile(r"://\S+")


def make_printable(text: str) -> str:
    """Remove credentials, and the escape codes that could control the terminal."""
    text = _URL_AFTER_SCHEME.sub(lambda url: without_credentials(url[0]), text)
    return "".join(character if character.isprintable() else " " for character in text)


def shorten(text: str) -> str:
    """Make the text printable, and cut it short if it is long."""
    # Clean it before cutting it: a credential that has lost its `@` would not be recognised.
    text = make_printable(text)
    if len(text) <= _MAX_SHOWN_CHARACTERS:
        return text
    return f"{text[:_MAX_SHOWN_CHARACTERS]}..."
