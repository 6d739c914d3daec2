"""This module tells a git address from a path, and takes it apart."""

import os
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from tfenv.errors import BadRequest
from tfenv.network.credentials import without_credentials

GIT_SCHEMES = ("https", "http", "ssh", "git", "file")

# pip writes `git+https://`.
_URL = re.compile(
    r"(?:git\+)?(?P<server>(?P<scheme>[a-z][\w+.-]+)://[^/]*)(?P<path>.*)", re.IGNORECASE | re.DOTALL
)
_SHORT_SSH = re.compile(r"(?P<server>\w[\w.-]*@\w[\w.-]*:)(?P<path>.*)", re.DOTALL)  # git@host:path
_OTHER_TRANSPORT = re.compile(r"\w+::")  # with `ext::`, git would run a program
_HINT = "Give an address such as `--from https://example.org/lab/model.git`. It may end in @ and a tag."


@dataclass(frozen=True, repr=False)
class GitAddress:
    """A repository, and the state of it that the user wants."""

    url: str  # it holds no credential, so it is safe to show and to store
    url_with_login: str
    name: str  # the folder that `git clone` would make
    ref: str | None  # a branch, a tag or a commit

    def is_same_repository(self, other_url: str) -> bool:
        """Tell whether another address differs from this one only in its login, or in a `.git` at the end."""
        # A folder such as `/t/models-2024/` looks like a token, so both must lose it.
        return _strip_ending(without_credentials(other_url)) == _strip_ending(without_credentials(self.url))


def parse_git_address(text: str) -> GitAddress | None:
    """Return the address that the text is, or None if it is a path. Raise BadRequest for a faulty address."""
    if os.path.lexists(text):
        return None
    url = _URL.fullmatch(text)
    if _OTHER_TRANSPORT.match(text) or (url and url["scheme"].lower() not in GIT_SCHEMES):
        raise BadRequest("tfenv cannot download a project from this kind of address", hint=_HINT)
    match = url or _SHORT_SSH.fullmatch(text)
    if match is None:
        return None
    # The text may hold a password in an odd place, so no error repeats it.
    if not text.isprintable() or (url and not _has_valid_server(url["server"])):
        raise BadRequest("The git address is not valid", context="In a password, write / as %2F.", hint=_HINT)

    server, path = match["server"], match["path"]
    if server.lower().startswith("http"):
        path = re.split(r"[?#]", path)[0]  # a browser adds these parts
    path, ref = _split_ref(path, is_local=server.lower().startswith("file:"))
    name = re.split(r"[/\\:]", _strip_ending(path))[-1]
    if not name.strip(". "):
        raise BadRequest("The git address names no repository", hint=_HINT)
    if ref is not None and (not ref or ref.startswith("-")):
        raise BadRequest("After @, the address needs a branch, a tag or a commit", hint=_HINT)
    return GitAddress(without_credentials(server) + path, server + path, name, ref)


def _has_valid_server(server: str) -> bool:
    try:
        _ = urlsplit(server).port  # a password with a `/` in it looks like a port
    except ValueError:
        return False
    return not re.search(r"[?#]", server)


def _split_ref(path: str, *, is_local: bool) -> tuple[str, str | None]:
    """Split `/lab/model@v1` at its last `@`. A local folder may have that sign in its own name."""
    if "@" not in path or (is_local and os.path.lexists(unquote(path))):
        return path, None
    repository, _, ref = path.rpartition("@")
    return repository, ref


def _strip_ending(address: str) -> str:
    return address.rstrip("/").removesuffix(".git").rstrip("/")
