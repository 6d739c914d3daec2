"""This module hides the credentials in messages, and removes them from addresses.

The command line imports it at start-up, so it imports nothing heavy.
"""

import re
from collections.abc import Iterable
from urllib.parse import quote, unquote, urlsplit

MASK = "****"

# The `ada:secret@` of `https://ada:secret@host/`. `git@` is ssh's usual account, and no secret.
# In `https://host?mail=ada@host`, the host has ended before the `@`.
_LOGIN = re.compile(r"""(?<=://)(?!git@)(?![^/\s:@]*[?#"])[^/\s]+@""")

# An address, or the path that requests quotes in `Max retries exceeded with url: /simple/six/`.
_ADDRESS = re.compile(r"(?:https?://|url: /)\S+")

# conda sends a token in the path: `https://host/t/ab-0123456789/conda-forge`.
# A forum's `/t/title-of-a-topic/123` has a number after it.
_PATH_TOKEN = re.compile(r"/t/([\w.~*-]{8,})(?=/(?!\d+(?![\w-])))")
# These mark an address as one of a Python package or index. conda's never have them.
_PYTHON_ADDRESS = re.compile(r"\.(whl|zip|tgz|tar\.gz|git)\b|/simple\b")

# `?private_token=abc` or `&X-Amz-Signature=abc`, but not `?keyword=abc` or `&design=abc`.
_SECRET_PARAMETER = re.compile(
    r"""(?<=[?&])
    (?P<name>
        [\w-]{0,40} (?:token|secret|password|credential|signature) \w{0,40}
      | (?:[\w-]{0,40} (?:[_-]|api|access|auth|private))? (?:key|key_?id|sig)
    )
    =[^&\#\s'"`)]+""",
    re.IGNORECASE | re.VERBOSE,
)

# The whole query of an address: `https://host/a.whl?se=2030&sp=r`.
_QUERY = re.compile(r"(?P<address>https?://[^\s?'\"`)]+)\?[^\s'\"`)#]+")

# What is stored is cleaned more widely than what is shown, since a stored secret reaches version control.
_SSH_PASSWORD = re.compile(r"(?<=ssh://)(?P<account>[^/:@]*):[^/\s]*@")  # ssh://git:secret@host
_LOGIN_EXCEPT_SSH = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@")  # https://token@host
_SUSPECT_PARAMETER = re.compile(  # ?monkey=abc&
    r"(?<=[?&])[\w-]*(token|key|sig|secret|password|credential)\w*=[^&#\s]*&?", re.IGNORECASE
)
_DANGLING_SEPARATOR = re.compile(r"[?&](?=#|\s|$)")  # the `?` of `a.zip?#egg=a`

# Hiding a shorter secret wherever it occurs would blot out ordinary words.
_SHORTEST_HIDDEN_SECRET = 5


def hide_credentials(text: str) -> str:
    """Mask each login, conda token and secret query parameter in a message, and change nothing else."""
    text = _LOGIN.sub(f"{MASK}@", text)
    text = _ADDRESS.sub(_hide_path_token, text)
    return _SECRET_PARAMETER.sub(rf"\g<name>={MASK}", text)


def hide_secrets(text: str, secrets: Iterable[str]) -> str:
    """Mask the output of a tool that was given these secrets, wherever it repeats them.

    Every query is masked whole as well, since a server can redirect to an address signed in any way.
    """
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_HIDDEN_SECRET:
            text = text.replace(secret, MASK)
    return _QUERY.sub(rf"\g<address>?{MASK}", hide_credentials(text))


def without_credentials(url: str) -> str:
    """Return an address, or a requirement that holds one, in a form that is safe to store.

    An ssh address keeps its account name, which is no secret and is needed to connect.
    """
    url = _SSH_PASSWORD.sub(r"\g<account>@", url)
    url = _LOGIN_EXCEPT_SSH.sub("", url)
    url = _SUSPECT_PARAMETER.sub("", url)
    url = _DANGLING_SEPARATOR.sub("", url)
    return _replace_path_tokens(url, "")


def find_secrets(url: str) -> set[str]:
    """Return the secrets in an address, in each spelling that a tool may print them in."""
    parts = urlsplit(url)
    secret = unquote(parts.password or parts.username or "")  # a token can stand in place of the user's name
    return {secret, quote(secret, safe=""), *find_path_tokens(url)}


def find_path_tokens(url: str) -> list[str]:
    """Return the conda tokens in the path of an address."""
    return [match[1] for match in _PATH_TOKEN.finditer(url) if _is_token(match)]


def _is_token(match: re.Match[str]) -> bool:
    """Tell a conda token from a folder. Some indexes sort packages by their first letter: `/t/termcolor/`."""
    word = match[1]
    rest = match.string[match.end() :]
    if f"/{_simplify_name(word)}-" in _simplify_name(rest):  # a file below it has its name
        return False
    has_digit = any(character.isdigit() for character in word)
    is_python_address = _PYTHON_ADDRESS.search(rest) or "/simple/" in match.string[: match.start() + 1]
    return has_digit or not is_python_address


def _simplify_name(text: str) -> str:
    return re.sub(r"[_.]", "-", text).lower()


def _replace_path_tokens(url: str, replacement: str) -> str:
    return _PATH_TOKEN.sub(lambda match: replacement if _is_token(match) else match[0], url)


def _hide_path_token(address: re.Match[str]) -> str:
    return _replace_path_tokens(address[0], f"/t/{MASK}")
