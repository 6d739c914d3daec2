"""This module reads the network settings in uv's files and in the UV_ variables."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from tfenv.network.user_config.layers import (
    Layer,
    list_index_notes,
    list_words,
    merge_layers,
    name_index_sources,
    name_proxy_sources,
)
from tfenv.network.user_config.locations import is_readable_file, system_config_dirs, user_config_dir
from tfenv.network.user_config.model import BROKEN_FILE_HINT, ToolConfig
from tfenv.network.user_config.values import (
    as_proxies,
    as_table,
    as_timeout,
    as_urls,
    as_words,
    is_true,
    read_variables,
)
from tfenv.util.documents import get_list, read_toml


class _Index(NamedTuple):
    """An index in uv's settings. Its address may be that of a local folder."""

    address: str
    source: str


def read_uv_config() -> ToolConfig:
    """Read uv's network settings. A variable wins over a file."""
    files = [_read_file(path) for path in _list_files() if is_readable_file(path)]
    variables = Layer(read_variables("UV_"), variable_prefix="UV_")
    layers = [*files, variables]
    settings = merge_layers(layers)

    main_indexes = _list_indexes([variables], "default-index") + _list_indexes([variables], "index-url")
    main_indexes += _list_index_tables(files, default=True) + _list_indexes(files, "index-url")
    extra_indexes = _list_indexes([variables], "index") + _list_index_tables(files, default=False)
    extra_indexes += _list_indexes(layers, "extra-index-url")
    indexes = main_indexes + extra_indexes

    insecure_hosts = as_words(settings.get("allow-insecure-host")) + as_words(settings.get("insecure-host"))
    proxy_sources = name_proxy_sources(layers, ["http-proxy", "https-proxy"])
    return ToolConfig(
        indexes=as_urls([index.address for index in main_indexes]),
        extra_indexes=as_urls([index.address for index in extra_indexes]),
        index_strategy=str(settings.get("index-strategy") or ""),
        uses_keyring=settings.get("keyring-provider") == "subprocess",
        proxies=as_proxies(http=settings.get("http-proxy"), https=settings.get("https-proxy")),
        insecure_hosts=tuple(insecure_hosts),
        timeout=as_timeout(settings.get("http-timeout")),
        sources=name_index_sources(reversed(indexes)) | proxy_sources,
        notes=list_index_notes(layers, indexes),
    )


def _read_file(path: Path) -> Layer:
    document = read_toml(path, hint=BROKEN_FILE_HINT)
    return Layer(document | as_table(document.get("pip")), path)


def _list_indexes(layers: list[Layer], key: str) -> list[_Index]:
    return [_Index(_entry_url(entry), source) for entry, source in list_words(layers, [key])]


def _list_index_tables(files: list[Layer], *, default: bool) -> list[_Index]:
    """Return the main or the extra indexes among the files' `[[index]]` tables, strongest first."""
    indexes = []
    for file in reversed(files):
        for table in map(as_table, get_list(file.settings.get("index"))):
            # An explicit index serves only the packages that some project pins to it.
            if table.get("url") and not table.get("explicit") and bool(table.get("default")) == default:
                address = _entry_url(f"{table.get('name', '')}={table['url']}")
                indexes.append(_Index(address, file.name_setting("[[index]]")))
    return indexes


def _list_files() -> list[Path]:
    """Return the system's and the user's files, weakest first. A nearby project's is not about tfenv."""
    chosen = os.environ.get("UV_CONFIG_FILE")
    if chosen:
        return [Path(chosen)]
    if is_true(os.environ.get("UV_NO_CONFIG")):
        return []
    folders = [Path("/etc"), *system_config_dirs(), user_config_dir()]
    return [folder / "uv" / "uv.toml" for folder in folders]


def _entry_url(entry: str) -> str:
    """Return the address in an index's entry, which is `address` or `name=address`.

    A named index takes its login from UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD.
    """
    name, equals, url = entry.partition("=")
    if not equals or "/" in name:  # with a slash before it, the `=` is part of an address
        return entry
    variable_name = "".join(letter if letter.isalnum() else "_" for letter in name.upper())
    user = quote(os.environ.get(f"UV_INDEX_{variable_name}_USERNAME", ""), safe="")
    password = quote(os.environ.get(f"UV_INDEX_{variable_name}_PASSWORD", ""), safe="")
    if "@" in url or not (user or password):
        return url
    return url.replace("://", f"://{user}:{password}@", 1)
