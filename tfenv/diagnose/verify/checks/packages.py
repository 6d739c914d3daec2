"""This module checks that TensorFlow is installed just once, and that pip has not overwritten conda."""

from collections.abc import Iterator

from tfenv.diagnose.dependencies import find_overlapping_tensorflows, find_overwritten_by_pip
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.matrix.distributions import packages_needing_gpu_code

_PLATFORM_OF_CUDA_ADD_ONS = "linux-64"  # elsewhere, add-ons are built without CUDA


def check_tensorflow_is_installed(evidence: Evidence) -> Iterator[Finding]:
    """Report that the import failed because Python finds no module `tensorflow`."""
    import_stage = evidence.run.stage("import")
    if import_stage.status != "failed":
        return
    module_file = evidence.run.facts.interpreter.origins.get("tensorflow")
    if module_file:
        return  # Python found the module, so the import failed for another reason
    installed = evidence.installation.tensorflow
    if installed:
        yield evidence.make_finding("tensorflow-missing/files", str(installed.metadata_path))
    elif evidence.environment:
        yield evidence.make_finding("tensorflow-missing/locked", import_stage.detail)
    else:
        yield evidence.make_finding("tensorflow-missing", import_stage.detail)


def check_duplicate_tensorflow(evidence: Evidence) -> Iterator[Finding]:
    """Report several TensorFlow distributions in one folder.

    The finding is an error if the overlap could have caused a failure. Otherwise it is a warning.
    """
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


def check_add_ons_have_gpu_code(evidence: Evidence) -> Iterator[Finding]:
    """Warn of an add-on that was installed by hand beside the small wheel, with which parts of it fail."""
    installation = evidence.installation
    if not evidence.environment or installation.build.has_cuda is not False:
        return
    if evidence.host.platform != _PLATFORM_OF_CUDA_ADD_ONS:
        return
    for name in packages_needing_gpu_code():
        add_on = installation.find(name)
        if add_on:
            seen = f"{add_on} is in {add_on.folder}"
            finding = evidence.make_finding("companion-mismatch/cpu-build", seen, package=name)
            yield finding.with_severity("warning")


def check_conda_pip_mix(evidence: Evidence) -> Iterator[Finding]:
    """Report each compiled package that pip has installed over conda's."""
    for package in find_overwritten_by_pip(evidence.installation):
        name = package.from_pip.name
        metadata_path = package.from_pip.metadata_path
        seen = f"conda lists {name} {package.conda_version}, but pip installed {metadata_path}"
        key = "conda-pip-mix/locked" if evidence.environment else "conda-pip-mix"
        yield evidence.make_finding(key, seen, name=name)
