"""This module parses a dependency that is a key of a TOML table, as Poetry and Pipenv write them.

The value is a range, as in `tqdm = "^4.6"`, or a table, as in `lab = {git = "https://host/lab", tag = "v1"}`.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tfenv.importer.dependency import Dependency
from tfenv.importer.syntax.common import with_version_range
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.util.requirement_lines import build_git_url

# Pipenv lets a marker's variable be a key of its own, as in `os_name = "== 'nt'"`.
_MARKER_KEYS = ("sys_platform", "os_name", "platform_system", "platform_machine", "python_version")


def parse_table_dependency(name: str, value: Any) -> Dependency:
    """Parse one key and its value, by rewriting them as a line for pip."""
    details = value if isinstance(value, dict) else {"version": value}
    original_text = _format_key_and_value(name, value)
    package = _add_extras(name, details)
    marker = _build_marker(details)
    url = _find_url(details)

    if url:
        dependency = parse_pip_requirement(f"{package} @ {url} ; {marker}", original_text=original_text)
    else:
        dependency = parse_pip_requirement(f"{package}; {marker}", original_text=original_text)
        if not dependency.dropped:
            dependency = with_version_range(dependency, str(details.get("version", "*")))
    if details.get("optional") is True:
        return replace(dependency, optional_group="optional")
    return dependency


def parse_python_range(versions: str, *, original_text: str) -> Dependency:
    """Parse the Pythons that a project supports, such as `>=3.8` or `3.9.7`, as a dependency on Python."""
    return replace(parse_table_dependency("python", versions), original_text=original_text)


def _format_key_and_value(name: str, value: Any) -> str:
    """Return the dependency roughly as the file has it. The TOML parser does not keep the exact text."""
    if not isinstance(value, dict):
        return f'{name} = "{value}"'
    pairs = ", ".join(f"{key} = {item}" for key, item in value.items())
    return f"{name} = {{{pairs}}}"


def _add_extras(name: str, details: Mapping[str, Any]) -> str:
    extras = details.get("extras")
    if not isinstance(extras, list):
        return name
    return f"{name}[{','.join(map(str, extras))}]"


def _find_url(details: Mapping[str, Any]) -> str | None:
    """Return the URL or path that the package comes from, or None if it comes from an index."""
    if "git" in details:
        return build_git_url(details)
    for key in ("url", "file", "path"):
        if details.get(key):
            return str(details[key])
    return None


def _build_marker(details: Mapping[str, Any]) -> str:
    """Join all the keys that limit where a package is installed into one marker."""
    conditions = []
    if details.get("markers"):
        conditions.append(f"({details['markers']})")
    if details.get("platform"):
        conditions.append(f'sys_platform == "{details["platform"]}"')
    conditions += [f"{key} {details[key]}" for key in _MARKER_KEYS if key in details]
    python_markers = [_describe_pythons(part) for part in str(details.get("python", "")).split("||")]
    if all(python_markers):
        conditions.append(f"({' or '.join(python_markers)})" if python_markers[1:] else python_markers[0])
    return " and ".join(conditions)


def _describe_pythons(versions: str) -> str:
    """Return the marker for a range of Pythons, which is empty if the range allows any."""
    python = with_version_range(Dependency("python"), versions)
    clauses = sorted(f'python_version {clause.operator} "{clause.version}"' for clause in python.specifier)
    return " and ".join(clauses)
