"""This module tells which releases of a library have a module, an attribute or a keyword argument.

`make names` measures the tables from real installs. A table says that a release lacks a name only when that
is certain. Where it cannot know, as with the attributes of `tf.flags.FLAGS`, the release counts as having it.
"""

from dataclasses import dataclass
from functools import cache

from packaging.version import Version

from tfenv.matrix.names_graph import NameGraph, Position, read_graph
from tfenv.util.paths import shipped_data_dir

# The package that each table describes, by the name under which it is imported.
LIBRARIES = {
    "tensorflow": "tensorflow",
    "keras": "keras",
    "numpy": "numpy",
    "scipy": "scipy",
    "PIL": "pillow",
}


@dataclass(frozen=True)
class NameSupport:
    """The releases that have a name."""

    name: str  # the shortest part of the dotted name that explains the answer, such as `tensorflow.contrib`
    keyword: str  # empty unless a keyword argument is what limits the releases
    releases: frozenset[Version]  # never empty


class NameTable:
    """The names of one library, in each release that was measured."""

    def __init__(self, library: str, graph: NameGraph) -> None:
        self.library = library
        # The oldest comes first. For TensorFlow these are series, such as 1.15.
        self.releases = tuple(Version(release) for release in graph.releases)
        self._graph = graph

    def look_up(self, name: str, keyword: str = "") -> NameSupport | None:
        """Return the releases that have a full dotted name, and that accept the keyword in a call to it.

        The name is followed as far as some release is known to have it. So a name in `tensorflow.contrib`
        that no release has gets the answer for `tensorflow.contrib`. Return None if the part that could be
        followed is in every release and the rest is unknown, or in no release.
        """
        parts = name.split(".")
        if library_of(name) != self.library:
            return None
        position = self._graph.start()
        support = self._to_support(parts[0], "", position)
        for count, part in enumerate(parts[1:], start=2):
            following = self._graph.follow(position, part)
            if following is None:
                return support if len(support.releases) < len(self.releases) else None
            if following.releases != position.releases:
                support = self._to_support(".".join(parts[:count]), "", following)
            position = following
        if keyword:
            accepting = self._graph.call(position, keyword)
            if accepting is not None and accepting.releases != position.releases:
                return self._to_support(name, keyword, accepting)
        return support

    def _to_support(self, name: str, keyword: str, position: Position) -> NameSupport:
        releases = (release for bit, release in enumerate(self.releases) if position.releases >> bit & 1)
        return NameSupport(name, keyword, frozenset(releases))


def library_of(name: str) -> str | None:
    """Return the library whose table covers a dotted name, without loading that table."""
    return LIBRARIES.get(name.partition(".")[0])


@cache
def load_name_table(library: str) -> NameTable:
    """Read the table of one of the `LIBRARIES`. A team cannot override it."""
    return NameTable(library, _load_graph(library))


def keras_of(series: Version) -> Version | None:
    """Return the release in the Keras table that a series of TensorFlow comes with, if it has one."""
    keras = _load_graph("keras").comes_with.get(f"{series.major}.{series.minor}")
    return Version(keras) if keras else None


def table_name(library: str) -> str:
    """Return the path of a library's table, from the folder that holds `matrices/`."""
    return f"matrices/names/{library}.jsonl.zst"


@cache
def _load_graph(library: str) -> NameGraph:
    return read_graph(shipped_data_dir() / table_name(library))
