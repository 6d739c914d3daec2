"""This module says where each list and key lies in the two kinds of project file."""

from pathlib import Path

from tfenv.project.editable_document import EditableDocument, Place
from tfenv.project.model import PYPROJECT_FILE
from tfenv.project.standard_tables import StandardTables, installs_itself_by_default
from tfenv.request import DEFAULT_GROUP
from tfenv.util.requirement_lines import normalize_name

_OLDER_DEV_LIST = ("tool", "uv", "dev-dependencies")


class Layout:
    """The places in one project file."""

    def __init__(self, document: EditableDocument, path: Path) -> None:
        self._document = document
        self.path = path
        self.is_pyproject = path.name == PYPROJECT_FILE
        self._groups: Place = ("dependency-groups",) if self.is_pyproject else ("groups",)

    @property
    def packages(self) -> Place:
        """The place of the packages that every environment installs."""
        return ("project", "dependencies") if self.is_pyproject else ("packages",)

    @property
    def installs_itself(self) -> bool:
        """Whether the project's own package is installed without being listed in `editable`."""
        if not self.is_pyproject:
            return False
        switch = self._document.get(self.setting("install-project"))
        if switch is not None:
            return bool(switch)
        return installs_itself_by_default(StandardTables(self._document.get(()).unwrap(), self.path))

    def setting(self, key: str) -> Place:
        """Return the place of one of tfenv's own keys."""
        return ("tool", "tfenv", key) if self.is_pyproject else (key,)

    def group(self, name: str) -> Place:
        """Return the place where a group's new packages go."""
        return (*self._groups, name)

    def list_group_places(self, name: str | None = None) -> list[Place]:
        """Return the lists of one group, or of all groups."""
        places = self._document.list_places_under(self._groups)
        places = [place for place in places if name in (None, normalize_name(place[-1]))]
        if self.is_pyproject and name in (None, DEFAULT_GROUP):
            places.append(_OLDER_DEV_LIST)
        return places

    def list_extra_places(self) -> list[Place]:
        """Return the lists of the project's optional dependencies."""
        return self._document.list_places_under(("project", "optional-dependencies"))
