"""This module checks or escapes text from a lock or a user, before it goes into a file that others run.

No real name, version or pin needs quoting, so one that would is refused. Each `checked_` function returns
its text unchanged, or raises `BadRequest`.
"""

import re
from urllib.parse import quote

from tfenv.errors import BadRequest
from tfenv.export.model import DEFAULT_BASE_IMAGE

_MAX_SHOWN_CHARACTERS = 100

# `typing_extensions`, `1.13.1+cu117` or `h0_1`
_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]*")
# `numpy<2` or `six>=1; os_name == "nt"`
_PIN = re.compile(r"""[A-Za-z0-9][\w.-]* ?[<>=!~][\w.*+!<>=~,;"'() -]+""")
# `mambaorg/micromamba:2.3.2` or `./base.sif`
_IMAGE = re.compile(r"[\w./][\w./:@+-]*")
# `../shared tools` or `C:/Users/zoë/lab`
_FOLDER = re.compile(r"[\w ./:@+=,~()'&-]+")
_URL_SCHEME = re.compile(r"(?:https?|file|ssh|git)://")


def checked_word(text: str) -> str:
    """Check a package's name, version, build string or hash."""
    if not _WORD.fullmatch(text):
        raise _edited_lock_error(text, expected="a package's name, version or hash")
    return text


def checked_pin(pin: str) -> str:
    """Check a line for a constraints file."""
    if not _PIN.fullmatch(pin):
        raise _edited_lock_error(pin, expected="a version limit")
    return pin


def checked_folder(path: str) -> str:
    """Check the path of a local package, which goes between double quotes."""
    if not _FOLDER.fullmatch(path):
        raise BadRequest(
            f"Cannot export the folder {path[:_MAX_SHOWN_CHARACTERS]!r}: other tools would misread its name",
            hint="Rename it so that its path has only letters, digits, spaces, `.`, `-` and `_`.",
        )
    return path


def checked_image(image: str) -> str:
    """Check the name or path of a container image."""
    if not _IMAGE.fullmatch(image):
        raise BadRequest(
            f"{image!r} is not a valid name for an image",
            hint=f"Write it as in `--base-image {DEFAULT_BASE_IMAGE}`.",
        )
    return image


def escape_url(url: str) -> str:
    """Percent-encode every character that pip, conda or a shell would act on. Refuse an unknown scheme."""
    if not _URL_SCHEME.match(url):
        raise _edited_lock_error(url, expected="a package's address")
    return quote(url, safe="/:@%+=,?&[]", errors="replace")


def _edited_lock_error(text: str, *, expected: str) -> BadRequest:
    return BadRequest(
        f"The lock holds {text[:_MAX_SHOWN_CHARACTERS]!r}, which cannot be {expected}",
        hint="The lock may have been edited by hand. Write it again with `tfenv lock`.",
    )
