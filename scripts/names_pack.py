"""This module lays the dumps of a library's releases over each other in one file, and takes them out again.

`tfenv/matrix/names_graph.py` reads the file, and docs/reference/formats.md describes it.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import zstandard
from names_dump import OPAQUE, ROOT
from packaging.version import Version

from tfenv.matrix.names_graph import FORMAT, NameGraph

SOURCE = "Measured by scripts/names.py, from a real install of each release on Linux."

Nodes = dict[str, dict[str, Any]]  # one release's graph, as `names_dump.py` writes it

_LINES_PER_FRAME = 128
_FLAGS = ("all_members", "all_keywords")


class _MergedNode:
    """One node, with the mask of the releases that each of its facts is true of."""

    def __init__(self) -> None:
        self.members: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        self.bases: dict[str, int] = defaultdict(int)
        self.keywords: dict[str, int] = defaultdict(int)
        self.flags: dict[str, int] = defaultdict(int)

    def add(self, node: Mapping[str, Any], bit: int) -> None:
        for member, targets in node.get("members", {}).items():
            for target in targets:
                self.members[member][target] |= bit
        for base in node.get("bases", ()):
            self.bases[base] |= bit
        for keyword in node.get("keywords", ()):
            self.keywords[keyword] |= bit
        for flag in _FLAGS:
            if node.get(flag):
                self.flags[flag] |= bit


def pack(releases: Mapping[str, Callable[[], Nodes]], comes_with: Mapping[str, str]) -> bytes:
    """Return the file for these releases. Each comes as a function, so that one is in memory at a time."""
    names = sorted(releases, key=Version)
    merged: dict[str, _MergedNode] = defaultdict(_MergedNode)
    for position, release in enumerate(names):
        for key, node in releases[release]().items():
            merged[key].add(node, 1 << position)
    keys = [OPAQUE, ROOT, *sorted(set(merged) - {OPAQUE, ROOT})]
    writer = _NodeWriter(keys)
    rows = [writer.to_row(key, merged[key]) for key in keys]
    header = {
        "format": FORMAT,
        "source": SOURCE,
        "releases": names,
        "comes_with": {series: comes_with[series] for series in sorted(comes_with, key=Version)},
        "masks": list(writer.mask_indexes),
    }
    return compress_lines([json.dumps(row, separators=(",", ":")).encode() for row in (header, *rows)])


def compress_lines(lines: Sequence[bytes]) -> bytes:
    """Compress the lines in small frames, so that a reader can unpack only those that it needs."""
    groups = (lines[start : start + _LINES_PER_FRAME] for start in range(0, len(lines), _LINES_PER_FRAME))
    return b"".join(zstandard.compress(b"\n".join(group) + b"\n", level=19) for group in groups)


def unpack(graph: NameGraph, release: str) -> Nodes:
    """Take one release out of a file, so that adding a release needs no install of the others."""
    bit = 1 << graph.releases.index(release)

    def list_targets(pairs: list[int]) -> list[str]:
        return [graph.node(target)["key"] for target, mask in graph.links(pairs) if mask & bit]

    nodes = {}
    for number in range(len(graph)):
        row = graph.node(number)
        members = {member: list_targets(pairs) for member, pairs in row.get("members", {}).items()}
        nodes[row["key"]] = {
            "members": {member: targets for member, targets in members.items() if targets},
            "bases": list_targets(row.get("bases", [])),
            "keywords": [word for word, index in row.get("keywords", {}).items() if graph.masks[index] & bit],
            **{flag: flag in row and bool(graph.masks[row[flag]] & bit) for flag in _FLAGS},
        }
    return nodes


class _NodeWriter:
    """Turns keys into line numbers, and masks into indexes."""

    def __init__(self, keys: list[str]) -> None:
        self.mask_indexes: dict[int, int] = {}
        self._numbers = {key: number for number, key in enumerate(keys)}

    def to_row(self, key: str, node: _MergedNode) -> dict[str, Any]:
        row: dict[str, Any] = {"key": key}
        for flag, mask in sorted(node.flags.items()):
            row[flag] = self._index(mask)
        if node.members:
            row["members"] = {member: self._to_pairs(links) for member, links in sorted(node.members.items())}
        if node.bases:
            row["bases"] = self._to_pairs(node.bases)
        if node.keywords:
            row["keywords"] = {keyword: self._index(mask) for keyword, mask in sorted(node.keywords.items())}
        return row

    def _to_pairs(self, links: Mapping[str, int]) -> list[int]:
        pairs = []
        for target, mask in sorted(links.items()):
            pairs += [self._numbers[target], self._index(mask)]
        return pairs

    def _index(self, mask: int) -> int:
        return self.mask_indexes.setdefault(mask, len(self.mask_indexes))
