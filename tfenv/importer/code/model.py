"""This module defines what a scan of a project's code finds."""

from dataclasses import dataclass
from functools import cached_property

from tfenv.importer.place import Place


@dataclass(frozen=True)
class NameUse:
    """The first use in one file of a name of TensorFlow, Keras, NumPy, SciPy or Pillow."""

    name: str  # in full, with aliases resolved: "tensorflow.contrib.slim.conv2d"
    keyword: str  # a keyword argument in a call of the name, or "" for the name itself
    place: Place
    is_guarded: bool  # the code around it handles several releases, so it limits nothing
    # After `from keras.layers import *`, a name that the file never defines may come from there, or from
    # another starred module. If no release has the name, the guess was wrong.
    is_candidate: bool = False


@dataclass(frozen=True)
class ImportUse:
    """The first import in one file of a module that is neither the project's own nor part of Python."""

    # In full. `from google.cloud import storage` gives "google.cloud", and "storage" is among `members`.
    module: str
    place: Place
    is_optional: bool  # it is guarded, under an `if`, or inside a function
    members: tuple[str, ...] = ()  # the names after `from MODULE import`, which may be modules too
    is_guarded: bool = False  # the code around it can do without it


@dataclass(frozen=True)
class UnparsedFile:
    """A file that was passed over, or a notebook of which some cells were."""

    path: str
    reason: str  # printable, and fit to follow "because": "it is Python 2 code (line 3)"


@dataclass(frozen=True)
class CodeScan:
    """What a project's code uses. The uses are in the order of the files' paths."""

    names: tuple[NameUse, ...] = ()
    imports: tuple[ImportUse, ...] = ()
    # The folders, such as "." and "src", that must be on sys.path for the project to import its own packages.
    import_roots: tuple[str, ...] = ()
    own_modules: frozenset[str] = frozenset()  # the top-level names of the project's modules and packages
    unparsed: tuple[UnparsedFile, ...] = ()
    file_count: int = 0  # Python files and notebooks, with those that were passed over

    @cached_property
    def has_tensorflow_scripts(self) -> bool:
        """Whether a Python file uses TensorFlow or Keras, and not only a notebook."""
        return any(not use.place.cell and use.name.startswith(("tensorflow", "keras")) for use in self.names)
