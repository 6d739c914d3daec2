"""This module chooses how rattler reaches a channel: by itself, or through the `relay`."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from tfenv.network.rattler import ChildFailed, ChildInterrupted
from tfenv.network.settings import NetworkSettings, proxy_variables

_Result = TypeVar("_Result")

# The channels whose certificate rattler has refused in this process.
_distrusted_channels: set[str] = set()


@dataclass(frozen=True, repr=False)  # a repr would show passwords
class Route:
    """What rattler must be given in order to reach the network."""

    variables: Mapping[str, str]
    to_rattler: Callable[[str], str]  # this turns a public address into the one to give to rattler
    from_rattler: Callable[[str], str]  # this turns an address back, but may leave a login in it
    is_relayed: bool


def run_on_route(run: Callable[[Route], _Result], channel: str, settings: NetworkSettings) -> _Result:
    """Call a function that runs rattler on a channel. If rattler refuses the certificate, use the relay."""
    if not _needs_relay(settings) and channel not in _distrusted_channels:
        try:
            return run(Route(settings.child_variables(), settings.with_login, str, is_relayed=False))
        except ChildFailed as failure:
            if "invalid peer certificate" not in failure.context:
                raise
            _distrusted_channels.add(channel)
    return _run_through_relay(run, settings)


def _needs_relay(settings: NetworkSettings) -> bool:
    """Tell whether the user has a setting that rattler cannot follow."""
    has_unread_bundle = bool(settings.ca_bundles) and sys.platform != "linux"  # it asks only the system there
    return settings.has_socks_proxy or bool(settings.client_certificate) or has_unread_bundle


def _run_through_relay(run: Callable[[Route], _Result], settings: NetworkSettings) -> _Result:
    from tfenv.network.relay import from_relay_address, open_relay, to_relay_address  # slow to import

    if not settings.verify_conda:
        settings = replace(settings, insecure_hosts=("*",))
    with settings.open_session(retries=2) as session, open_relay(session) as relay:
        variables = settings.child_variables() | proxy_variables({"http": relay.url, "no": ""})
        try:
            return run(Route(variables, to_relay_address, from_relay_address, is_relayed=True))
        except ChildInterrupted:
            raise
        except ChildFailed as failure:
            # rattler knows only the relay's addresses, and not why the relay had no answer.
            raise ChildFailed(failure.kind, relay.failure or from_relay_address(failure.context)) from None
