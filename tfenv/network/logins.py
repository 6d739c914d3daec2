"""This module finds the logins that are in no setting: in netrc, in a keyring, or in uv's own store."""

import base64
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, urlsplit

from requests.utils import get_netrc_auth
from uv import find_uv_bin

from tfenv.util.process import run_child

_TIMEOUT_SECONDS = 60


def find_authorization(url: str, keyring_services: Sequence[str]) -> str | None:
    """Return the `Authorization` header for the login in an address, or else for the one in netrc."""
    parts = urlsplit(url)
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    login = login or get_netrc_auth(url)
    if login is None:
        return None
    user, password = login
    password = password or _ask_keyring(tuple(keyring_services), user)  # a token has no password
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


@cache
def ask_uv_for_authorization(url: str) -> str | None:
    """Return the `Authorization` header that `uv auth login` has stored for an address, if there is one."""
    with suppress(OSError, ValueError, LookupError):
        result = run_child(
            [find_uv_bin(), "auth", "helper", "--protocol=bazel", "get"],
            input=json.dumps({"uri": url}),
            env={**os.environ, "UV_NO_CONFIG": "1"},
            timeout=_TIMEOUT_SECONDS,
        )
        return str(json.loads(result.stdout)["headers"]["Authorization"][0])
    return None


@cache
def _ask_keyring(services: tuple[str, ...], user: str) -> str:
    """Ask the `keyring` program for a password, as uv does. Return an empty one if it has none."""
    with suppress(OSError):
        for service in services:
            result = run_child(["keyring", "get", service, user], timeout=_TIMEOUT_SECONDS)
            if result.returncode == 0:
                return result.stdout.rstrip("\n")
    return ""
