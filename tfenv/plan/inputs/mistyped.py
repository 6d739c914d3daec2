"""This module guesses which version a user meant, so that a hint stays near what was typed."""

import re
from collections.abc import Collection

from packaging.version import Version

from tfenv.matrix.versions import nearest_first

# The first number in a text, with the second if there is one: `2.8` in `tensorflw 2.8.x`, or in `2..8`.
_NUMBERS = r"(?P<major>[0-9]{1,4})(?:[^0-9]{1,2}(?P<minor>[0-9]{1,4}))?"


def nearest_to_typed(text: str, known: Collection[Version]) -> list[Version]:
    """Sort the known series, with the one that the text most likely means first.

    If the text has no number, the newest comes first.
    """
    match = re.search(_NUMBERS, text)
    if match is None:
        return sorted(known, reverse=True)
    major, minor = match["major"], match["minor"]
    if minor is None:  # the dot may be missing, as in `tensorflw28`
        major, minor = major[0], major[1:] or "0"

    typed = Version(f"{major}.{minor}")
    # A YAML file or a spreadsheet turns 3.10 into 3.1, and a user may write 2.80 for 2.8.
    with_zero_added = Version(f"{major}.{minor}0")
    with_zero_removed = Version(f"{major}.{minor.removesuffix('0') or 0}")
    spellings = [typed, with_zero_added, with_zero_removed]
    if len(minor) > 2:  # a key was hit twice, or a dot is missing: 2.155 or 2.151
        spellings.append(Version(f"{major}.{minor[:2]}"))
    guesses = [guess for guess in spellings if guess in known]
    return nearest_first(known, guesses[0] if guesses else typed)
