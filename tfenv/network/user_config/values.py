"""This module converts the values in a tool's configuration, which may be of any type.

A value of the wrong type counts as unset: it is for the tool itself to complain of it.
"""

import os
from pathlib import Path
from typing import Any

Table = dict[str, Any]

TRUE_WORDS = ("true", "yes", "on", "1")
FALSE_WORDS = ("false", "no", "off", "0")

_MIN_TIMEOUT_SECONDS = 1
_MAX_TIMEOUT_SECONDS = 3600


def read_variables(prefix: str) -> Table:
    """Return the variables that have this prefix, as settings: PIP_INDEX_URL becomes `index-url`."""
    settings = {}
    for name, value in os.environ.items():
        if name.startswith(prefix) and value:
            key = name.removeprefix(prefix).lower().replace("_", "-")
            settings[key] = value
    return settings


def as_table(value: object) -> Table:
    """Return the value if it is a table, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def as_words(value: object) -> list[str]:
    """Split a text, or each text in a list, at white space."""
    items = value if isinstance(value, list) else [value]
    words = []
    for item in items:
        if isinstance(item, str):
            words += item.split()
    return words


def is_network_address(word: str) -> bool:
    """Tell whether a word is the address of a server, and not that of a local folder."""
    return word.startswith(("http://", "https://"))


def as_urls(value: object) -> tuple[str, ...]:
    """Return the network addresses among the value's words, without their final slashes."""
    return tuple(word.rstrip("/") for word in as_words(value) if is_network_address(word))


def as_paths(*values: object) -> tuple[Path, ...]:
    """Return each different path among the values, with `~` expanded."""
    paths = []
    for value in values:
        if value and isinstance(value, str):
            paths.append(Path(os.path.expanduser(value)))  # noqa: PTH111 - Path.expanduser raises on ~nobody
    return tuple(dict.fromkeys(paths))


def as_proxies(*, http: object, https: object) -> dict[str, str]:
    """Return the address of the proxy for each scheme that has one."""
    proxies = {}
    for scheme, proxy in (("http", http), ("https", https)):
        if proxy and isinstance(proxy, str):
            proxies[scheme] = as_proxy_url(proxy)
    return proxies


def as_proxy_url(proxy: str) -> str:
    """Return a proxy's address with its scheme, which a setting may leave out."""
    return proxy if "://" in proxy else f"http://{proxy}"


def is_true(value: object) -> bool:
    """Tell whether a value switches its setting on."""
    return str(value).lower() in TRUE_WORDS


def as_timeout(value: object) -> float | None:
    """Return a number of seconds within sensible limits, or None if the value is no plain number."""
    text = str(value)
    if not text.replace(".", "", 1).isdecimal():
        return None
    return min(max(float(text), _MIN_TIMEOUT_SECONDS), _MAX_TIMEOUT_SECONDS)
