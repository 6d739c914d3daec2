"""This module finds the name that an installed release has in place of one that it lacks."""

import builtins
from collections.abc import Iterator, Sequence

from packaging.version import Version

from tfenv.diagnose.explain.rules.failed_names import FailedName
from tfenv.diagnose.explain.rules.versions import list_series_with_keras
from tfenv.matrix.code_habits import list_main_modules
from tfenv.matrix.name_changes import keyword_renamed_to, renamed_to
from tfenv.matrix.names import NameTable, load_name_table, spell_as_in_code


def find_new_name(failed: FailedName, table: NameTable, installed: Version) -> str | None:
    """Return what to write in place of a name in the code. `installed` is a release of `table`."""
    if failed.keyword:
        return _find_new_keyword(failed, table, installed)
    last_part = failed.name.rpartition(".")[2]
    if failed.parent == "numpy" and isinstance(getattr(builtins, last_part, None), type):
        return last_part  # `np.int` was only another name for `int`

    whole_name = failed.whole_name
    for name in _list_candidates(failed.name, whole_name, table):
        if name != whole_name and _is_installed(name, table, installed):
            return spell_as_in_code(name)
    return None


def _find_new_keyword(failed: FailedName, table: NameTable, installed: Version) -> str | None:
    keyword = keyword_renamed_to(failed.keyword)
    if keyword is None or not table.knows_keyword(failed.name, keyword):
        return None
    support = table.look_up(failed.name, keyword)
    return f"{keyword}=" if support and installed in support.releases else None


def _list_candidates(missing: str, whole_name: str, table: NameTable) -> Iterator[str]:
    """Yield names that do the same job, the best first. `whole_name` may go on after the `missing` part."""
    renamed = renamed_to(missing)
    if renamed:
        yield renamed + whole_name.removeprefix(missing)

    top_module, _, rest = whole_name.partition(".")
    last_part = whole_name.rpartition(".")[2]
    if "keras" in whole_name.split("."):
        yield "tensorflow." + whole_name[whole_name.index("keras") :]
        yield from _in_public_keras(last_part)
    elif not whole_name.startswith("tensorflow.contrib"):  # its names only look like the public ones
        moved = (
            f"{module}.{last_part}" for module in list_main_modules(table.library) if "keras" not in module
        )
        with_dot = f"{top_module}.{rest.replace('_', '.', 1)}"  # `tf.random_normal` became `tf.random.normal`
        yield from (name for name in (*moved, with_dot) if table.is_alias(whole_name, name))
    if top_module == "tensorflow":
        yield f"tensorflow.compat.v1.{rest}"


def _in_public_keras(last_part: str) -> Sequence[str]:
    """Return the one place in `tf.keras` that has a name. Several may be different things."""
    table = load_name_table("tensorflow")
    names = [name for name in table.list_public_names(last_part) if name.startswith("tensorflow.keras.")]
    are_one_thing = all(table.is_alias(names[0], name) for name in names[1:])
    return names if are_one_thing else []


def _is_installed(name: str, table: NameTable, installed: Version) -> bool:
    if table.library == "keras" and name.startswith("tensorflow."):
        having = load_name_table("tensorflow").releases_with(name)
        return max(list_series_with_keras(installed), default=None) in having
    return installed in table.releases_with(name)
