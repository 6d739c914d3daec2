"""This module reads and writes the record that each environment keeps about itself."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.request import DEFAULT_GROUP, LocalPackage
from tfenv.target import Target

RECORD_FORMAT = 1


@dataclass(frozen=True)
class ProjectLink:
    """The facts by which a project's folder is known again after a rename. `project_links` explains them."""

    id: str
    device: int
    inode: int


@dataclass(frozen=True)
class ProjectImport:
    """A module from outside a project that the project's code imports."""

    module: str
    place: str  # where the code imports it, such as "model.py line 3"
    is_required: bool  # False if the code can run without it
    is_member: bool = False  # it is `a.b` for `from a import b`, so it may be a function or a class


@dataclass(frozen=True)
class ProjectCode:
    """The code that `create --from` read. Its paths are absolute."""

    folder: str
    import_paths: tuple[str, ...]  # the folders that hold the project's own packages
    imports: tuple[ProjectImport, ...]
    typed_packages: tuple[str, ...] = ()  # the lines of `--with` and `--with-conda`, beside the project's own


@dataclass(frozen=True)
class EnvironmentRecord:
    """The facts about an environment that tfenv stores inside it.

    The record is written before anything else, and shows that the folder is tfenv's to delete.
    """

    name: str
    target: Target
    lock_name: str  # the file name of the lock that is kept beside the record
    cpu_requested: bool = False  # the user asked for the CPU, so an unused GPU is no fault
    project: str | None = None  # the folder of the project that it belongs to
    base_digest: str = ""  # a hash of its packages, without the added ones
    added_packages: tuple[str, ...] = ()  # the requirements that were added to this environment alone
    made_folder: bool = True  # False if the user gave an empty folder, which stays after a removal
    groups: tuple[str, ...] = (DEFAULT_GROUP,)  # the groups that it installs, where its lock has them
    added_conda_packages: tuple[str, ...] = ()  # like `added_packages`, from `add --conda`
    added_local_packages: tuple[LocalPackage, ...] = ()  # like `added_packages`, from `add -e`
    # Where the project was when its editable packages were installed. None if no path of theirs is relative.
    local_base: str | None = None
    project_link: ProjectLink | None = None  # None if the project's folder could not be written to
    is_cpu_form: bool = False  # it is its project's second environment, from `create --device cpu`
    built_inside_project: bool = False  # it lies in the project's folder, and so it moves with that
    was_moved: bool = False  # it is not where it was built, so the paths in its files are wrong
    project_code: ProjectCode | None = None  # None unless `create --from` read a project's code
    built_in: str | None = None  # the prefix that its files name; None if an earlier tfenv built it

    def render(self) -> str:
        """Return the text of the record's file. Its keys are a stored format, and must not change."""
        stored: dict[str, object] = {
            "format": RECORD_FORMAT,
            "name": self.name,
            "target": self.target.as_json(),
            "lock_name": self.lock_name,
            "cpu_requested": self.cpu_requested,
            "project": self.project,
            "origin": self.base_digest,
            "extras": self.added_packages,
            "made_folder": self.made_folder,
        }
        # Each key below is left out unless it is used. They need no new format: a tfenv that does not know
        # them can still run, list and remove the environment, and refuses a lock that it cannot install.
        if self.groups != (DEFAULT_GROUP,):
            stored["groups"] = self.groups
        if self.added_conda_packages:
            stored["added_conda"] = self.added_conda_packages
        if self.added_local_packages:
            stored["added_local"] = [asdict(package) for package in self.added_local_packages]
        if self.local_base:
            stored["local_base"] = self.local_base
        if self.project_link:
            stored["project_link"] = asdict(self.project_link)
        flags = {
            "cpu_form": self.is_cpu_form,
            "inside_project": self.built_inside_project,
            "moved": self.was_moved,
        }
        stored |= {key: True for key, is_set in flags.items() if is_set}
        if self.built_in:
            stored["built_in"] = self.built_in
        if self.project_code:
            stored["project_code"] = asdict(self.project_code)
        return json.dumps(stored, indent=2)


def read_record(path: Path, prefix: Path) -> EnvironmentRecord:
    """Read the record of the environment at this prefix. Raise BadRequest if it is damaged or too new."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > RECORD_FORMAT:
            raise BadRequest(f"A newer tfenv made {prefix}", hint="Upgrade tfenv to use this environment.")
        return EnvironmentRecord(
            name=stored["name"],
            target=_parse_target(stored["target"]),
            lock_name=Path(stored["lock_name"]).name,  # never a path that leads out of the folder
            cpu_requested=stored["cpu_requested"],
            project=stored["project"],
            base_digest=stored["origin"],
            added_packages=tuple(stored["extras"]),
            made_folder=stored["made_folder"],
            groups=tuple(stored.get("groups", [DEFAULT_GROUP])),
            added_conda_packages=tuple(stored.get("added_conda", ())),
            added_local_packages=tuple(_parse_local_package(one) for one in stored.get("added_local", ())),
            local_base=stored.get("local_base"),
            project_link=_parse_project_link(stored.get("project_link")),
            is_cpu_form=stored.get("cpu_form", False),
            built_inside_project=stored.get("inside_project", False),
            was_moved=stored.get("moved", False),
            project_code=_parse_project_code(stored.get("project_code")),
            built_in=stored.get("built_in"),
        )
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise BadRequest(
            f"tfenv's record of an environment is damaged: {path}",
            hint="Make a new one from the lock in that folder: `tfenv create --lock FILE --name NEW`.",
        ) from error


def _parse_target(stored: Mapping[str, Any]) -> Target:
    return Target(
        tensorflow=Version(stored["tensorflow"]),
        distribution=stored["distribution"],
        python=Version(stored["python"]),
        device=stored["device"],
        backend=stored["backend"],
        platform=stored["platform"],
        cuda=_parse_optional_version(stored["cuda"]),
        cudnn=_parse_optional_version(stored["cudnn"]),
        min_os=_parse_optional_version(stored["min_os"]),
    )


def _parse_local_package(stored: Mapping[str, Any]) -> LocalPackage:
    return LocalPackage(stored["path"], stored["name"], tuple(stored["extras"]), stored["fingerprint"])


def _parse_project_link(stored: Mapping[str, Any] | None) -> ProjectLink | None:
    return ProjectLink(stored["id"], stored["device"], stored["inode"]) if stored else None


def _parse_project_code(stored: Mapping[str, Any] | None) -> ProjectCode | None:
    if not stored:
        return None
    imports = tuple(
        ProjectImport(one["module"], one["place"], one["is_required"], one.get("is_member", False))
        for one in stored["imports"]
    )
    return ProjectCode(
        stored["folder"], tuple(stored["import_paths"]), imports, tuple(stored.get("typed_packages", ()))
    )


def _parse_optional_version(text: str | None) -> Version | None:
    return Version(text) if text else None
