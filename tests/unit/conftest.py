"""The unit tests are quick, and need no network beyond loopback."""

from tests.offline import cli, loopback_only, private_folders

__all__ = ["cli", "loopback_only", "private_folders"]
