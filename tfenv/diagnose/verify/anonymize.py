"""This module takes the user's name, home folder and credentials out of a text that is to be posted."""

import getpass
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tfenv.network.credentials import hide_credentials

# A traceback doubles each backslash, so a separator is any run of slashes or backslashes.
_SEPARATOR = r"[\\/]+"
# The home folder of any user, such as /home/ada or C:\Users\ada.
_ANY_HOME = re.compile(r"(?i)(?P<parent>(?:/home|/Users|[a-z]:[\\/]+Users)[\\/]+)[^\\/\s:;\"'|,]+")
_SHORTEST_DISTINCTIVE_NAME = 3


def anonymize(text: str) -> str:
    """Return the text without the name and the home folder of the user who runs tfenv."""
    home = os.path.expanduser("~")  # noqa: PTH111 - Path.home raises for an account with no home
    names = [Path(home).name]
    names += [os.environ.get(variable, "") for variable in ("USER", "LOGNAME", "USERNAME")]
    with suppress(OSError, KeyError, ImportError):
        names.append(getpass.getuser())
    return hide_user(text, homes=[home, os.path.realpath(home)], names=names)


def hide_user(text: str, homes: Iterable[str], names: Iterable[str]) -> str:
    """Write `~` for these home folders and `USER` for these names, in any case, and hide credentials."""
    # The longest goes first, since a shorter one may be a part of it.
    for home in sorted(set(homes), key=len, reverse=True):
        text = _hide_home(text, home)
    for name in sorted(set(names), key=len, reverse=True):
        text = _hide_name(text, name)
    text = _ANY_HOME.sub(r"\g<parent>USER", text)
    return hide_credentials(text)


def _hide_home(text: str, home: str) -> str:
    parts = [re.escape(part) for part in re.split(_SEPARATOR, home) if part]
    if not parts:
        return text  # the home is the root folder
    path = _SEPARATOR.join(parts)
    if home.startswith(("/", "\\")):
        path = _SEPARATOR + path
    not_inside_a_name = rf"(?<![\w.-]){path}(?![\w-])"
    return re.sub(not_inside_a_name, "~", text, flags=re.IGNORECASE)


def _hide_name(text: str, name: str) -> str:
    if not name:
        return text
    if len(name) < _SHORTEST_DISTINCTIVE_NAME:
        # A short name is also a common word or part of a version, so it is hidden only as a folder's name.
        pattern = rf"(?<=[\\/]){re.escape(name)}(?![\w.-])"
    else:
        # It must have no letter or digit on either side. An underscore counts as a gap.
        pattern = rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"
    return re.sub(pattern, "USER", text, flags=re.IGNORECASE)
