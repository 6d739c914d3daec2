"""The one place that runs uv."""

import os
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from tfenv.errors import TfenvError
from tfenv.network.settings import Sources, load_sources
from tfenv.util.paths import cache_dir
from tfenv.util.process import Argv, Finished, run_child

_FOREIGN_PREFIXES = ("UV_", "PIP_")
_FOREIGN = ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "MACOSX_DEPLOYMENT_TARGET", "RUST_LOG")
_KEPT = (
    "UV_HTTP_RETRIES",
    "UV_CREDENTIALS_DIR",
    "UV_CONCURRENT_DOWNLOADS",
    "UV_SYSTEM_CERTS",
    "UV_NATIVE_TLS",
)

# Finding uv reads these. Before Python 3.12, a second thread can see them half loaded.
sysconfig.get_config_vars()


def run_uv(
    args: Argv,
    *,
    sources: Sources | None = None,
    cwd: Path | None = None,
    input: str | None = None,
    variables: Mapping[str, str] | None = None,
) -> Finished:
    """Run uv with the user's network settings and none of their others. Its messages come back redacted."""
    from uv import find_uv_bin

    sources = sources or load_sources()
    try:
        done = run_child(
            [find_uv_bin(), *args], env=_variables(sources) | dict(variables or {}), cwd=cwd, input=input
        )
    except OSError as error:
        raise TfenvError(
            f"Cannot start uv: {error}", hint="Install tfenv again; uv comes with it."
        ) from error
    return replace(done, stderr=sources.redact(done.stderr))


@cache
def default_index() -> str:
    """The index that uv uses when the user has chosen none. This makes no request."""
    command = ["pip", "compile", "-", "--emit-index-url", "--no-header", "--python", sys.executable]
    done = run_uv(command, sources=Sources(), input="")
    if done.returncode or not done.stdout.strip():
        raise TfenvError("uv does not run", context=done.stderr, hint="Install tfenv again.")
    return done.stdout.split()[-1]


def _variables(sources: Sources) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name in _KEPT or not (name.startswith(_FOREIGN_PREFIXES) or name in _FOREIGN)
    }
    # Credentials travel in variables: other accounts can read a command line.
    settings = {
        "UV_NO_CONFIG": "1",
        "UV_CACHE_DIR": str(cache_dir() / "uv"),
        "UV_PYTHON_DOWNLOADS": "never",
        "UV_NO_PROGRESS": "1",
        "UV_NO_WRAP": "1",
        "NO_COLOR": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "UV_DEFAULT_INDEX": sources.with_login(sources.index),
        "UV_INDEX": " ".join(map(sources.with_login, sources.extra_indexes)),
        "UV_INDEX_STRATEGY": sources.index_strategy,
        "UV_KEYRING_PROVIDER": sources.keyring_provider,
        "UV_INSECURE_HOST": " ".join(sources.insecure_hosts),
        "UV_HTTP_TIMEOUT": str(round(sources.timeout)),
        # Like pip, trust the system's authorities, unless this is a container that has none.
        "UV_SYSTEM_CERTS": "1" if sys.platform != "linux" or any(Path("/etc/ssl/certs").glob("*")) else "",
    }
    return {name: value for name, value in settings.items() if value} | inherited | sources.child_variables()
