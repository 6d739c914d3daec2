"""This module picks the network settings out of conda's and mamba's files and variables."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfenv.network.user_config.conda_files import read_conda_layers
from tfenv.network.user_config.layers import Layer, merge_layers
from tfenv.network.user_config.model import ToolConfig
from tfenv.network.user_config.values import (
    FALSE_WORDS,
    TRUE_WORDS,
    as_paths,
    as_proxy_url,
    as_table,
    as_urls,
    as_words,
)

_NULL_WORDS = ("null", "~", "None")
_SSL_VERIFY_KEYWORDS = (*TRUE_WORDS, *FALSE_WORDS, "truststore")  # any other value is a path
# Matches the end of `https://host/conda-forge/win-64`.
_PLATFORM_FOLDER = re.compile(r"/(noarch|(linux|osx|win)-\w+)$")


class _Address(NamedTuple):
    url: str
    source: str


def read_conda_config(channel: str) -> ToolConfig:
    """Read conda's network settings, with its mirrors of one channel. A variable wins over a file."""
    layers = read_conda_layers()
    settings = merge_layers(layers)
    mirrors = _find_mirrors(layers, channel)
    proxies = _find_proxies(layers)
    ssl_verify = _as_text(settings.get("ssl_verify")) or "true"
    names_a_bundle = ssl_verify.lower() not in _SSL_VERIFY_KEYWORDS
    client_files = [_as_text(settings.get(key)) for key in ("client_ssl_cert", "client_ssl_cert_key")]
    return ToolConfig(
        channels=tuple(mirror.url for mirror in mirrors),
        proxies={scheme: proxy.url for scheme, proxy in proxies.items()},
        ca_bundles=as_paths(ssl_verify) if names_a_bundle else (),
        client_certificate=as_paths(*client_files),
        verifies_certificates=ssl_verify.lower() not in FALSE_WORDS,
        sources=dict([*reversed(mirrors), *proxies.values()]),
    )


def _as_text(value: object) -> str:
    """Return a text with its variables expanded. Null, or a value of another type, gives an empty one."""
    if not isinstance(value, str) or value in _NULL_WORDS:
        return ""
    return os.path.expandvars(value)


def _find_proxies(layers: Sequence[Layer]) -> dict[str, _Address]:
    """Return the proxy for each scheme that has one."""
    proxies = {}
    for layer in layers:
        servers = as_table(layer.settings.get("proxy_servers"))
        for scheme in servers.keys() & {"http", "https"}:
            proxies[scheme] = _Address(_as_text(servers[scheme]), layer.name_setting("proxy_servers"))
    return {scheme: _Address(as_proxy_url(url), source) for scheme, (url, source) in proxies.items() if url}


def _find_mirrors(layers: Sequence[Layer], channel: str) -> list[_Address]:
    """Return every address that the settings give for the channel, those of the strongest file first."""
    server = _find_server(layers, channel)
    mirrors = []
    for layer in reversed(layers):
        addresses = list(_list_channel_addresses(layer, channel))
        if server and server[0] is layer:
            addresses.append(server[1])
        mirrors += [_Address(url, source) for text, source in addresses for url in as_urls(text)]
    return mirrors


def _list_channel_addresses(layer: Layer, channel: str) -> Iterator[_Address]:
    """Yield the addresses in one layer's lists. conda joins the lists of all its files."""
    for key in ("mirrored_channels", "custom_multichannels"):
        for word in as_words(as_table(layer.settings.get(key)).get(channel)):
            yield _Address(_channel_root(word), layer.name_setting(key))
    for word in as_words(layer.settings.get("channels")):
        for url in map(_channel_root, word.split(",")):  # a variable separates them with commas
            _server, _, name = url.rpartition("/")
            if channel in name:
                yield _Address(url, layer.name_setting("channels"))


def _find_server(layers: Sequence[Layer], channel: str) -> tuple[Layer, _Address] | None:
    """Return the channel's address on the server that holds it, with the layer that names that server.

    Only one such setting applies, and `custom_channels` in any file wins over `channel_alias`.
    """
    for key in ("custom_channels", "channel_alias"):
        for layer in reversed(layers):
            value = layer.settings.get(key)
            server = _as_text(as_table(value).get(channel) if key == "custom_channels" else value)
            if server:
                return layer, _Address(f"{server.rstrip('/')}/{channel}", layer.name_setting(key))
    return None


def _channel_root(word: str) -> str:
    """Return a channel's address without the folder of one platform, which many guides add to it."""
    return _PLATFORM_FOLDER.sub("", _as_text(word).rstrip("/"))
