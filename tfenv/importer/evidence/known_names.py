"""This module looks up the names that a project's code uses in the tables of `matrices/names/`."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from tfenv.importer.code.model import NameUse
from tfenv.importer.display import shorten
from tfenv.importer.place import Place
from tfenv.matrix.names import NameSupport, library_of, load_name_table, spell_as_in_code


class KnownUse(NamedTuple):
    """A use of a name that the tables know."""

    library: str
    support: NameSupport
    place: Place


def look_up_uses(uses: Iterable[NameUse]) -> list[KnownUse]:
    """Return each use that the tables know. Code that handles several releases is left out."""
    known_uses = []
    guesses: dict[tuple[Place, str, str], list[KnownUse]] = defaultdict(list)
    for use in uses:
        library = library_of(use.name)
        if library is None or use.is_guarded:
            continue
        support = _look_up(library, use.name, use.keyword)
        if support is None:
            continue
        known_use = KnownUse(library, support, use.place)
        if use.is_candidate:
            last_part = use.name.rpartition(".")[2]
            guesses[use.place, last_part, use.keyword].append(known_use)
        else:
            known_uses.append(known_use)

    # After several `import *`, a name may come from any of the modules, so the widest answer counts.
    for answers in guesses.values():
        known_uses.append(max(answers, key=lambda answer: len(answer.support.releases)))
    return known_uses


def show_name(name: str, keyword: str = "") -> str:
    """Write a name as people do in code, and cut it if it is long."""
    return shorten(spell_as_in_code(name, keyword))


@cache
def _look_up(library: str, name: str, keyword: str) -> NameSupport | None:
    return load_name_table(library).look_up(name, keyword)
