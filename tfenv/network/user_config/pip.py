"""This module reads the network settings in pip's files and in the PIP_ variables."""

import configparser
import os
import sys
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.network.user_config.layers import (
    Layer,
    list_index_notes,
    list_words,
    merge_layers,
    name_index_sources,
    name_proxy_sources,
)
from tfenv.network.user_config.locations import (
    is_readable_file,
    system_config_dirs,
    user_config_dir,
    user_home,
)
from tfenv.network.user_config.model import BROKEN_FILE_HINT, ToolConfig
from tfenv.network.user_config.values import (
    Table,
    as_paths,
    as_proxies,
    as_timeout,
    as_urls,
    as_words,
    read_variables,
)
from tfenv.util.text import read_text

_FILE_NAME = "pip.ini" if sys.platform == "win32" else "pip.conf"
_SECTIONS = ("global", "install")  # weakest first


def read_pip_config() -> ToolConfig:
    """Read pip's network settings. A variable wins over a file."""
    layers = [Layer(_read_file(path), path) for path in _list_files() if is_readable_file(path)]
    layers.append(Layer(read_variables("PIP_"), variable_prefix="PIP_"))
    settings = merge_layers(layers)
    indexes = list(list_words(layers, ["index-url", "extra-index-url"]))
    return ToolConfig(
        indexes=as_urls(settings.get("index-url")),
        extra_indexes=as_urls(settings.get("extra-index-url")),
        uses_keyring=settings.get("keyring-provider") == "subprocess",
        proxies=as_proxies(http=settings.get("proxy"), https=settings.get("proxy")),
        ca_bundles=as_paths(settings.get("cert")),
        client_certificate=as_paths(settings.get("client-cert")),
        insecure_hosts=tuple(as_words(settings.get("trusted-host"))),
        timeout=as_timeout(settings.get("timeout")) or as_timeout(settings.get("default-timeout")),
        sources=name_index_sources(indexes) | name_proxy_sources(layers, ["proxy"]),
        notes=list_index_notes(layers, indexes),
    )


def _read_file(path: Path) -> Table:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(path))
    except configparser.Error as error:
        # The parser's own message quotes the line, which may hold a password.
        raise BadRequest(f"{path} is not a valid pip configuration file", hint=BROKEN_FILE_HINT) from error

    settings = {}
    for section in _SECTIONS:
        if not parser.has_section(section):
            continue
        for key, value in parser.items(section):
            # pip takes `--index-url` and `index_url` for `index-url`.
            settings[key.lstrip("-").replace("_", "-")] = value
    return settings


def _list_files() -> list[Path]:
    """Return the files that pip would read, weakest first."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    site_file = Path(sys.prefix) / _FILE_NAME
    if chosen and is_readable_file(Path(chosen)):
        return [*_list_system_files(), site_file, Path(chosen)]
    return [*_list_system_files(), *_list_user_files(), site_file]


def _list_system_files() -> list[Path]:
    folders = [folder / "pip" for folder in system_config_dirs()]
    if sys.platform != "win32":
        folders.append(Path("/etc"))
    if sys.platform == "darwin":
        folders.append(Path("/Library/Application Support/pip"))
    return [folder / _FILE_NAME for folder in folders]


def _list_user_files() -> list[Path]:
    legacy_name = "pip" if sys.platform == "win32" else ".pip"
    folders = [user_home() / legacy_name, user_config_dir() / "pip"]
    if sys.platform == "darwin":
        folders.append(user_home() / "Library/Application Support/pip")
    return [folder / _FILE_NAME for folder in folders]
