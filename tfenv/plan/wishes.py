"""A request once it has been checked, and why one cannot be met."""

from dataclasses import dataclass
from enum import IntEnum

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import parse_wanted
from tfenv.plan.machine import machine_for
from tfenv.plan.packages import Wish, read_packages
from tfenv.request import Request

LATEST = "latest"


class Step(IntEnum):
    """What planning settles, in order. Of several releases' obstacles, the latest step's is shown."""

    RELEASE = 1
    PLATFORM = 2
    GPU_BUILD = 3
    PYTHON = 4
    BACKEND = 5
    PACKAGES = 6
    HARDWARE = 7


class Obstacle(Exception):
    """A refusal that has no hint yet: finding one takes more planning."""

    def __init__(
        self,
        step: Step,
        message: str,
        context: str = "",
        *,
        near: Version | None = None,  # the release to search outwards from
        driver: str | None = None,
        package: str | None = None,
    ) -> None:
        super().__init__(message)
        self.step, self.context, self.near, self.driver, self.package = step, context, near, driver, package


@dataclass(frozen=True)
class Wishes:
    request: Request
    machine: Host
    python: SpecifierSet
    packages: tuple[Wish, ...]


def read_wishes(request: Request, host: Host, matrix: Matrix) -> Wishes:
    return Wishes(
        request, machine_for(request, host, matrix), _python(request), read_packages(request.packages)
    )


def candidate_versions(wishes: Wishes, matrix: Matrix) -> list[Version]:
    """The patches that the request allows, newest first."""
    text, day = wishes.request.tensorflow, wishes.request.as_of
    is_latest = text is not None and text.strip().lower() == LATEST
    wanted = SpecifierSet() if text is None or is_latest else parse_wanted(text)
    known = f"tfenv knows TensorFlow {matrix.releases[0].series} to {matrix.versions[-1]}."
    if wanted is None:
        forms = "Give a series (2.8), a patch (2.8.0), a range ('>=2.9,<2.12') or latest."
        raise Obstacle(Step.RELEASE, f"{text!r} is not a TensorFlow version", f"{forms} {known}")
    versions = [version for version in reversed(matrix.versions) if version in wanted]
    if not versions:
        raise Obstacle(Step.RELEASE, f"No TensorFlow release matches {text}", known)
    dated = [v for v in versions if day is None or min(row.uploaded for row in matrix.wheels_of(v)) <= day]
    if not dated:
        first = min(row.uploaded for row in matrix.wheels_of(versions[-1]))
        raise Obstacle(Step.RELEASE, f"TensorFlow {versions[-1]} came out on {first}, which is after {day}")
    if is_latest:
        newest = next((v for v in dated if matrix.pythons(v, wishes.machine.platform)), dated[0])
        return [version for version in dated if series_of(version) == series_of(newest)]
    return dated


def _python(request: Request) -> SpecifierSet:
    if request.python is None:
        return SpecifierSet()
    wanted = parse_wanted(request.python)
    if wanted is None:
        raise BadRequest(
            f"{request.python!r} is not a Python version",
            hint="Write it as in `--python 3.10`, or leave `--python` out.",
        )
    return wanted
