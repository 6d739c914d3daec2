"""This module works out which versions a failure happened with, from its log or from a known environment."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.diagnose.explain.structure.model import Frame
from tfenv.diagnose.installation import Installation
from tfenv.diagnose.packages.fitting_versions import find_allowed_versions
from tfenv.diagnose.packages.other_releases import list_tensorflows_for
from tfenv.diagnose.packages.package_modules import PackageIndex
from tfenv.matrix import load_matrix
from tfenv.matrix.import_names import package_for_import
from tfenv.matrix.log_marks import list_marked_versions
from tfenv.matrix.names import keras_of, library_of, load_name_table
from tfenv.matrix.versions import series_of
from tfenv.store import Environment
from tfenv.util.requirement_lines import normalize_name

PAIRED_LIBRARIES = ("tensorflow", "keras")  # the version of each follows from the other's
# These two generations each have a finding of their own.
TENSORFLOW_1 = SpecifierSet("==1.*")
KERAS_3 = SpecifierSet(">=3")

# A Python names itself in its folders, such as `lib/python3.8/` and `Python38\lib`, and in its greeting.
_PYTHON_VERSIONS = (
    re.compile(r"[/\\]python-?(?P<major>[23])\.?(?P<minor>\d\d?)(?:\.\d+|-32)?[/\\]", re.IGNORECASE),
    re.compile(r"\bPython:? (?P<major>[23])\.(?P<minor>\d\d?)\.\d+ [(|]"),
)


@dataclass(frozen=True)
class KnownEnvironment:
    """An environment that the log comes from, as far as the caller knows."""

    installation: Installation
    environment: Environment | None = None  # None unless tfenv made it
    is_assumed: bool = False  # nobody said so; it is only the environment of the current project


@dataclass(frozen=True)
class Setup:
    """What was installed when a program failed. A known environment counts for more than the log."""

    log: str  # the stretch around the failure
    frames: tuple[Frame, ...] = ()
    stated_tensorflow: Version | None = None
    known: KnownEnvironment | None = None

    @property
    def installation(self) -> Installation | None:
        """The packages of the known environment, if there is one."""
        return self.known.installation if self.known else None

    @cached_property
    def python(self) -> Version | None:
        """The major and minor version of Python."""
        if self.installation:
            return series_of(self.installation.version)
        for pattern in _PYTHON_VERSIONS:
            matches = pattern.findall(self.log)
            if matches:
                return Version(".".join(matches[-1]))
        return None

    @cached_property
    def tensorflows(self) -> list[Version]:
        """The series of TensorFlow that may be installed, oldest first."""
        return self._guess_releases("tensorflow")

    @property
    def tensorflow(self) -> Version | None:
        """The series of TensorFlow that is installed, or None if several may be."""
        return self.tensorflows[0] if len(self.tensorflows) == 1 else None

    @cached_property
    def has_keras_3(self) -> bool:
        """Whether every Keras that may be installed is Keras 3."""
        return self._guess_releases("keras")[0] in KERAS_3

    def version_of(self, package: str) -> Version | None:
        """Return the version that is installed, or else one that the log states."""
        if self.installation:
            found = (
                self.installation.tensorflow if package == "tensorflow" else self.installation.find(package)
            )
            return found.version if found else None
        if package == "tensorflow":
            return self.stated_tensorflow
        name = re.escape(package).replace(r"\-", "[-_ ]")
        stated = rf"(?<![\w-]){name}(?:==|-|(?: version)?:? +v?)(\d{{1,4}}\.\d{{1,3}}\.\d{{1,3}})"
        versions = re.findall(stated, self.log, re.IGNORECASE | re.ASCII)
        return Version(versions[-1]) if versions else None

    def narrow(self, library: str, releases: Iterable[Version]) -> list[Version]:
        """Return those of a library's measured releases that may be the installed one, oldest first.

        The result is empty if the files in the log, or its Python, rule all of them out.
        """
        possible = sorted(releases)
        installed = self.version_of(library) if self.installation else None
        if installed:
            measured = load_name_table(library).release_for(installed)
            return [measured] if measured in possible else []
        fitting = self._list_fitting(library)
        possible = [release for release in possible if release in fitting]
        for hint in self._list_weak_hints(library):
            possible = [release for release in possible if release in hint] or possible
        return possible

    def allowed_versions(self, package: str, tensorflow: Version) -> SpecifierSet | None:
        """Return the versions of a package that fit a TensorFlow, or None if none does."""
        allowed = find_allowed_versions(package, tensorflow, self.installation)
        if allowed is None or self.installation is None or self.installation.tensorflow is None:
            return allowed
        for requirement in self.installation.tensorflow.requirements(self.installation.version):
            if normalize_name(requirement.name) == package:
                allowed &= requirement.specifier
        return allowed

    def owner_of(self, module: str) -> str:
        """Return the normalised name of the package that an installed module belongs to."""
        top_module = module.partition(".")[0]
        owner = self._index.owner_of_module(module) if self._index else None
        installed_name = owner.name if owner else None
        return (
            library_of(module) or installed_name or package_for_import(module) or normalize_name(top_module)
        )

    def contradicts(self, installation: Installation) -> bool:
        """Tell whether the log shows another Python or TensorFlow than this installation has."""
        if self.python and self.python != series_of(installation.version):
            return True
        if installation.tensorflow is None:
            return False
        series = series_of(installation.tensorflow.version)
        if self.stated_tensorflow and series_of(self.stated_tensorflow) != series:
            return True
        return load_name_table("tensorflow").release_for(series) not in self._list_fitting("tensorflow")

    @cached_property
    def _index(self) -> PackageIndex | None:
        return PackageIndex(self.installation) if self.installation else None

    def _guess_releases(self, library: str) -> list[Version]:
        return self.narrow(library, load_name_table(library).releases)

    def _list_fitting(self, library: str) -> list[Version]:
        """Return the releases that fit the marks, the files and the Python in the log. There is at least one.

        A log may show several runs, so a sign that contradicts the earlier ones is ignored.
        """
        table = load_name_table(library)
        signs: list[Collection[Version]] = []
        signs += [table.releases_with(frame.module) for frame in reversed(self.frames)]
        signs += [
            list(versions.filter(table.releases)) for versions in list_marked_versions(library, self.log)
        ]
        if library == "tensorflow" and self.python:
            matrix = load_matrix()
            signs.append(
                [series for series in table.releases if self.python in matrix.pythons_of_series(series)]
            )
        fitting = list(table.releases)
        for sign in signs:
            fitting = [release for release in fitting if release in sign] or fitting
        return fitting

    def _list_weak_hints(self, library: str) -> Iterator[Collection[Version]]:
        """Yield the releases that go with a stated version, and with the paired library.

        The stated one may be only a requirement, and the other library may be the wrong one.
        """
        table = load_name_table(library)
        stated = self.version_of(library)
        if stated:
            yield [table.release_for(stated)]
        if library == "tensorflow":
            yield [
                series for keras in self._list_fitting("keras") for series in list_series_with_keras(keras)
            ]
        elif library == "keras":
            tensorflows = set(self.tensorflows)
            yield [keras for keras in table.releases if tensorflows & set(list_series_with_keras(keras))]


def list_series_with_keras(keras: Version) -> list[Version]:
    """Return the series of TensorFlow that come with a measured Keras, or else those that work with it."""
    all_series = load_name_table("tensorflow").releases
    coming_with = [series for series in all_series if keras_of(series) == keras]
    return coming_with or list_tensorflows_for("keras", [keras])
