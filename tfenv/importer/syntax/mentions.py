"""This module parses a version as people write it in a sentence, such as "TensorFlow 1.12 or later"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.importer.syntax.common import next_release

# `1.14.0`, `r1.4`, `2.0.0-beta1`, `1.x` or `2`, and no part of `3D`, `2019` or `2 times`.
_VERSION = (
    r"[vr]?[0-3](?:\.\d{1,2}){0,2}(?:\.[x*]){0,2}(?:-?(?:rc|alpha|beta|a|b)\d*)?"
    r"(?!\w|\.\d|%| (?:times|minutes|hours|days|years|gpus?)\b)"
)
_JOINT = r"\s*(?:,\s*(?:and\s|or\s)?|and\s|or\s|&|/|\||-|\u2013|~|to\s|through\s)\s*"
_MENTION = re.compile(
    rf"""
    (?P<at_least>(?:at\ least|minimum(?:\ of)?)\s+)?
    (?<![\w./-])(?P<name>tensor\ ?flow(?:[-_ ][gc]pu)?|tf|keras|python(?:3(?=\ ?[(<>=]))?)
    (?:\s+\([gc]pu\))?(?:[\s:|(,]{{1,20}}(?:versions?|ver\.?|release))?(?:\s+(?:from|between|is))?
    (?:[\s:|(]{{1,20}}|-(?=\d\.))?
    (?P<operator>[<>=~]=?|=>|above|below|before|up\ to)?\s*
    (?P<versions>{_VERSION}(?:{_JOINT}(?:v|version\ )?(?=\d\.){_VERSION}){{0,20}})
    (?:\s*,?\s*(?:and\s)?\s*(?P<end_operator><=?)\s*(?P<end>{_VERSION}))?
    (?:(?P<later>\ ?\+|,?\s+\(?(?:or|and)\s+(?:any\s+)?(?:later|newer|higher|above|greater|up)\b)
      |(?P<earlier>,?\s+\(?(?:or|and)\s+(?:earlier|older|lower|below)\b))?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_PRERELEASE = re.compile(r"(?:rc|alpha|beta|a|b)\d+", re.IGNORECASE)
_NAMES = {"t": "tensorflow", "k": "keras", "p": "python"}


class Mention(NamedTuple):
    """A package's name with some versions after it."""

    text: str
    name: str
    versions: SpecifierSet
    opposite: SpecifierSet  # the versions that remain if the sentence says that these do not work
    is_upper_limit: bool  # it says only which versions are too new


def find_mentions(text: str) -> Iterator[Mention]:
    """Yield each mention of a version of TensorFlow, Keras or Python 3."""
    for match in _MENTION.finditer(text):
        name = _NAMES[match["name"][0].lower()]
        numbers = [Version(number) for number in _NUMBER.findall(_PRERELEASE.sub("", match["versions"]))]
        if name == "python":
            numbers = [number for number in numbers if number.major == 3 and number.minor]
        # A name such as `tf2` is more often that of a folder or an environment.
        if numbers and not re.fullmatch(r"tf\d", match[0]):
            yield _read_match(match, name, min(numbers), max(numbers))


def _read_match(match: re.Match[str], name: str, lowest: Version, highest: Version) -> Mention:
    operator = (match["operator"] or "").lower()
    if operator in ("<", "below", "before"):
        return Mention(match[0], name, SpecifierSet(f"<{highest}"), SpecifierSet(f">={highest}"), True)
    if operator in ("<=", "up to") or match["earlier"]:
        end = next_release(highest)
        return Mention(match[0], name, SpecifierSet(f"<{end}"), SpecifierSet(f">={end}"), True)

    # "Does not support TensorFlow 1" rules out the old releases, and not the new ones.
    is_oldest = lowest <= Version("1")
    opposite = SpecifierSet(f">={next_release(highest)}" if is_oldest else f"<{lowest}")
    if match["end"]:
        end = Version(_NUMBER.findall(match["end"])[0])
        versions = f">={lowest},<{next_release(end) if match['end_operator'] == '<=' else end}"
    elif operator in (">", ">=", "=>", "above") or match["later"] or match["at_least"]:
        versions = f">={lowest}"
        if operator in (">", "above"):
            opposite = SpecifierSet(f"<{next_release(lowest)}")
    elif lowest != highest:
        versions = f">={lowest},<{next_release(highest)}"
    elif highest.release[1:] in ((), (0,)) and not operator:
        # People write "TensorFlow 2.0" for all of TensorFlow 2.
        versions = f">={highest.major},<{highest.major + 1}"
    elif len(highest.release) > 2 and name != "python" and not _PRERELEASE.search(match["versions"]):
        versions = f"=={highest}"
    else:
        versions = f"=={'.'.join(map(str, highest.release[:2]))}.*"
    return Mention(match[0], name, SpecifierSet(versions), opposite, False)
