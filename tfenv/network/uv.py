"""This module runs uv with the user's network settings."""

import os
import re
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tfenv.errors import TfenvError
from tfenv.network.credentials import without_credentials
from tfenv.network.outages import remember_outage
from tfenv.network.settings import NetworkSettings, load_network_settings
from tfenv.network.urls import origin_of
from tfenv.util.paths import cache_dir
from tfenv.util.process import Argv, ChildResult, run_child

# These variables would make uv's answer depend on the user's shell.
_DROPPED_PREFIXES = ("UV_", "PIP_")
_DROPPED_VARIABLES = (
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "PYTHONHOME",
    "MACOSX_DEPLOYMENT_TARGET",
    "RUST_LOG",
)
# These change only how uv connects.
_KEPT_VARIABLES = (
    "UV_HTTP_RETRIES",
    "UV_CREDENTIALS_DIR",
    "UV_CONCURRENT_DOWNLOADS",
    "UV_SYSTEM_CERTS",
    "UV_NATIVE_TLS",
)
_FIXED_VARIABLES = {
    "UV_NO_CONFIG": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_NO_PROGRESS": "1",
    "UV_NO_WRAP": "1",
    "NO_COLOR": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
# Matches `Failed to fetch: https://host/simple/six/`.
_FAILED_PAGE = re.compile(r"Failed to fetch: `?(?P<index>http\S+)/[\w.-]+/`?$", re.MULTILINE)
LOGIN_REFUSED = re.compile(r"\b40[13]\b.*(Unauthorized|Forbidden)|valid authentication")

# Finding uv reads these. Before Python 3.12, a second thread can see them half loaded.
sysconfig.get_config_vars()


def run_uv(
    args: Argv,
    *,
    settings: NetworkSettings | None = None,
    cwd: Path | None = None,
    input: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> ChildResult:
    """Run uv with the user's network settings and none of their others. Its stderr comes back redacted.

    If an optional index is down, uv is run again without it. One that refuses the login is not down.
    """
    from uv import find_uv_bin  # imported here to keep start-up fast

    settings = settings or load_network_settings()
    indexes = order_indexes(settings)
    try:
        child_variables = {**_make_variables(settings, indexes), **(variables or {})}
        result = run_child([find_uv_bin(), *args], env=child_variables, cwd=cwd, input=input)
    except OSError as error:
        raise TfenvError(
            f"Cannot start uv: {error}", hint="Install tfenv again. That installs uv too."
        ) from error
    if result.returncode and not result.was_interrupted and not LOGIN_REFUSED.search(result.stderr):
        for index in set(indexes) & set(settings.optional_indexes):
            if _has_failed_to_read(index, result.stderr):
                remember_outage(index)
                return run_uv(args, settings=settings, cwd=cwd, input=input, variables=variables)
    return replace(result, stderr=settings.redact(result.stderr))


def order_indexes(settings: NetworkSettings) -> list[str]:
    """Return the indexes in the order in which uv asks them. An empty text stands for uv's default."""
    indexes = settings.list_indexes()
    if not settings.has_mixed_indexes:
        return indexes
    # The first index that has a name wins, and anyone can publish a name on the public one.
    public_server = origin_of(default_index())
    return sorted(indexes, key=lambda index: not index or origin_of(index) == public_server)


def exclude_newer_option(last_day: date, package: str = "") -> str:
    """Return the option that makes uv ignore files from after a day: all of them, or one package's."""
    midnight = f"{last_day + timedelta(days=1)}T00:00:00Z"  # in UTC, whatever the machine's zone
    return f"--exclude-newer-package={package}={midnight}" if package else f"--exclude-newer={midnight}"


@cache
def default_index() -> str:
    """Return the index that uv uses when the user has chosen none. This makes no request."""
    # For an empty list of requirements, the whole output is `--index-url ADDRESS`.
    args = ["pip", "compile", "-", "--emit-index-url", "--no-header", "--python", sys.executable]
    result = run_uv(args, settings=NetworkSettings(), input="")
    words = result.stdout.split()
    if result.returncode != 0 or not words:
        raise TfenvError(
            "uv does not run", context=result.stderr, hint="Install tfenv again. That installs uv too."
        )
    return words[-1]


def _has_failed_to_read(index: str, stderr: str) -> bool:
    """Tell whether uv has failed on a package's page of this index. A failure on a file does not count."""
    for match in _FAILED_PAGE.finditer(stderr):
        failed_index = without_credentials(match["index"]).rstrip("/")
        is_same_path = unquote(urlsplit(failed_index).path) == unquote(urlsplit(index).path)
        if is_same_path and origin_of(failed_index) == origin_of(index):
            return True
    return False


def _make_variables(settings: NetworkSettings, indexes: Sequence[str]) -> dict[str, str]:
    """Return all of uv's variables. Credentials go in these, since others can read a command line."""
    *earlier_indexes, last_index = map(settings.with_login, indexes)
    from_settings = {
        "UV_CACHE_DIR": str(cache_dir() / "uv"),
        "UV_DEFAULT_INDEX": last_index,
        "UV_INDEX": " ".join(earlier_indexes),
        "UV_INDEX_STRATEGY": settings.index_strategy,
        "UV_KEYRING_PROVIDER": settings.keyring_provider,
        "UV_INSECURE_HOST": " ".join(settings.insecure_hosts),
        "UV_HTTP_TIMEOUT": str(round(settings.timeout)),
    }
    variables = {name: value for name, value in from_settings.items() if value}
    variables |= _FIXED_VARIABLES
    if _system_has_certificates():
        variables["UV_SYSTEM_CERTS"] = "1"  # pip trusts them too
    variables |= {name: value for name, value in os.environ.items() if _is_inherited(name)}
    variables |= settings.child_variables()
    return variables


def _is_inherited(name: str) -> bool:
    if name in _KEPT_VARIABLES:
        return True
    return name not in _DROPPED_VARIABLES and not name.startswith(_DROPPED_PREFIXES)


def _system_has_certificates() -> bool:
    """Tell whether the system has a store of authorities, which a small Linux container may lack."""
    return sys.platform != "linux" or any(Path("/etc/ssl/certs").glob("*"))
