"""This module reads the network settings in conda's and mamba's files and variables."""

import os
import sys
from pathlib import Path

from tfenv.network.user_config.locations import is_readable_file, system_config_dirs, user_home
from tfenv.network.user_config.model import BROKEN_FILE_HINT, ToolConfig
from tfenv.network.user_config.values import (
    FALSE_WORDS,
    TRUE_WORDS,
    Table,
    as_paths,
    as_proxies,
    as_table,
    as_urls,
    as_words,
    read_variables,
)
from tfenv.util.documents import read_yaml

_NULL_WORDS = ("null", "~", "None")
_SSL_VERIFY_KEYWORDS = (*TRUE_WORDS, *FALSE_WORDS, "truststore")  # any other value is a path


def read_conda_config(channel: str) -> ToolConfig:
    """Read conda's network settings, with its mirrors of one channel. A variable wins over a file."""
    settings = _read_settings()
    proxy_servers = as_table(settings.get("proxy_servers"))
    ssl_verify = str(settings.get("ssl_verify") or "true")
    names_a_bundle = ssl_verify.lower() not in _SSL_VERIFY_KEYWORDS
    return ToolConfig(
        channels=_find_mirrors(settings, channel),
        proxies=as_proxies(http=proxy_servers.get("http"), https=proxy_servers.get("https")),
        ca_bundles=as_paths(ssl_verify) if names_a_bundle else (),
        client_certificate=as_paths(settings.get("client_ssl_cert"), settings.get("client_ssl_cert_key")),
        verifies_certificates=ssl_verify.lower() not in FALSE_WORDS,
    )


def _read_settings() -> Table:
    settings: Table = {}
    for path in _list_files():
        if not is_readable_file(path):
            continue
        document = as_table(read_yaml(path, hint=BROKEN_FILE_HINT))
        for key, value in document.items():
            if isinstance(value, dict):
                settings[key] = as_table(settings.get(key)) | value
            elif value in _NULL_WORDS:
                settings[key] = None
            else:
                settings[key] = value

    for prefix in ("CONDA_", "MAMBA_"):
        for key, value in read_variables(prefix).items():
            settings[key.replace("-", "_")] = value
    return settings


def _list_files() -> list[Path]:
    """Return the files that conda or mamba would read, weakest first."""
    files = []
    for folder in _list_folders():
        files += [folder / ".condarc", folder / "condarc"]
        files += sorted((folder / "condarc.d").glob("*.y*ml"))
    files += [user_home() / ".condarc", user_home() / ".mambarc"]
    files += [prefix / ".condarc" for prefix in as_paths(os.environ.get("CONDA_PREFIX"))]
    files += as_paths(os.environ.get("CONDARC"), os.environ.get("MAMBARC"))
    return files


def _list_folders() -> list[Path]:
    """Return the system's folders, then those of conda's own installation, then the user's."""
    if sys.platform == "win32":
        folders = [folder / "conda" for folder in system_config_dirs()]
    else:
        folders = [Path("/etc/conda"), Path("/var/lib/conda")]

    conda_program = os.environ.get("CONDA_EXE")
    if conda_program:
        folders.append(Path(conda_program).parent.parent)
    folders += as_paths(os.environ.get("CONDA_ROOT"), os.environ.get("MAMBA_ROOT_PREFIX"))

    folders += [folder / "conda" for folder in as_paths(os.environ.get("XDG_CONFIG_HOME"), "~/.config")]
    folders.append(user_home() / ".conda")
    return folders


def _find_mirrors(settings: Table, channel: str) -> tuple[str, ...]:
    """Return every address that the settings give for the channel, the most specific first."""
    mirrors = as_words(as_table(settings.get("mirrored_channels")).get(channel))
    mirrors += as_words(as_table(settings.get("custom_multichannels")).get(channel))

    for word in as_words(settings.get("channels")):
        for url in word.split(","):  # a variable separates them with commas
            _server, _, name = url.rstrip("/").rpartition("/")
            if channel in name:
                mirrors.append(url)

    # These two name the server that holds the channel, and only the first that is set applies.
    servers = as_words(as_table(settings.get("custom_channels")).get(channel))
    servers += as_words(settings.get("channel_alias"))
    if servers:
        mirrors.append(f"{servers[0].rstrip('/')}/{channel}")

    return as_urls([os.path.expandvars(url) for url in mirrors])
