"""This module reads conda's environment.yml."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.readers.documents import INVALID_FILE_HINT, as_strings, lookup
from tfenv.importer.readers.indexes import describe_index
from tfenv.importer.readers.requirements_txt import RequirementsReader
from tfenv.importer.rules import load_rules
from tfenv.importer.syntax.conda import parse_conda_spec
from tfenv.project.indexes import SharedIndex


def read_environment_yml(path: Path, document: Any, root: Path | None) -> Iterator[Dependency]:
    """Yield the conda packages in the parsed file, and the lines of its `pip` list."""
    items = lookup(document, "dependencies")
    if not isinstance(items, list):
        raise BadRequest(f"{path} has no list of `dependencies`", hint=INVALID_FILE_HINT)
    yield from _describe_private_channels(as_strings(lookup(document, "channels")), items)
    pip_reader = RequirementsReader(path, root)
    for item in items:
        pip_lines = lookup(item, "pip")
        if pip_lines is not None:
            yield from pip_reader.read_lines(as_strings(pip_lines), path.parent)
        elif not isinstance(item, str):
            yield Dependency(str(item)).drop("it is neither a conda package nor the `pip` list")
        elif item.strip():
            yield parse_conda_spec(item)


def _describe_private_channels(channels: list[str], items: list[Any]) -> Iterator[Dependency]:
    """Yield a dropped line for each channel that has an address of its own and no well-known name."""
    channels_of_items = [item.partition("::")[0] for item in items if isinstance(item, str) and "::" in item]
    for channel in dict.fromkeys([*channels, *channels_of_items]):
        name = channel.rstrip("/").rpartition("/")[2]
        if "://" in channel and name not in load_rules().conda_channels:
            yield describe_index(f"the channel {channel}", SharedIndex(channel, hides_public_index=False))
