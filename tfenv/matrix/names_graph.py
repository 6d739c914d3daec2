"""This module reads a file of `matrices/names/`, and follows a dotted name through it.

A library's names form a graph, since one module or class often has several names. The file holds the graphs
of all releases, laid over each other. Each fact carries a mask: a number in which bit N is set if the fact is
true of the Nth release. docs/reference/formats.md describes the file.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from tfenv.errors import BadRequest
from tfenv.matrix.packed_lines import PackedLines

FORMAT = 1
OPAQUE = 0  # the node for everything whose attributes and keywords are unknown, such as a constant
ROOT = 1  # the node of the library's top module

_HEADER_LINES = 1
_REINSTALL_HINT = "Install tfenv again."


@dataclass(frozen=True)
class Position:
    """What a dotted name leads to. It can be two nodes in one release, as a function can hide a module."""

    nodes: Mapping[int, int]  # the mask of the releases in which it leads to each node

    @property
    def releases(self) -> int:
        """The mask of the releases that have the name, or that may have it."""
        mask = 0
        for releases in self.nodes.values():
            mask |= releases
        return mask


class NameGraph:
    """One file. A node is unpacked and parsed when it is first needed, as a project uses few of them."""

    def __init__(self, header: Mapping[str, Any], lines: PackedLines) -> None:
        self.releases: list[str] = header["releases"]
        self.comes_with: dict[str, str] = header["comes_with"]
        self.masks: list[int] = header["masks"]  # a node gives each mask as an index into this list
        self._lines = lines
        self._nodes: dict[int, dict[str, Any]] = {}

    def __len__(self) -> int:
        return len(self._lines) - _HEADER_LINES

    def node(self, number: int) -> dict[str, Any]:
        """Return a node as the file has it."""
        if number not in self._nodes:
            self._nodes[number] = json.loads(self._lines[_HEADER_LINES + number])
        return self._nodes[number]

    def links(self, pairs: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Yield the node and the mask of each link in a list such as `[node, mask, node, mask]`."""
        for target, mask_index in zip(pairs[::2], pairs[1::2], strict=True):
            yield target, self.masks[mask_index]

    def start(self) -> Position:
        """Return the position of the top module, which every release has."""
        return Position({ROOT: (1 << len(self.releases)) - 1})

    def follow(self, position: Position, member: str) -> Position | None:
        """Step to an attribute or a submodule. Return None if no release is known to have it."""
        found: dict[int, int] = defaultdict(int)
        unsure = 0
        pending = list(position.nodes.items())
        while pending:
            number, releases = pending.pop()
            node = self.node(number)
            missing = releases
            for target, mask in self.links(node.get("members", {}).get(member, ())):
                if mask & releases:
                    found[target] |= mask & releases
                    missing &= ~mask
            unsure |= missing & ~self._mask(node, "all_members")
            for base, mask in self.links(node.get("bases", ())):
                if mask & missing:
                    pending.append((base, mask & missing))
        if not found:
            return None
        unsure &= ~Position(found).releases
        if unsure:
            found[OPAQUE] |= unsure
        return Position(found)

    def call(self, position: Position, keyword: str) -> Position | None:
        """Keep the releases in which a call may take this keyword. Return None if none is known to."""
        known = unsure = 0
        for number, releases in position.nodes.items():
            node = self.node(number)
            if keyword in node.get("keywords", {}):
                known |= releases & self.masks[node["keywords"][keyword]]
            unsure |= releases & ~self._mask(node, "all_keywords")
        return Position({OPAQUE: known | unsure}) if known else None

    def list_members(self, position: Position) -> list[str]:
        """Return the members that a position has in any release, without those that it inherits."""
        return sorted(
            {member for number in position.nodes for member in self.node(number).get("members", {})}
        )

    def list_keywords(self, position: Position) -> list[str]:
        """Return the keywords that a call to a position takes in any release."""
        return sorted({word for number in position.nodes for word in self.node(number).get("keywords", {})})

    def _mask(self, node: Mapping[str, Any], key: str) -> int:
        index: int | None = node.get(key)
        return 0 if index is None else self.masks[index]


def read_graph(path: Path) -> NameGraph:
    """Read a file, and refuse one that is damaged or has a format that this tfenv cannot read."""
    try:
        lines = PackedLines(path)
        header = json.loads(lines[0])
    except OSError as error:
        raise BadRequest(f"Cannot read {path}: {error.strerror}", hint=_REINSTALL_HINT) from error
    except (zstandard.ZstdError, ValueError, IndexError) as error:
        raise BadRequest(f"{path} is damaged: {error}", hint=_REINSTALL_HINT) from error
    if header["format"] != FORMAT:
        raise BadRequest(
            f"{path} has format {header['format']!r}, and this tfenv reads format {FORMAT}",
            hint="Upgrade tfenv.",
        )
    return NameGraph(header, lines)
