"""The environments that tfenv made."""

from tfenv.store.environment import (
    Environment,
    Record,
    as_name,
    checked_name,
    environment_at,
    environments,
    find_environment,
    handle_of,
    named_prefix,
    path_key,
    project_environment,
    real_path,
    settled,
)

__all__ = [
    "Environment",
    "Record",
    "as_name",
    "checked_name",
    "environment_at",
    "environments",
    "find_environment",
    "handle_of",
    "named_prefix",
    "path_key",
    "project_environment",
    "real_path",
    "settled",
]
