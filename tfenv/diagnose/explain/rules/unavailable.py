"""This module explains a package that pip or conda could not find, or could not build."""

import re

from tfenv.diagnose.explain.rules.advice import spell_command, spell_install
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.requirements import PACKAGE_NAME
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import Failure
from tfenv.diagnose.explain.structure.tool_errors import is_in_failed_build
from tfenv.diagnose.installation import is_tensorflow
from tfenv.diagnose.wording import join_first
from tfenv.matrix.data_files import read_shipped
from tfenv.matrix.import_names import is_known_package, is_standard_module, package_for_import
from tfenv.util.requirement_lines import normalize_name

_NAME = rf"(?P<name>{PACKAGE_NAME})"
_NOT_ON_INDEX = re.compile(
    rf"(?:satisf(?:y|ies) the requirement|No matching distribution found for) {_NAME}"
    r"(?P<range>[<>=!~][\w.,<>=!~*+]{1,80})?"
    rf"|Package '(?P<too_new>{PACKAGE_NAME})' requires a different Python"
)
_CONDA_LIST = re.compile(
    r"(?:not available from current channels|ResolvePackageNotFound):(?P<list>(?:\s*[-*•]? ?\S+\n?){1,400})"
)
_CONDA_ITEM = re.compile(rf"(?:^|[\s:]){_NAME}(?P<rest>(?:[=<>\[]\S*)?)(?=\s|$)")
_NOT_IN_CHANNEL = re.compile(
    rf"[├└]─ {_NAME} (?P<rest>.{{0,80}}?),? (?:which )?does not exist"
    rf"|nothing provides requested (?P<other>{PACKAGE_NAME}) (?P<other_rest>.{{0,80}})"
)
_BUILD_STRING = re.compile(r"\d[= ]\w*(?:h[0-9a-f]{7}|py\d\d|_\d)\w*")
_CONDA_PLATFORM = re.compile(
    r"(?:[Pp]latform ?: |/)(?P<platform>(?:linux|osx|win)-(?:64|32|arm64|aarch64))\b"
)
_FAILED_BUILDS = (
    re.compile(
        rf"(?:Failed building wheel for|Failed to build|setup\.py install for) "
        rf"'?(?!installable|one or){_NAME}"
    ),
    re.compile(r"pip-(?:install|build)-\w+[/\\]+(?P<name>[A-Za-z0-9][A-Za-z0-9.-]{0,80})"),
    re.compile(rf"(?s:.*)Collecting {_NAME}"),
)


def explain_unavailable(failure: Failure, setup: Setup) -> Cause | None:
    """Return the cause if the index or the channels have no package that meets one of the requirements."""
    if failure.tool == "conda":
        return _explain_not_in_channels(failure)
    matches = list(_NOT_ON_INDEX.finditer(failure.message))
    if not matches:
        return None
    name = normalize_name((matches[-1]["name"] or matches[-1]["too_new"]).rstrip("."))
    module = matches[-1]["name"] or name
    if is_tensorflow(name):
        return Cause("no-wheel-for-python")
    if module.endswith(".txt"):
        advice = f"It is a file, so run {spell_command('python', '-m', 'pip', 'install', '-r', module)}."
        return Cause("not-environment/package-name", {"name": module, "advice": advice})
    right_name = package_for_import(module)
    if right_name and right_name != name and not is_known_package(name):
        command = spell_install(setup, right_name)
        return Cause("not-environment/package-name", {"name": module, "advice": f"Run {command}."})
    if name == "python" or (is_standard_module(module) and not matches[-1]["range"]):
        advice = "pip cannot install Python or its parts, so take it out of your requirements."
        return Cause("not-environment/package-name", {"name": module, "advice": advice})
    requirement = name + (matches[-1]["range"] or "").rstrip(".,")
    command = spell_command("tfenv", "create", "--with", name)
    return Cause("no-wheel-for-python/package", {"requirement": f"`{requirement}`", "command": command})


def explain_failed_build(failure: Failure, setup: Setup) -> Cause | None:
    """Return the cause if pip had to build a package from its source code, and that failed."""
    if not is_in_failed_build(failure, setup.log):
        return None
    match = next(filter(None, (pattern.search(setup.log) for pattern in _FAILED_BUILDS)), None)
    if match is None:
        return Cause("build-failed")
    name = normalize_name(match["name"].rstrip("."))
    command = spell_command("python", "-m", "pip", "install", "--only-binary", name, name)
    return Cause("build-failed", {"package": name, "command": command})


def _explain_not_in_channels(failure: Failure) -> Cause | None:
    specs = _list_missing_specs(failure.message)
    if not specs:
        return None
    names = list(dict.fromkeys(specs))
    platform = _CONDA_PLATFORM.search(failure.message)
    here = platform["platform"] if platform else ""
    values = {"names": join_first(names), "platform": f" ({here})" if here else ""}
    system_packages = read_shipped("recipes/conda-packages.toml")["only_on"]
    for row in system_packages:
        if set(row["names"]) & set(names) and not here.startswith(tuple(row["systems"])):
            doubt = "" if here else " The log does not show which system you have."
            return Cause(
                "conda-wrong-platform", {**values, "origin": f" They are for {row['title']}.{doubt}"}
            )
    if any(_BUILD_STRING.search(rest) for rest in specs.values()):
        return Cause("conda-wrong-platform", values)
    if any(map(is_tensorflow, names)):
        return Cause("conda-wrong-platform/tensorflow", values)
    return Cause("resolver-conflict/not-found", values)


def _list_missing_specs(report: str) -> dict[str, str]:
    """Return the version and the build of each package that the channels lack, by its name."""
    specs = {}
    listed = _CONDA_LIST.search(report)
    if listed:
        items = re.split(r"Current channels|\n[A-Z(]", listed["list"])[0]
        specs = {item["name"]: item["rest"] for item in _CONDA_ITEM.finditer(items)}
    for match in _NOT_IN_CHANNEL.finditer(report):
        specs[match["name"] or match["other"]] = match["rest"] or match["other_rest"] or ""
    return specs
