"""Fits the user's packages to one TensorFlow: companions get the version that was made for it."""

from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix import Matrix
from tfenv.matrix.model import DISTRIBUTIONS
from tfenv.matrix.records import PLAIN_DISTRIBUTION, Companion, Wheels, series_of
from tfenv.matrix.versions import listed, overlap
from tfenv.plan.packages import Wish, read_packages
from tfenv.plan.wishes import Obstacle, Step, Wishes

# Each of these unpacks into the same folder as the planned one.
_OTHER_TENSORFLOWS = {*DISTRIBUTIONS, "tensorflow-cpu", "tensorflow-intel", "tf-nightly"}


@dataclass
class Fitted:
    pythons: list[Version]  # those left once the compiled companions have had their say
    packages: list[str] = field(default_factory=list)
    caps: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def fit_packages(wishes: Wishes, wheels: Wheels, pythons: list[Version], matrix: Matrix) -> Fitted:
    fitted = Fitted(list(pythons))
    waiting = [(wish, wish.line) for wish in wishes.packages]
    for wish, origin in waiting:  # grows as companions name what they need
        try:
            _fit(wish, wheels, wishes.machine.platform, fitted, matrix)
        except Obstacle as obstacle:
            obstacle.package = origin
            raise
        for need in matrix.needs:
            if need.companion == wish.name and wheels.version in need.tensorflow:
                named = {other.name for other, _ in waiting}
                waiting += [(new, origin) for new in read_packages(need.packages) if new.name not in named]
                fitted.caps += need.caps
                parts = listed((*need.packages, *need.caps))
                fitted.reasons.append(f"{parts}, for {wish.name}. {need.reason}")
    return fitted


def _fit(wish: Wish, wheels: Wheels, platform: str, fitted: Fitted, matrix: Matrix) -> None:
    version = wheels.version
    if wish.name in _OTHER_TENSORFLOWS:
        raise Obstacle(
            Step.PACKAGES,
            f"{wish.name} cannot be added as a package: it would overwrite the planned TensorFlow",
            "`--tf` and `--device` choose the release and its build.",
        )
    for cap in matrix.caps_for(version, tools=True):
        capped = cap.name == wish.name and not wish.marker
        if capped and wish.specifier and not overlap(wish.specifier, cap.requirement.specifier):
            message = f"TensorFlow {version} needs {cap.line}, and you asked for {wish.line}"
            raise Obstacle(Step.PACKAGES, message, cap.reason)
    companion = matrix.companion(wish.name)
    if companion is None or wish.specifier is None:
        fitted.packages.append(wish.line)
        return
    made_for = companion.specifier_for(version)
    if wish.specifier and not (made_for and overlap(wish.specifier, made_for)):
        other = f"{wish.name}{made_for} was" if made_for else "no version was"
        fitted.warnings.append(
            f"{wish.line} was not made for TensorFlow {version}; {other}. It may not import."
        )
        fitted.packages.append(wish.line)
    elif made_for is None:
        message = f"No {wish.name} was made for TensorFlow {series_of(version)}"
        raise Obstacle(Step.PACKAGES, message, companion.reason)
    else:
        if not wish.marker:  # the user's marker may leave it out on this platform
            _check_wheels(companion, made_for & wish.specifier, wheels, platform, fitted, matrix)
        fitted.packages.append(wish.narrowed(made_for))
        fitted.reasons.append(f"{wish.name}{made_for}: the version made for this TensorFlow.")


def _check_wheels(
    companion: Companion, wanted: SpecifierSet, wheels: Wheels, platform: str, fitted: Fitted, matrix: Matrix
) -> None:
    subject = f"The {companion.name} for TensorFlow {series_of(wheels.version)}"
    clashes = companion.requires_tensorflow is not None and wheels.version in companion.requires_tensorflow
    if clashes and wheels.distribution != PLAIN_DISTRIBUTION:
        message = f"{subject} requires `{PLAIN_DISTRIBUTION}`, which would overwrite `{wheels.distribution}`"
        raise Obstacle(Step.PACKAGES, message)
    rows = [row for row in matrix.companion_wheels if row.distribution == companion.name]
    if not rows or wheels.version in matrix.unlisted:
        return  # pure Python, or newer than the matrix
    builds = [row.platforms[platform] for row in rows if row.version in wanted and platform in row.platforms]
    served = sorted({python for build in builds for python in build.pythons})
    if not served:
        raise Obstacle(Step.PACKAGES, f"{subject} has no wheel for {platform}")
    pythons = [python for python in fitted.pythons if python in served]
    if not pythons:
        message = f"{subject} has no wheel for Python {listed(fitted.pythons)}"
        raise Obstacle(Step.PACKAGES, message, f"It has wheels for Python {listed(served)}.")
    fitted.pythons = pythons
