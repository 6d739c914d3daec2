"""Reading the network settings that the user has made for uv, pip and conda.

Only addresses on the network are taken. A local index, `find-links` or a constraints file would make a
lock that works on this machine alone.
"""

import configparser
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from tfenv.errors import BadRequest
from tfenv.network.settings import CHANNEL, Sources, origin_of, without_credentials
from tfenv.util.files import read_text, read_toml, read_yaml

Settings = dict[str, Any]

_HINT = "Correct the setting, or remove it. tfenv reads it for mirrors, proxies and certificates."
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_YES, _NO = ("true", "yes", "on", "1", "truststore"), ("false", "no", "off", "0")


def read_settings() -> Sources:
    """uv's settings win over pip's, and a variable wins over a file."""
    uv, pip, conda = _uv_settings(), _pip_settings(), _conda_settings()
    uv_index, uv_extras = _uv_indexes(uv)
    index = (uv_index or _addresses(pip.get("index-url")))[:1]
    pip_extras = _addresses(pip.get("extra-index-url"))
    extras = [*uv_extras, *pip_extras]
    channels = _conda_channels(conda)
    ssl_verify = str(conda.get("ssl_verify") or "true")
    bundles = [pip.get("cert"), *(os.environ.get(name) for name in _BUNDLE_VARIABLES)]
    bundles.append(None if ssl_verify.lower() in (*_YES, *_NO) else ssl_verify)
    client = os.environ.get("SSL_CLIENT_CERT") or pip.get("client-cert")
    insecure = [*_words(uv.get("allow-insecure-host")), *_words(uv.get("insecure-host"))]
    insecure += _words(pip.get("trusted-host"))
    keyring = (uv.get("keyring-provider"), pip.get("keyring-provider"))
    return Sources(
        index="".join(map(without_credentials, index)),
        extra_indexes=tuple(dict.fromkeys(map(without_credentials, extras))),
        # pip takes the best version from all of its indexes; uv stops at the first that has the name.
        index_strategy=str(uv.get("index-strategy") or ("unsafe-best-match" if pip_extras else "")),
        keyring_provider="subprocess" if "subprocess" in keyring else "",
        channels=tuple(dict.fromkeys(map(without_credentials, channels))),
        logins=tuple(url for url in (*index, *extras, *channels) if url != without_credentials(url)),
        proxies=_proxies(uv, pip, conda),
        ca_bundles=_paths(*bundles),
        client_certificate=_paths(client)
        or _paths(conda.get("client_ssl_cert"), conda.get("client_ssl_cert_key")),
        insecure_hosts=tuple(host.rpartition("://")[2].rstrip("/").lower() for host in insecure),
        verify_conda=ssl_verify.lower() not in _NO,
        timeout=_seconds(uv.get("http-timeout"), pip.get("timeout"), pip.get("default-timeout")),
    )


def _pip_settings() -> Settings:
    settings: Settings = {}
    for path in filter(_is_readable, _pip_files()):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(path))
        except configparser.Error as error:
            # The parser's own message quotes the line, which may hold a password.
            raise BadRequest(f"{path} is not a valid pip configuration file", hint=_HINT) from error
        for section in filter(parser.has_section, ("global", "install")):
            settings |= {key.lstrip("-").replace("_", "-"): value for key, value in parser.items(section)}
    return settings | _variables("PIP_")


def _pip_files() -> list[Path]:
    """Weakest first, as pip reads them."""
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    home, name = _home(), "pip.ini" if sys.platform == "win32" else "pip.conf"
    system = [folder / "pip" / name for folder in _system_folders()]
    user = [home / ("pip" if sys.platform == "win32" else ".pip") / name, _user_folder() / "pip" / name]
    if sys.platform != "win32":
        system.append(Path("/etc") / name)
    if sys.platform == "darwin":
        system.append(Path("/Library/Application Support/pip") / name)
        user.append(home / "Library/Application Support/pip" / name)
    site = Path(sys.prefix) / name
    return [*system, site, Path(chosen)] if chosen and _is_readable(Path(chosen)) else [*system, *user, site]


def _uv_settings() -> Settings:
    """From the system's and the user's files. A nearby project's own settings are not about tfenv."""
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        files = [Path(chosen)]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in _YES:
        files = []
    else:
        files = [folder / "uv" / "uv.toml" for folder in (Path("/etc"), *_system_folders(), _user_folder())]
    settings: Settings = {}
    tables: list[Settings] = []
    for path in filter(_is_readable, files):
        document = read_toml(path, hint=_HINT)
        listed = document.pop("index", None)
        tables[:0] = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
        settings |= document | _table(document.get("pip"))
    variables = _variables("UV_")
    if "index-url" in variables:
        settings.pop("default-index", None)
        tables = [table for table in tables if not table.get("default")]
    return settings | variables | {"index-tables": tables}


def _uv_indexes(uv: Settings) -> tuple[list[str], list[str]]:
    tables = [table for table in uv["index-tables"] if not table.get("explicit")]
    named = [(f"{table.get('name', '')}={table.get('url', '')}", table.get("default")) for table in tables]
    main = [*_words(uv.get("default-index")), *(entry for entry, default in named if default)]
    extras = [*_words(uv.get("index")), *(entry for entry, default in named if not default)]
    return (
        _addresses([*map(_with_named_login, main), *_words(uv.get("index-url"))]),
        _addresses([*map(_with_named_login, extras), *_words(uv.get("extra-index-url"))]),
    )


def _with_named_login(entry: str) -> str:
    """`name=address`, whose credential uv takes from UV_INDEX_NAME_USERNAME and _PASSWORD."""
    name, equals, url = entry.partition("=")
    if not equals or "/" in name:
        return entry
    stem = "UV_INDEX_" + "".join(letter if letter.isalnum() else "_" for letter in name.upper())
    login = [quote(os.environ.get(f"{stem}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD")]
    return url.replace("://", f"://{':'.join(login)}@", 1) if any(login) and "@" not in url else url


def _conda_settings() -> Settings:
    settings: Settings = {}
    for path in filter(_is_readable, _conda_files()):
        for key, value in _table(read_yaml(path, hint=_HINT)).items():
            merged = _table(settings.get(key)) | value if isinstance(value, dict) else value
            settings[key] = None if merged in ("null", "~", "None") else merged
    for prefix in ("CONDA_", "MAMBA_"):
        settings |= {key.replace("-", "_"): value for key, value in _variables(prefix).items()}
    return settings


def _conda_files() -> Iterator[Path]:
    system = [folder / "conda" for folder in _system_folders()] if sys.platform == "win32" else []
    folders = system or [Path("/etc/conda"), Path("/var/lib/conda")]
    if program := os.environ.get("CONDA_EXE"):
        folders.append(Path(program).parent.parent)
    folders += _paths(os.environ.get("CONDA_ROOT"), os.environ.get("MAMBA_ROOT_PREFIX"))
    folders += [folder / "conda" for folder in _paths(os.environ.get("XDG_CONFIG_HOME"), "~/.config")]
    for folder in (*folders, _home() / ".conda"):
        yield from (folder / ".condarc", folder / "condarc", *sorted((folder / "condarc.d").glob("*.y*ml")))
    yield from (_home() / ".condarc", _home() / ".mambarc")
    yield from (prefix / ".condarc" for prefix in _paths(os.environ.get("CONDA_PREFIX")))
    yield from _paths(os.environ.get("CONDARC"), os.environ.get("MAMBARC"))


def _conda_channels(conda: Settings) -> list[str]:
    """Every way to tell conda or mamba where conda-forge is, the most specific first."""
    listed = [url for word in _words(conda.get("channels")) for url in word.split(",")]
    roots = [*_words(_table(conda.get("custom_channels")).get(CHANNEL)), *_words(conda.get("channel_alias"))]
    candidates = [
        *_words(_table(conda.get("mirrored_channels")).get(CHANNEL)),
        *_words(_table(conda.get("custom_multichannels")).get(CHANNEL)),
        *(url for url in listed if CHANNEL in url.rstrip("/").rpartition("/")[2]),
        *(f"{root.rstrip('/')}/{CHANNEL}" for root in roots[:1]),
    ]
    return _addresses([os.path.expandvars(url) for url in candidates])


def _proxies(uv: Settings, pip: Settings, conda: Settings) -> dict[str, str]:
    """Only those from settings: each library reads HTTPS_PROXY and its kin for itself."""
    servers = _table(conda.get("proxy_servers"))
    chosen = {
        scheme: uv.get(f"{scheme}-proxy") or pip.get("proxy") or servers.get(scheme)
        for scheme in ("http", "https")
    }
    return {
        scheme: _checked(proxy if "://" in proxy else f"http://{proxy}")
        for scheme, proxy in chosen.items()
        if proxy and isinstance(proxy, str)
    }


def _addresses(value: object) -> list[str]:
    return [_checked(url.rstrip("/")) for url in _words(value) if url.startswith(("http://", "https://"))]


def _checked(url: str) -> str:
    try:
        if urlsplit(url).port != 0 and origin_of(url)[1]:
            return url
    except ValueError:
        pass
    raise BadRequest(
        f"A mirror or proxy that is set for pip, uv or conda is malformed: ...{url.rpartition('@')[2]}",
        hint="Correct the address. In a password, write / as %2F, # as %23 and ? as %3F.",
    )


def _is_readable(path: Path) -> bool:
    """Another account's settings may be closed to this one."""
    return os.access(path, os.R_OK) and path.is_file()


def _variables(prefix: str) -> Settings:
    named = ((name, value) for name, value in os.environ.items() if name.startswith(prefix) and value)
    return {name.removeprefix(prefix).lower().replace("_", "-"): value for name, value in named}


def _words(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [word for item in items if isinstance(item, str) for word in item.split()]


def _table(value: object) -> Settings:
    return value if isinstance(value, dict) else {}


def _paths(*values: object) -> tuple[Path, ...]:
    texts = (value for value in values if value and isinstance(value, str))
    return tuple(dict.fromkeys(Path(os.path.expanduser(text)) for text in texts))  # noqa: PTH111 - never raises


def _seconds(*values: object) -> float:
    numbers = (float(value) for value in map(str, values) if value.replace(".", "", 1).isdecimal())
    return next((min(max(number, 1), 3600) for number in numbers), Sources.timeout)


def _home() -> Path:
    return _paths("~")[0]


def _user_folder() -> Path:
    chosen = _paths(os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME"))
    return chosen[0] if chosen else _home() / ".config"


def _system_folders() -> tuple[Path, ...]:
    if sys.platform == "win32":
        return _paths(os.environ.get("PROGRAMDATA", "C:/ProgramData"))
    return _paths(*reversed((os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")))
