"""This module remembers the servers and mirrors that have failed, so that a run waits for each only once."""

import time
from collections.abc import Iterable

# A program that uses `tfenv.api` may run for days, and the server may come back meanwhile.
_REMEMBERED_SECONDS = 15 * 60

_failure_times: dict[str, float] = {}  # by the address of a server, an index or a channel


def remember_outage(root: str) -> None:
    """Remember that nothing below this address can be read."""
    _failure_times[root.rstrip("/")] = time.monotonic()


def has_outage(url: str, *, since: float | None = None) -> bool:
    """Tell whether this address, or one above it, has failed lately, or since a `time.monotonic()` value."""
    oldest = time.monotonic() - _REMEMBERED_SECONDS if since is None else since
    failures = _failure_times.copy()  # another thread may add to it
    return any(f"{url}/".startswith(f"{root}/") and when >= oldest for root, when in failures.items())


def working_first(urls: Iterable[str]) -> list[str]:
    """Return the addresses in their order, but with those that have failed at the end."""
    return sorted(urls, key=has_outage)
