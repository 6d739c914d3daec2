"""This module decides which of pip's extra indexes a solve must not skip when they are down.

Without its index, a private package could be replaced by a stranger's package of the same name.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from http import HTTPStatus

from tfenv.lock.model import Lock, Package
from tfenv.lock.solving.prefer_wheels import is_from_index
from tfenv.lock.tool_errors import explain_network_failure
from tfenv.network.outages import has_outage, remember_outage
from tfenv.network.settings import NetworkSettings
from tfenv.network.urls import origin_of
from tfenv.network.uv import default_index

_ANY_NAME = "pip"  # an index checks the login whether it has the package or not


def require_indexes_of(locks: Iterable[Lock], settings: NetworkSettings) -> NetworkSettings:
    """Return settings in which no index is optional that may have given one of these locks a package.

    Raise NetworkFailure if an extra index refuses the login, since uv would skip it silently.
    """
    packages = [package for lock in locks for locked in lock.platforms for package in locked.python_packages]
    in_use = {package.index.rstrip("/"): package.name for package in packages}
    for index in settings.optional_indexes:
        if not has_outage(index):
            _check_login(index, in_use.get(index), settings)
    optional_indexes = tuple(index for index in settings.optional_indexes if index not in in_use)
    if optional_indexes and _has_file_of_unknown_index(packages, settings):
        optional_indexes = ()
    return replace(settings, optional_indexes=optional_indexes)


def _check_login(index: str, locked_name: str | None, settings: NetworkSettings) -> None:
    """Raise an error for a refused login. A public package could otherwise replace a private one."""
    import requests  # slow to import

    try:
        with settings.open_session(retries=2) as session:
            status = session.get(f"{index}/{locked_name or _ANY_NAME}/").status_code
    except (requests.ConnectionError, requests.Timeout):
        remember_outage(index)  # so that uv does not wait for an optional index again
        return
    except OSError:
        return  # uv will report it
    # Some indexes answer 403 for each name that they do not have.
    if status == HTTPStatus.UNAUTHORIZED or (locked_name and status == HTTPStatus.FORBIDDEN):
        lines = [f"{index} answered {status}.", *settings.name_sources_in(index)]
        raise explain_network_failure("the package index", "\n".join(lines))


def _has_file_of_unknown_index(packages: Sequence[Package], settings: NetworkSettings) -> bool:
    """Tell whether a file is recorded under the main index only because its server is that of no index.

    Many main indexes keep their own files on another server too, so it is asked about one file of each.
    """
    from tfenv.network.index_pages import list_file_urls  # requests is slow to import

    samples = {
        origin_of(package.url): package
        for package in packages
        if is_from_index(package) and origin_of(package.url) != origin_of(package.index)
    }
    if not samples:
        return False
    main_index = settings.index or default_index()
    with settings.open_session(retries=2) as session:
        for server, package in samples.items():
            listed_urls = list_file_urls(session, main_index, package.name).values()
            if server not in map(origin_of, listed_urls):
                return True
    return False
