"""This module reads the network settings in uv's files and in the UV_ variables."""

import os
from pathlib import Path
from urllib.parse import quote

from tfenv.network.user_config.locations import is_readable_file, system_config_dirs, user_config_dir
from tfenv.network.user_config.model import BROKEN_FILE_HINT, ToolConfig
from tfenv.network.user_config.values import (
    TRUE_WORDS,
    Table,
    as_proxies,
    as_table,
    as_timeout,
    as_urls,
    as_words,
    read_variables,
)
from tfenv.util.documents import read_toml


def read_uv_config() -> ToolConfig:
    """Read uv's network settings. A variable wins over a file."""
    settings, index_tables = _read_files()
    variables = read_variables("UV_")
    if "index-url" in variables:
        # The files spell the main index in ways that would otherwise outrank this variable.
        settings.pop("default-index", None)
        index_tables = [table for table in index_tables if not table.get("default")]
    settings |= variables

    main_entries = as_words(settings.get("default-index"))
    extra_entries = as_words(settings.get("index"))
    for table in index_tables:
        if table.get("explicit"):  # it serves only the packages that some project pins to it
            continue
        entry = f"{table.get('name', '')}={table.get('url', '')}"
        if table.get("default"):
            main_entries.append(entry)
        else:
            extra_entries.append(entry)

    insecure_hosts = as_words(settings.get("allow-insecure-host")) + as_words(settings.get("insecure-host"))
    return ToolConfig(
        indexes=_entry_urls(main_entries) + as_urls(settings.get("index-url")),
        extra_indexes=_entry_urls(extra_entries) + as_urls(settings.get("extra-index-url")),
        index_strategy=str(settings.get("index-strategy") or ""),
        uses_keyring=settings.get("keyring-provider") == "subprocess",
        proxies=as_proxies(http=settings.get("http-proxy"), https=settings.get("https-proxy")),
        insecure_hosts=tuple(insecure_hosts),
        timeout=as_timeout(settings.get("http-timeout")),
    )


def _read_files() -> tuple[Table, list[Table]]:
    """Return the files' plain settings, and their `[[index]]` tables with the strongest first."""
    settings: Table = {}
    index_tables: list[Table] = []
    for path in _list_files():
        if not is_readable_file(path):
            continue
        document = read_toml(path, hint=BROKEN_FILE_HINT)
        listed = document.pop("index", None)
        if isinstance(listed, list):
            own_tables = [table for table in listed if isinstance(table, dict)]
            index_tables = own_tables + index_tables
        settings |= document
        settings |= as_table(document.get("pip"))
    return settings, index_tables


def _list_files() -> list[Path]:
    """Return the system's and the user's files, weakest first. A nearby project's is not about tfenv."""
    chosen = os.environ.get("UV_CONFIG_FILE")
    if chosen:
        return [Path(chosen)]
    if os.environ.get("UV_NO_CONFIG", "").lower() in TRUE_WORDS:
        return []
    folders = [Path("/etc"), *system_config_dirs(), user_config_dir()]
    return [folder / "uv" / "uv.toml" for folder in folders]


def _entry_urls(entries: list[str]) -> tuple[str, ...]:
    return as_urls([_entry_url(entry) for entry in entries])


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
