"""This module defines what the reader of each tool's configuration returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

BROKEN_FILE_HINT = "Correct the setting, or remove it. tfenv reads it for mirrors, proxies and certificates."


@dataclass(frozen=True, repr=False)  # a repr would show passwords
class ToolConfig:
    """The network settings that the user has made for one tool. What the tool lacks is left at its default.

    The addresses have not been validated, and may hold credentials.
    """

    indexes: tuple[str, ...] = ()  # candidates for the main index, strongest first
    extra_indexes: tuple[str, ...] = ()
    index_strategy: str = ""
    uses_keyring: bool = False
    channels: tuple[str, ...] = ()
    proxies: Mapping[str, str] = field(default_factory=dict)  # by scheme
    ca_bundles: tuple[Path, ...] = ()
    client_certificate: tuple[Path, ...] = ()
    insecure_hosts: tuple[str, ...] = ()
    verifies_certificates: bool = True
    timeout: float | None = None
    sources: Mapping[str, str] = field(default_factory=dict)  # by address, the setting that gives it
    notes: tuple[str, ...] = ()  # a sentence on each setting that tfenv does not follow
