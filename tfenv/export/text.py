"""Words from a lock or a user, made safe for files that other programs run."""

import re
from urllib.parse import quote

from tfenv.errors import BadRequest
from tfenv.target import Target

SIGNATURE = "Written by `tfenv export`"

_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.+!-]*")
_ADDRESS = re.compile(r"(?:https?|file|ssh|git)://")


def word(text: str) -> str:
    """A name, version, build or digest. No real one needs quoting, so one that does is refused."""
    if not _WORD.fullmatch(text):
        raise _refusal(text, "a package's name, version or hash")
    return text


def address(url: str) -> str:
    """The same address, with every character that pip, conda or a shell would act on spelt as %XX."""
    if not _ADDRESS.match(url):
        raise _refusal(url, "a package's address")
    return quote(url, safe="/:@%+=,?&[]", errors="replace")


def describe(target: Target) -> str:
    device = f"CUDA {target.cuda}, cuDNN {target.cudnn}" if target.cuda else target.device.upper()
    return f"TensorFlow {target.tensorflow}, Python {target.python}, {device}, {word(target.platform)}"


def heading(target: Target, *advice: str, comment: str = "#") -> list[str]:
    return [f"{comment} {line}" for line in (f"{SIGNATURE}: {describe(target)}.", *advice)]


def joined(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"


def _refusal(text: str, role: str) -> BadRequest:
    return BadRequest(
        f"The lock holds {text[:100]!r}, which cannot be {role}",
        hint="Someone has edited the lock. Write it again with `tfenv lock`.",
    )
