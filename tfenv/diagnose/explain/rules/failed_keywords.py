"""This module works out which function has refused a keyword argument. The error seldom says so in full."""

import re
from collections import defaultdict
from collections.abc import Iterator

from packaging.version import Version

from tfenv.diagnose.explain.rules.failed_names import FailedName, list_classes_named, list_names_in_code
from tfenv.diagnose.explain.structure.model import Failure, Frame
from tfenv.matrix.import_names import package_for_import
from tfenv.matrix.names import library_of, load_name_table

# Python and each generation of Keras have their own words for this.
_REFUSED_KEYWORD = re.compile(
    r"""
      (?:
        (?:(?P<function>[\w.]{1,99})\(\)\ )? (?i:got\ an)\s+(?:un)?expected\s+keyword\s+argument\s
      | Unrecognized\ keyword\ arguments(?:\ passed\ to\ (?P<layer>\w{1,99}))?:\s(?:dict_keys)?
      | Keyword\ argument\ not\ understood:
      | Argument\(s\)\ not\ recognized:
      | Unexpected\ keyword\ argument\ passed\ to\ optimizer:
      ) [\s',(\[{]{0,6} (?P<keyword>\w{1,99})
    """,
    re.VERBOSE,
)
_CLASS_IN_MODEL = r"when deserializing class '(?P<name>\w{1,99})' using config=\{(?P<config>[^{}]{0,2000})"
_ATTRIBUTE_IN_GRAPH = r"nodedef mentions attr '(?P<keyword>\w{1,99})' not in op<name=(?P<name>\w{1,99})"
_MODULES_OF_CLASSES = ("layers", "optimizers", "initializers", "losses", "metrics")


def find_refused_keyword(error: Failure) -> str:
    """Return the keyword argument that an error refuses, or else ""."""
    refusal = _REFUSED_KEYWORD.search(error.message)
    return refusal["keyword"] if refusal else ""


def list_failed_keywords(error: Failure) -> Iterator[FailedName]:
    """Yield each function that may have refused a keyword, with the keyword. The likeliest comes first."""
    attribute = error.find(_ATTRIBUTE_IN_GRAPH)
    if attribute:
        yield FailedName(f"tensorflow.raw_ops.{attribute['name']}", attribute["keyword"], is_in_model=True)

    keyword = find_refused_keyword(error)
    in_model = error.find(_CLASS_IN_MODEL)
    if in_model:
        # A paste often ends before the refused keyword, so any in the layer's settings may be the one.
        keywords = [keyword] if keyword else re.findall(r"'(\w+)':", in_model["config"])
        for name in list_classes_named(in_model["name"]):
            yield from (FailedName(name, one, is_in_model=True) for one in keywords)
    if keyword:
        caller = _find_caller(error, keyword)
        for name in _list_callees(error, caller):
            yield FailedName(name, keyword, caller, is_in_model=error.is_loading_model)
        for name in _guess_callees(error, keyword, caller):
            yield FailedName(name, keyword, is_in_model=error.is_loading_model, is_guess=True)


def _find_caller(error: Failure, keyword: str) -> Frame | None:
    passing = [frame for frame in error.frames if f"{keyword}=" in frame.source.replace(" ", "")]
    return passing[-1] if passing else error.innermost_frame


def _read_callee(error: Failure) -> str:
    """Return the last part of the name of the function or class that the error names. It may be ""."""
    refusal = _REFUSED_KEYWORD.search(error.message)
    function = (refusal["function"] or refusal["layer"] or "") if refusal else ""
    # TensorFlow's second version of `tf.argmax` calls itself `argmax_v2`.
    return re.sub(r"_v[12]$|\.?_*init_*$", "", function).rpartition(".")[2]


def _list_callees(error: Failure, caller: Frame | None) -> list[str]:
    """Return the full names that the error, or the line of code, gives for what was called."""
    callee = _read_callee(error)
    source = caller.source if caller else ""
    in_code = [name for name in list_names_in_code(source) if name.endswith(callee) and library_of(name)]
    if callee[:1].islower():
        return in_code
    class_names = [callee] if callee else re.findall(r"\b([A-Z]\w+)\(", source)
    classes = [name for class_name in class_names for name in list_classes_named(class_name)]
    return in_code + _in_order_of_use(classes, error)


def _guess_callees(error: Failure, keyword: str, caller: Frame | None) -> list[str]:
    """Return what may have been called, if neither the error nor the line of code gives a full name."""
    callee = _read_callee(error)
    used_names = list_names_in_code(caller.source) if caller else []
    if _list_callees(error, caller) or any(
        name.endswith(callee) and package_for_import(name) for name in used_names
    ):
        return []
    if callee[:1].islower():
        methods = _in_order_of_use([f"tensorflow.keras.Model.{callee}", f"keras.Model.{callee}"], error)
        return [*load_name_table("tensorflow").list_public_names(callee), *methods]
    is_from_keras = not error.frames or "keras" in error.frames[-1].module
    return _find_typical_class(keyword, error) if is_from_keras and not callee else []


def _find_typical_class(keyword: str, error: Failure) -> list[str]:
    """Return a class of Keras that takes a keyword in the same releases as most others that take it."""
    top_module = "keras" if _shows_keras_package(error) else "tensorflow.keras"
    table = load_name_table(top_module.partition(".")[0])
    names_by_releases: dict[frozenset[Version], list[str]] = defaultdict(list)
    for module in _MODULES_OF_CLASSES:
        for member in table.list_members(f"{top_module}.{module}"):
            name = f"{top_module}.{module}.{member}"
            # Of the members of these modules, only the classes have `get_config`.
            if table.knows_keyword(name, keyword) and table.releases_with(f"{name}.get_config"):
                support = table.look_up(name, keyword)
                limited_to = support.releases if support and support.keyword else frozenset()
                names_by_releases[limited_to].append(name)
    groups = sorted(names_by_releases.items(), key=lambda group: (len(group[1]), len(group[0])))
    return groups[-1][1][:1] if groups else []


def _in_order_of_use(names: list[str], error: Failure) -> list[str]:
    """Put the names of the package `keras` first if the traceback goes through it."""
    first = "keras" if _shows_keras_package(error) else "tensorflow"
    return sorted(names, key=lambda name: library_of(name) != first)


def _shows_keras_package(error: Failure) -> bool:
    return any(frame.top_module == "keras" for frame in error.frames)
