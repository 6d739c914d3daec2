"""This module looks up which versions of a package fit an environment, and what its add-ons need."""

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.diagnose.installation import Installation
from tfenv.matrix import load_matrix
from tfenv.matrix.records import AddOnNeeds
from tfenv.util.requirement_lines import normalize_name


def find_allowed_versions(
    name: str, tensorflow: Version, installation: Installation | None
) -> SpecifierSet | None:
    """Return the versions that fit this TensorFlow and the installed add-ons, or None if no version does."""
    matrix = load_matrix()
    companion = matrix.companion(name)
    allowed = companion.specifier_for(tensorflow) if companion else SpecifierSet()
    if allowed is None:
        return None
    limits = [cap.requirement for cap in matrix.caps_for(tensorflow, tools=True)]
    for distribution in installation.distributions if installation else ():
        limits += map(Requirement, find_needs(distribution.name, tensorflow).caps)
    for limit in limits:
        if normalize_name(limit.name) == name:
            allowed &= limit.specifier
    return allowed


def find_needs(name: str, tensorflow: Version) -> AddOnNeeds:
    """Return what a package needs with this TensorFlow and does not declare, both measured and chosen."""
    matrix = load_matrix()
    add_on = matrix.add_on(name)
    measured = add_on.needs_for(tensorflow, SpecifierSet()) if add_on else AddOnNeeds()
    packages, caps = measured.packages, measured.caps
    for need in matrix.needs:
        if need.companion == name and tensorflow in need.tensorflow and not need.is_measured:
            packages += need.packages
            caps += need.caps
    return AddOnNeeds(packages=packages, caps=caps, variables=measured.variables)
