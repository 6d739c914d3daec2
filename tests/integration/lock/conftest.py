"""These tests run the real solvers against a registry on this machine."""

from tests.unit.lock.conftest import no_settings, registry

__all__ = ["no_settings", "registry"]
