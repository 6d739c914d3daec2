"""This module works out the full name of the module or attribute that an error says is missing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tfenv.diagnose.explain.structure.model import Failure, Frame
from tfenv.matrix.code_habits import expand_short_name
from tfenv.matrix.names import expand_usual_alias, library_of, load_name_table, spell_as_in_code

_MISSING_MODULES = (
    r"no module named '(?P<module>[\w.]{1,200})'",
    r"parent module (?P<module>[\w.]{1,200}?) cannot be imported",  # Keras, as it loads a model
)
_UNQUOTED_MODULE = re.compile(r"No module named (?P<module>\w[\w.]{0,200})")  # Python 2
_MISSING_MEMBERS = (
    r"'module' object has no attribute '(?P<member>\w{1,99})'",
    r"cannot import name '(?P<member>\w{1,99})' "
    r"(?:from (?:partially initialized module)? '(?P<module>[\w.]{1,200})')?",
    r"module '?(?P<module>[\w.]{1,200}?)'? has no attribute '(?P<member>\w{1,99})(?:'|$)",
    r"'np\.(?P<member>\w{1,99})' was removed in the (?P<module>numpy)",
)
_UNQUOTED_MEMBER = re.compile(r"cannot import name (?P<member>\w{1,99})")  # Python 2
_MISSING_METHOD = r"'(?P<owner>\w{1,99})' (?:object)? has no attribute '(?P<member>\w{1,99})'"
# A model file names its layers and its operations.
_UNKNOWN_OBJECT = re.compile(
    r"(?:Unknown (?P<kind>layer|activation|initializer|regularizer|optimizer|loss|metric)(?: function)?:"
    r"|Could not locate (?:class|function)) ?'?(?P<name>[\w>]{1,99})"
)
_UNKNOWN_OPERATIONS = (
    r"op type not registered '(?P<name>\w{1,99})'",
    r"no op named (?P<name>\w{1,99}?) in defined",
)
# Keras writes these modules' classes into a file, and does not offer them to users.
_MODULES_OF_INNER_LAYERS = tuple(
    f"tensorflow.python.keras.{module}"
    for module in ("engine.functional", "engine.base_layer", "layers.core")
)

# An error names a module by its place in the package. These give the name under which people import it.
_PUBLIC_NAMES = (
    (r"^NumPy$", "numpy"),
    (r"\.internal\b", ".__internal__"),  # Markdown has made it bold
    (r"^tensorflow_core\b", "tensorflow"),
    (r"^(?:tensorflow\.python\.)?keras\.(?:api\.)?(?:_v[12]|_tf_keras)\.keras\b", "tensorflow.keras"),
    (r"^tensorflow\._api\.v[12]\b", "tensorflow"),
    (r"^keras\.api\b(?!\._v)", "keras"),
)
# `tf.losses` is `tf.keras.losses`, and people write `import tensorflow.compat.v1 as tf`.
_SECOND_PLACE = re.compile(r"^(?:(?P<top>tensorflow)\.(?:compat\.v[12]|keras)|(?P<other_top>keras)\.src)\.")
# An error names the class of an object, which may be an inner one.
_PUBLIC_CLASSES = {"Functional": "Model", "EagerTensor": "Tensor", "ResourceVariable": "Variable"}
_FROM_IMPORT = re.compile(r"\bfrom (?P<module>[\w.]+) import \(?(?P<members>[\w ,]*)")
_DOTTED_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+", re.ASCII)


@dataclass(frozen=True)
class FailedName:
    """A name that may be the one that a program missed."""

    name: str  # the whole dotted name, up to the part that is missing
    keyword: str = ""  # if this is set, the name exists, and a call to it does not take this keyword
    frame: Frame | None = None  # the call that used it
    is_in_model: bool = False  # a model file asks for it, and not the code
    is_method: bool = False  # an object lacks it, and the name is that of the object's class
    is_guess: bool = False  # the log shows the keyword, but not what was called

    @property
    def library(self) -> str:
        """The library whose table covers the name, or ""."""
        return library_of(self.name) or ""

    @property
    def is_of_keras(self) -> bool:
        """Whether the name is in the package `keras`, or in TensorFlow's Keras."""
        return "keras" in self.name.split(".")

    @property
    def quoted(self) -> str:
        """The name as people write it in code, in backticks."""
        return f"`{spell_as_in_code(self.name, self.keyword)}`"

    @property
    def whole_name(self) -> str:
        """The name as the line of code has it, which may go on after the part that is missing."""
        used_names = list_names_in_code(self.frame.source) if self.frame else []
        return next((name for name in used_names if name.startswith(f"{self.name}.")), self.name)

    @property
    def parent(self) -> str:
        """The part that the program did find."""
        return self.name if self.keyword else self.name.rpartition(".")[0]


class UnknownObject(NamedTuple):
    """A class or a function that a model file names."""

    module: str  # where Keras keeps its kind, such as `layers`
    name: str


def find_missing_module(error: Failure) -> str:
    """Return the module that an error says is not there, or else ""."""
    found = error.find(*_MISSING_MODULES) or _UNQUOTED_MODULE.search(error.message)
    return found["module"] if found else ""


def find_missing_member(error: Failure) -> tuple[str, str]:
    """Return the module and its member that an error says is not there. Each is "" if the error lacks it."""
    found = error.find(*_MISSING_MEMBERS)
    if found:
        return found.get("module", ""), found["member"]
    unquoted = _UNQUOTED_MEMBER.search(error.message)
    return "", unquoted["member"] if unquoted else ""


def list_failed_names(error: Failure) -> Iterator[FailedName]:
    """Yield each name that may be the missing one. The likeliest comes first."""
    frame = error.innermost_frame
    used_names = list_names_in_code(frame.source) if frame else []
    module = find_missing_module(error)
    if module:
        yield FailedName(module, frame=frame, is_in_model=error.says("parent module"))
        for name in _cut_after(used_names, module.partition(".")[0]):  # Python 2 leaves out the parent
            yield FailedName(name, frame=frame)

    module, member = find_missing_member(error)
    if module:
        name = f"{_to_public_name(module)}.{member}"
        yield FailedName(name, frame=frame)
        yield FailedName(_SECOND_PLACE.sub(r"\g<top>\g<other_top>.", name), frame=frame)
    for name in _cut_after(used_names, member):
        yield FailedName(name, frame=frame)

    method = error.find(_MISSING_METHOD)
    if method:
        for owner in list_classes_named(method["owner"]):
            yield FailedName(f"{owner}.{method['member']}", frame=frame, is_method=True)
    yield from _list_names_in_model(error)


def list_names_in_code(source: str) -> list[str]:
    """Return the dotted names in a line of code, with the usual short names written out."""
    statement = _FROM_IMPORT.search(source)
    if statement:
        members = [words.split()[0] for words in statement["members"].split(",") if words.strip()]
        return [f"{statement['module']}.{member}" for member in members] or [statement["module"]]
    return [expand_usual_alias(expand_short_name(name)) for name in _DOTTED_NAME.findall(source)]


def list_classes_named(class_name: str) -> list[str]:
    """Return the usual full names of a class of TensorFlow or Keras."""
    last_part = _PUBLIC_CLASSES.get(class_name, class_name)
    if not last_part[:1].isupper():
        return []
    tables = (load_name_table("tensorflow"), load_name_table("keras"))
    return [name for table in tables for name in table.list_public_names(last_part)[:3]]


def find_unknown_object(error: Failure) -> UnknownObject | None:
    """Return the layer, the loss or the like that a model file has, and that Keras says it does not know."""
    unknown = _UNKNOWN_OBJECT.search(error.message)
    if unknown is None:
        return None
    kind = unknown["kind"] or "layer"
    return UnknownObject("losses" if kind == "loss" else f"{kind}s", unknown["name"])


def _list_names_in_model(error: Failure) -> Iterator[FailedName]:
    operation = error.find(*_UNKNOWN_OPERATIONS)
    if operation:
        yield FailedName(f"tensorflow.raw_ops.{operation['name']}", is_in_model=True)
    unknown = find_unknown_object(error)
    if unknown and (error.is_loading_model or not error.frames):
        for module in (f"tensorflow.keras.{unknown.module}", *_MODULES_OF_INNER_LAYERS):
            yield FailedName(f"{module}.{unknown.name}", is_in_model=True)


def _cut_after(names: list[str], part: str) -> Iterator[str]:
    """Yield each name that has this part after its first, without what follows the part."""
    for name in names:
        parts = name.split(".")
        if part in parts[1:]:
            yield ".".join(parts[: parts.index(part, 1) + 1])


def _to_public_name(module: str) -> str:
    for pattern, replacement in _PUBLIC_NAMES:
        module = re.sub(pattern, replacement, module)
    return module
