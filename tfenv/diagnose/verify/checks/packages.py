"""Findings about the Python packages: missing, doubled, mixed, or outside their range."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfenv.diagnose.catalog import load_recipes
from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.dependencies import Violation, overwritten_by_pip, rival_tensorflows, violations
from tfenv.diagnose.verify.evidence import Case
from tfenv.util.process import quote_command


def tensorflow_findings(case: Case) -> Iterator[Finding]:
    installation = case.installation
    facts = case.run.stage("interpreter").facts
    if case.run.stage("import").status == "failed" and not (facts.get("origins") or {}).get("tensorflow"):
        if installation.tensorflow:
            yield case.finding("tensorflow-missing/files", str(installation.tensorflow.metadata))
        else:
            key = "tensorflow-missing/locked" if case.environment else "tensorflow-missing"
            yield case.finding(key, case.run.stage("import").detail)
    if rivals := rival_tensorflows(installation):
        names = " and ".join(map(str, rivals))
        found = case.finding("tensorflow-duplicated", f"{names} in {rivals[0].folder}", names=names)
        differ = len({rival.version for rival in rivals}) > 1
        cpu_build_won = case.gpu_is_unused and installation.build.has_cuda is False
        to_blame = cpu_build_won or (case.broken_stages and differ)
        yield found if to_blame else replace(found, severity="warning")


def mix_findings(case: Case) -> Iterator[Finding]:
    for distribution, conda_version in overwritten_by_pip(case.installation):
        evidence = (
            f"conda's records say {distribution.name} {conda_version}; pip installed {distribution.metadata}"
        )
        yield case.finding("conda-pip-mix", evidence, name=distribution.name)


def packages_to_mend(case: Case) -> list[Violation]:
    """Return the packages that are to blame for a failure or a warning, and those that would break next."""
    for stage in case.run.warned:
        case = case.with_failed(stage)
    unfit = violations(case.installation, case.stack)
    return _to_mend(unfit, _blamed(case, unfit, _logged(case)))


def _to_mend(unfit: list[Violation], blamed: list[Violation]) -> list[Violation]:
    """Those to blame, and with them any that is known to break next, so that one command cures all."""
    return blamed + [it for it in unfit if it.is_capped and it not in blamed] if blamed else []


def _logged(case: Case) -> list[str]:
    return [cause.id for stage in case.broken_stages for cause in case.logged_causes(stage)]


def _blamed(case: Case, unfit: list[Violation], logged: list[str]) -> list[Violation]:
    if not case.broken_stages:
        return []
    text = "".join(stage.output + stage.detail for stage in case.broken_stages)
    blame = {violation.name: _blame(violation, logged, text) for violation in unfit}
    return sorted((it for it in unfit if blame[it.name]), key=lambda it: -blame[it.name])


def dependency_findings(case: Case) -> list[Finding]:
    """Errors for those that the failure points at, the likeliest first. The rest are plain statements."""
    unfit, logged = violations(case.installation, case.stack), _logged(case)
    blamed = _blamed(case, unfit, logged)
    wanted = [violation.requirement for violation in _to_mend(unfit, blamed)]
    findings = [_cause(case, violation, logged, wanted) for violation in blamed]
    # One that explains a warning is reported beside that warning.
    reported = packages_to_mend(case) if case.run.warned and not blamed else blamed
    for violation in unfit:
        if violation not in reported:
            key = "dependency-outside-range" + ("/suspect" if case.broken_stages else "/harmless")
            findings.append(_worded(case, key, violation, [violation.requirement]))
    return findings


def _blame(violation: Violation, logged: list[str], text: str) -> float:
    """Above zero if the failure points at this package, and the higher the surer."""
    for place, cause in enumerate(logged):
        if cause.startswith(f"{violation.name}-"):
            return 2 + 1 / (place + 1)
    module = re.escape(violation.name.removesuffix("-py")).replace(r"\-", "[-_.]")
    # The traceback's end is nearest to the fault.
    mentions = list(re.finditer(rf"(?i)(?<![a-z0-9_])(?<!python[/\\.])(?<!tf\.){module}(?![a-z0-9])", text))
    return 1 + mentions[-1].end() / len(text) if mentions and not logged else 0


def _cause(case: Case, violation: Violation, logged: list[str], wanted: list[str]) -> Finding:
    if violation.installed is None:
        return _worded(case, "dependency-missing", violation, wanted)
    keys = [
        key for key in load_recipes() if key.startswith(f"{violation.name}-") and key.endswith("/installed")
    ]
    likely = [f"{cause}/installed" for cause in logged]
    key = next(
        (key for key in likely if key in keys), keys[0] if len(keys) == 1 else "dependency-outside-range"
    )
    return _worded(case, key, violation, wanted, case.broken_stages[0].detail)


def _worded(case: Case, key: str, violation: Violation, wanted: list[str], symptom: str = "") -> Finding:
    installed = violation.installed
    state = f"{installed} is in {installed.folder}." if installed else f"{violation.name} is not installed."
    command = quote_command([case.installation.python, "-m", "pip", "install", *wanted])
    by_pip = (
        not case.environment
        and case.installation.find("pip")
        and violation.name not in case.installation.conda
    )
    return case.finding(
        key,
        "\n".join(filter(None, (f"{state} {violation.reason}", symptom))),
        name=violation.name,
        version=installed and installed.version,
        requirement=violation.requirement,
        install=f"Run `{command}`. Or let tfenv do it: `{case.values['repair']} --apply`."
        if by_pip
        else case.values["cure"],
    )
