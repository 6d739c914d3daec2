"""This module keeps track of what each variable stands for, such as `tf` for tensorflow.compat.v1."""

from typing import NamedTuple

# The packages whose names are looked up in the table of releases.
TRACKED_PACKAGES = frozenset({"tensorflow", "keras", "numpy", "scipy", "PIL"})

_MAX_MEANINGS = 8


def is_tracked(dotted_name: str) -> bool:
    return dotted_name.partition(".")[0] in TRACKED_PACKAGES


class Alias(NamedTuple):
    """What a variable stands for."""

    names: tuple[str, ...] = ()  # full names in the tracked packages; none if it is something else
    is_guarded: bool = False  # its meaning depends on the release


OTHER = Alias()


class Scope:
    """The variables of a module, a class or a function, at the point that the reading has reached."""

    def __init__(self, parent: "Scope | None" = None, *, is_class: bool = False) -> None:
        # A method does not see the variables of its class.
        self._parent: Scope | None = parent._parent if parent and parent._is_class else parent
        self._module: Scope = parent._module if parent else self
        self._is_class: bool = is_class
        self._aliases: dict[str, Alias] = {}
        self.global_variables: set[str] = set()

    def find(self, variable: str) -> Alias | None:
        """Return what a variable stands for, or None if nothing has defined it."""
        scope: Scope | None = self
        while scope is not None:
            alias = scope._aliases.get(variable)
            if alias is not None:
                return alias
            scope = scope._parent
        return None

    def bind(self, variable: str, alias: Alias, *, may_be_skipped: bool = False) -> None:
        """Give a variable a meaning. If the statement may be skipped, an earlier meaning stays possible."""
        owner = self._module if variable in self.global_variables else self
        earlier = owner._aliases.get(variable)
        if may_be_skipped and earlier is not None and earlier.names != alias.names:
            names = tuple(dict.fromkeys(earlier.names + alias.names))
            alias = Alias(names[:_MAX_MEANINGS], is_guarded=True)
        elif may_be_skipped and earlier is not None:
            alias = earlier
        owner._aliases[variable] = alias
