"""This module keeps a tool's settings together with the file or the variable that each comes from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfenv.network.user_config.values import (
    Table,
    as_proxy_url,
    as_urls,
    as_words,
    is_network_address,
    is_true,
)


@dataclass(frozen=True, repr=False)  # a repr would show passwords
class Layer:
    """The settings of one file, or of all the variables with one prefix."""

    settings: Table
    path: Path | None = None
    variable_prefix: str = ""

    def name_setting(self, key: str) -> str:
        """Return the words that tell the user where a setting is, such as "`proxy` in /etc/pip.conf"."""
        if self.path:
            return f"`{key}` in {self.path}"
        return f"the variable {self.variable_prefix}{key.upper().replace('-', '_')}"


def merge_layers(layers: Iterable[Layer]) -> Table:
    """Return the value of each setting. The layers come weakest first."""
    settings: Table = {}
    for layer in layers:
        settings |= layer.settings
    return settings


def name_strongest(layers: Sequence[Layer], key: str) -> str:
    """Say where the value of a setting comes from. One of the layers must have it."""
    return next(layer.name_setting(key) for layer in reversed(layers) if key in layer.settings)


def list_words(layers: Sequence[Layer], keys: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield each word in the values of these settings, with the place that it comes from."""
    settings = merge_layers(layers)
    for key in keys:
        for word in as_words(settings.get(key)):
            yield word, name_strongest(layers, key)


def name_proxy_sources(layers: Sequence[Layer], keys: Iterable[str]) -> dict[str, str]:
    """Return, by the address of each proxy in these settings, the place that it comes from."""
    return {as_proxy_url(word): source for word, source in list_words(layers, keys)}


def name_index_sources(indexes: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the place that each index comes from, by its address as `as_urls` spells it."""
    return {url: source for word, source in indexes for url in as_urls(word)}


def list_index_notes(layers: Sequence[Layer], indexes: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Return a note on `no-index`, and on each setting that names a local index."""
    notes = [_describe_local_index(source) for word, source in indexes if not is_network_address(word)]
    if is_true(merge_layers(layers).get("no-index")):
        notes.append(_describe_no_index(name_strongest(layers, "no-index")))
    return tuple(dict.fromkeys(notes))


def _describe_local_index(source: str) -> str:
    return (
        f"tfenv does not use the local index that is set by {source}. "
        "A lock with its files would work on this machine only."
    )


def _describe_no_index(source: str) -> str:
    return (
        f"tfenv does not follow {source}: it needs an index to choose versions. "
        "For a machine with no network, see `tfenv cache fetch --help`."
    )
