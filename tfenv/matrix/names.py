"""This module tells which releases of a library have a module, an attribute or a keyword argument.

`make names` measures the tables from real installs. A table says that a release lacks a name only when that
is certain. Where it cannot know, as with the attributes of `tf.flags.FLAGS`, the release counts as having it.
"""

from dataclasses import dataclass
from functools import cache

from packaging.version import Version

from tfenv.matrix.code_habits import list_main_modules
from tfenv.matrix.names_graph import OPAQUE, NameGraph, Position, read_graph
from tfenv.util.paths import shipped_data_dir

# The package that each table describes, by the name under which it is imported.
LIBRARIES = {
    "tensorflow": "tensorflow",
    "keras": "keras",
    "numpy": "numpy",
    "scipy": "scipy",
    "PIL": "pillow",
}
_USUAL_ALIASES = {"tensorflow": "tf", "numpy": "np"}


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

    def releases_with(self, name: str) -> frozenset[Version]:
        """Return the releases that have a whole name. There are none unless every part of it is known."""
        position = self._find(name)
        return self._to_support(name, "", position).releases if position else frozenset()

    def knows_keyword(self, name: str, keyword: str) -> bool:
        """Tell whether some release is known to accept a keyword in a call to a name."""
        position = self._find(name)
        return position is not None and self._graph.call(position, keyword) is not None

    def is_alias(self, name: str, other: str) -> bool:
        """Tell whether, in some release, two names stand for one class or module, or for one signature."""
        first, second = self._find(name), self._find(other)
        if first is None or second is None:
            return False
        return any(mask & second.nodes.get(node, 0) for node, mask in first.nodes.items() if node != OPAQUE)

    def list_public_names(self, last_part: str) -> list[str]:
        """Return the names, of any release, that a library's main modules have with this last part."""
        names = (f"{module}.{last_part}" for module in list_main_modules(self.library))
        return [name for name in names if self._find(name)]

    def list_members(self, name: str) -> list[str]:
        """Return the attributes and submodules that a module has in any release."""
        position = self._find(name)
        return self._graph.list_members(position) if position else []

    def list_keywords(self, name: str) -> list[str]:
        """Return the keyword arguments that a call to a name takes in any release."""
        position = self._find(name)
        return self._graph.list_keywords(position) if position else []

    def release_for(self, version: Version) -> Version:
        """Return the measured release that stands for an installed version.

        That is the last one that is not newer, among those of the same major version if there are any.
        """
        similar = [release for release in self.releases if release.major == version.major] or self.releases
        not_newer = [release for release in similar if release.release[:2] <= version.release[:2]]
        return version if version in self.releases else max(not_newer, default=similar[0])

    def _find(self, name: str) -> Position | None:
        position = self._graph.start() if library_of(name) == self.library else None
        for part in name.split(".")[1:]:
            position = self._graph.follow(position, part) if position else None
        return position

    def _to_support(self, name: str, keyword: str, position: Position) -> NameSupport:
        releases = (release for bit, release in enumerate(self.releases) if position.releases >> bit & 1)
        return NameSupport(name, keyword, frozenset(releases))


def library_of(name: str) -> str | None:
    """Return the library whose table covers a dotted name, without loading that table."""
    return LIBRARIES.get(name.partition(".")[0])


def spell_as_in_code(name: str, keyword: str = "") -> str:
    """Write a name as people do in code: `tf.contrib`, or `tf.keras.optimizers.Adam(lr=)`."""
    library, dot, rest = name.partition(".")
    shown = _USUAL_ALIASES.get(library, library) + dot + rest
    return f"{shown}({keyword}=)" if keyword else shown


def expand_usual_alias(name: str) -> str:
    """Turn `tf.nn.relu` into `tensorflow.nn.relu`. Any other name stays as it is."""
    first, dot, rest = name.partition(".")
    modules = {alias: module for module, alias in _USUAL_ALIASES.items()}
    return modules.get(first, first) + dot + rest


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
