"""This module turns the report of `verify` into the smallest fix for the environment."""

from tfenv.diagnose.tensorflow_needs import find_tensorflow_needs
from tfenv.diagnose.verify.evidence import Evidence
from tfenv.diagnose.verify.report import Report
from tfenv.progress import Progress
from tfenv.repair.goals import find_repair_goals
from tfenv.repair.model import Fix, NoSmallFix
from tfenv.repair.resolve import resolve_fix

# No change to the environment's packages fixes these findings, and neither would a new environment.
OUTSIDE_THE_ENVIRONMENT = frozenset(
    {
        "container-no-gpu",
        "devices-hidden",
        "driver-error",
        "driver-library-mismatch",
        "driver-missing",
        "driver-too-new",
        "driver-unresponsive",
        "gpu-absent",
        "gpu-out-of-memory",
        "keras-setting",
        "memory-growth-required",
        "module-shadowed",
        "user-site-shadowing",
        "wsl-libcuda-missing",
    }
)


def find_smallest_fix(report: Report, progress: Progress, *, offline: bool) -> Fix:
    """Return the smallest fix for the environment that the report describes, without applying it.

    The fix is empty if nothing is wrong, or if the cause lies outside the environment.
    Raise `NoSmallFix` if only a new environment would help.
    """
    installation = report.installation
    node = report.worst_node
    if installation is None or node.run.stage("interpreter").status != "passed":
        raise NoSmallFix("Its Python cannot be used.")

    needs = find_tensorflow_needs(installation, installation.tensorflow)
    evidence = Evidence(installation, needs, report.expected, node.host, node.run)
    goals = find_repair_goals(evidence, node.findings)
    fix = resolve_fix(installation, goals, progress, offline=offline)

    if not fix and node.verdict == "failed" and node.findings[0].id not in OUTSIDE_THE_ENVIRONMENT:
        raise NoSmallFix("tfenv does not know which package to change.")
    return fix
