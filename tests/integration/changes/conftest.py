"""These tests run `add`, `uninstall` and `upgrade` with the real solvers and installer, on tiny packages."""

from tests.unit.workflows.conftest import (
    create,
    environment,
    locked_project,
    project,
    registry,
    server,
    shared_cache,
    solved_locks,
    tfenv,
)

__all__ = [
    "create",
    "environment",
    "locked_project",
    "project",
    "registry",
    "server",
    "shared_cache",
    "solved_locks",
    "tfenv",
]
