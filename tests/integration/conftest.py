"""The integration tests are offline too, but wait for real solvers, child processes or the simulated GPU."""

from tests.offline import cli, loopback_only, private_folders

__all__ = ["cli", "loopback_only", "private_folders"]
