"""This module checks that TensorFlow is installed just once, and that pip has not overwritten conda."""

from collections.abc import Iterator

from tfenv.diagnose.dependencies import find_overlapping_tensorflows, find_overwritten_by_pip
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.evidence import Evidence


def check_tensorflow_is_installed(evidence: Evidence) -> Iterator[Finding]:
    """Report that the import failed because Python finds no module `tensorflow`."""
    import_stage = evidence.run.stage("import")
    if import_stage.status != "failed" or evidence.run.facts.interpreter.origins.get("tensorflow"):
        return
    recorded = evidence.installation.tensorflow
    if recorded:
        yield evidence.make_finding("tensorflow-missing/files", str(recorded.metadata))
    elif evidence.environment:
        yield evidence.make_finding("tensorflow-missing/locked", import_stage.detail)
    else:
        yield evidence.make_finding("tensorflow-missing", import_stage.detail)


def check_duplicate_tensorflow(evidence: Evidence) -> Iterator[Finding]:
    """Report several TensorFlow distributions in one folder. It is an error if it can explain a failure."""
    overlapping = find_overlapping_tensorflows(evidence.installation)
    if not overlapping:
        return
    names = " and ".join(str(distribution) for distribution in overlapping)
    finding = evidence.make_finding(
        "tensorflow-duplicated", f"{names} in {overlapping[0].folder}", names=names
    )

    cpu_build_won = evidence.gpu_is_unused and evidence.installation.build.has_cuda is False
    versions_differ = len({distribution.version for distribution in overlapping}) > 1
    if cpu_build_won or (evidence.broken_stages and versions_differ):
        yield finding
    else:
        yield finding.with_severity("warning")


def check_conda_pip_mix(evidence: Evidence) -> Iterator[Finding]:
    """Report each compiled package that pip has installed over conda's."""
    for package in find_overwritten_by_pip(evidence.installation):
        name = package.from_pip.name
        seen = (
            f"conda's records say {name} {package.conda_version}; pip installed {package.from_pip.metadata}"
        )
        yield evidence.make_finding("conda-pip-mix", seen, name=name)
