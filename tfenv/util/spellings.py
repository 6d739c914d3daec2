"""This module rewrites the versions and platforms that people type in tfenv's standard spelling.

Two texts that ask for the same thing get the same spelling, so they can be compared. Nothing here raises: a
text that cannot be read comes back as it is, and the plan stage refuses it with a hint.
"""

import re
from dataclasses import replace

from tfenv.platforms import find_platform_name
from tfenv.request import Request

# `--tf latest` means the newest series alone. With no `--tf`, an older series that runs will do.
LATEST = "latest"

# These patterns stay as text, so that only a command that is given a version pays to compile them.
_AFTER_NAME = r"[ _@:-]*"
_TENSORFLOW_NAME = rf"^(?:tensorflow|tf){_AFTER_NAME}"
_PYTHON_NAME = rf"^(?:c?python|py|cp){_AFTER_NAME}"
_SPACE_IN_RANGE = r"\s*([<>=!~,])\s*"
# One version: `2.8`, `v2.8`, `2,8`, `2.8.x`, conda's `=2.8` or pip's `==2.8.0`.
_ONE_VERSION = r"(?P<operator>={0,2})v? ?(?P<number>[0-9]+(?:[.,][0-9]+){0,2})(?P<wildcard>[.,][x*])?"
# A series without its dot, as in `py39`, `cp310`, `cp37m` and `tf28`.
_NO_DOT = r"(?P<major>[123])_?(?P<minor>[0-9]|[1-9][0-9])m?"
_RANGE = r"[<>=!~][<>=!~,.*\w]+"


def standard_tensorflow(text: str) -> str:
    """Return `2.8` for `tf2.8`, `TensorFlow 2.8`, `v2.8` or `2,8`.

    As with pip, `tensorflow==2.8` is the one patch `2.8.0`.
    """
    version = _without_name(text, _TENSORFLOW_NAME)
    if version == LATEST:
        return LATEST
    if re.fullmatch(r"==v?[0-9]+[.,][0-9]+", version):
        version += ".0"
    return _standard_version(version) or text


def standard_python(text: str) -> str:
    """Return `3.9` for `py39`, `python3.9`, `cp39`, `39` or `3,9`."""
    return _standard_version(_without_name(text, _PYTHON_NAME)) or text


def standard_platform(text: str) -> str:
    """Return `win-64` for `win64`, `Windows` or `win_amd64`, and so on for the other platforms."""
    return find_platform_name(text) or text


def standard_request(request: Request) -> Request:
    """Return the same request with its versions and platforms in the standard spelling."""
    return replace(
        request,
        tensorflow=request.tensorflow and standard_tensorflow(request.tensorflow),
        python=request.python and standard_python(request.python),
        platforms=tuple(dict.fromkeys(standard_platform(name) for name in request.platforms)),
        driver=request.driver and _with_decimal_points(request.driver),
        glibc=request.glibc and _with_decimal_points(request.glibc),
        macos=request.macos and _standard_macos(request.macos),
    )


def _without_name(text: str, name_pattern: str) -> str:
    version = re.sub(name_pattern, "", text.strip().lower())
    return re.sub(_SPACE_IN_RANGE, r"\1", version)


def _standard_version(text: str) -> str | None:
    """Return one version or a range in the standard spelling, or None if the text is neither."""
    no_dot = re.fullmatch(_NO_DOT, text)
    if no_dot:
        return f"{no_dot['major']}.{no_dot['minor']}"
    one_version = re.fullmatch(_ONE_VERSION, text)
    if one_version:
        number = one_version["number"].replace(",", ".")
        is_exact_major = one_version["operator"] == "==" and "." not in number and not one_version["wildcard"]
        return text if is_exact_major else number  # `==2` is 2.0.0, but `2` is any 2.x
    return text if re.fullmatch(_RANGE, text) else None


def _standard_macos(text: str) -> str:
    """Return `14.0` for `14`, and `14.6` for `14.6.1`. No package asks for one patch of macOS."""
    match = re.fullmatch(r"([0-9]+)(?:\.([0-9]+)(?:\.[0-9]+)?)?", _with_decimal_points(text))
    return f"{match[1]}.{match[2] or 0}" if match else text


def _with_decimal_points(text: str) -> str:
    """Return `2.17` for `2,17`, as many languages write it."""
    number = text.strip()
    return number.replace(",", ".") if re.fullmatch(r"[0-9]+(?:[.,][0-9]+)*", number) else text
