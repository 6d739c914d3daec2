"""This module blames an add-on that was made for another TensorFlow, and names the version that fits."""

import re
from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.diagnose.explain.rules.advice import spell_command, spell_install, spell_tensorflow_change
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import Failure, Frame
from tfenv.diagnose.packages.fitting_versions import find_allowed_versions, find_needs
from tfenv.diagnose.packages.other_releases import choose_nearest, list_tensorflows_for
from tfenv.diagnose.wording import describe_allowed_versions
from tfenv.matrix import load_matrix
from tfenv.matrix.distributions import packages_needing_gpu_code
from tfenv.util.requirement_lines import normalize_name

# An add-on with compiled code asks TensorFlow's library for its C++ names.
_LINK_ERRORS = (
    r"undefined symbol: _Z\w{0,12}(?:tensorflow|tsl|absl|xla|stream_executor|google8protobuf)",
    r"symbol not found(?::| in flat namespace) [\w(']{0,14}(?:tensorflow|tsl|absl|TF_)",
    r"undefined symbol: TF_",
    r"invalid name: addons>",
    r"_ops\.so not found",
    r"libtensorflow_framework\.so[.\d]{0,3}: cannot open",
)
_MISSING_CUDA_SYMBOL = r"undefined symbol: (?:__)?cuda[A-Z]"
_LIBRARY_FILE = re.compile(r"[^\s'(\[]{1,300}\.(?:so|dylib|dll)\b")
_METAL_PLUGIN = "libmetal_plugin"
# Some add-ons check the version of TensorFlow themselves, and name themselves as they refuse it.
_OWN_CHECK = re.compile(
    r"This version of (?P<first>[\w -]{1,40}?) requires TensorFlow"
    r"|version needs to be at least [\d.]+ for (?P<second>\w{1,40})"
    r"|(?P<third>Tensor[Ff]low Addons) supports using"
    r"|(?P<fourth>TensorFlow Decision Forests) [\d.]+ is compatible with"
)
_FAMILY_NAME = re.compile(r"(?:tensorflow|tf|keras)-")


def is_tied_add_on(package: str) -> bool:
    """Tell whether each version of a package is made for particular releases of TensorFlow."""
    companion = load_matrix().companion(package)
    if companion is None or package == "keras":
        return False
    return not companion.is_measured or bool(_FAMILY_NAME.match(package))


def explain_add_on_refusal(error: Failure, setup: Setup) -> Cause | None:
    """Return the cause if an add-on's compiled code does not load, or if it refuses this TensorFlow."""
    if error.says(_MISSING_CUDA_SYMBOL):
        for package in packages_needing_gpu_code():
            if package.replace("-", "_") in error.message:
                return Cause("companion-mismatch/cpu-build", {"package": package})
    if error.says(*_LINK_ERRORS):
        return _explain_link_error(error, setup)
    name = find_complaining_add_on(error.message)
    if name:
        return blame_add_on(name, setup, setup.tensorflows)
    return _explain_warning(setup) if error.tool == "fragment" else None


def find_complaining_add_on(text: str) -> str:
    """Return the add-on that says in this text that it is made for another TensorFlow, or else ""."""
    check = _OWN_CHECK.search(" ".join(text.split()))
    title = next(filter(None, check.groups())) if check else ""
    name = normalize_name(re.sub(r"(?<=Keras)(?=[A-Z])| ", "-", title))
    return name if is_tied_add_on(name) else ""


def explain_error_in_add_on(error: Failure, setup: Setup) -> Cause | None:
    """Blame an add-on that failed as it was imported, or that misused an object or a function."""
    for frame in reversed(error.frames):
        name = setup.owner_of(frame.module) if frame.module else ""
        if name == "keras" or not load_matrix().companion(name):
            continue
        is_measurable = bool(setup.version_of(name) and setup.tensorflow)
        is_misuse = frame is error.innermost_frame and error.kind in ("AttributeError", "TypeError")
        is_suspect = is_misuse or (frame.is_module_body and error.is_inside_import)
        if is_suspect and (is_measurable or is_tied_add_on(name)):
            cause = blame_add_on(name, setup, setup.tensorflows, is_certain=is_measurable)
            if cause:
                return cause
    return None


def blame_add_on(
    name: str, setup: Setup, possible: Sequence[Version], *, is_certain: bool = True
) -> Cause | None:
    """Report that an add-on does not fit. `possible` are the series of TensorFlow that may be installed.

    Return None if its installed version is known to be the right one.
    """
    installed = setup.version_of(name)
    if len(possible) == 1:
        values = _advise_for_series(name, installed, possible[0], setup)
    else:
        advice = _advise_pair(name, possible[-1], setup)
        values = {
            "advice": f"{advice} If it has a version for your TensorFlow, you can put yours after `--tf`."
        }
    if values is None:
        return None
    key = "companion-mismatch" if is_certain else "companion-mismatch/likely"
    return Cause(key, {"package": f"{name} {installed}" if installed else name, **values}, package=name)


def _advise_for_series(
    name: str, installed: Version | None, series: Version, setup: Setup
) -> dict[str, str] | None:
    """Say which version of an add-on fits a known TensorFlow. Return None if the installed one does."""
    allowed = find_allowed_versions(name, series, None)
    if allowed is None:
        fitting = f" tfenv knows no version of it that works with TensorFlow {series}."
        return {"fitting": fitting, "advice": _advise_pair(name, series, setup)}
    if installed and allowed.contains(installed, prereleases=True):
        return None
    needed = describe_allowed_versions(allowed, installed)
    command = spell_install(setup, *_list_fitting_requirements(name, series, allowed))
    return {
        "fitting": f" TensorFlow {series} needs {name} {needed}." if needed else "",
        "advice": f"Run {command}.",
    }


def _advise_pair(name: str, near: Version, setup: Setup) -> str:
    """Say how to get an add-on with the nearest TensorFlow that it has a version for."""
    having = list_tensorflows_for(name)
    series = near if near in having else choose_nearest(having, near) or near
    return f"Run {spell_tensorflow_change(setup, series, name)} to get a pair that fits."


def list_requirements_for(package: str, setup: Setup) -> list[str]:
    """Return what to install for any package, in the versions that fit TensorFlow if that is known."""
    tensorflow = setup.tensorflow
    allowed = setup.allowed_versions(package, tensorflow) if tensorflow else None
    return _list_fitting_requirements(package, tensorflow, allowed) if tensorflow and allowed else [package]


def _list_fitting_requirements(name: str, tensorflow: Version, allowed: SpecifierSet) -> list[str]:
    """Return the requirement for an add-on, and those for what it needs and does not declare."""
    needs = find_needs(name, tensorflow)
    requirements = {name: allowed}
    for need in map(Requirement, (*needs.packages, *needs.caps)):
        other = normalize_name(need.name)
        fitting = requirements.get(other) or find_allowed_versions(other, tensorflow, None) or SpecifierSet()
        requirements[other] = fitting & need.specifier
    return [f"{package}{versions}" for package, versions in requirements.items()]


def _explain_warning(setup: Setup) -> Cause | None:
    """Explain an add-on's warning about TensorFlow's version, in a log where nothing has failed."""
    complaint = _OWN_CHECK.search(setup.log)
    name = find_complaining_add_on(setup.log)
    if complaint is None or not name:
        return None
    cause = blame_add_on(name, setup, setup.tensorflows)
    return Cause("companion-mismatch/warning", cause.values, seen=complaint[0]) if cause else None


def _explain_link_error(error: Failure, setup: Setup) -> Cause | None:
    file = _LIBRARY_FILE.search(error.message)
    if _METAL_PLUGIN in error.message:
        series = ["--tf", str(setup.tensorflow)] if setup.tensorflow else []
        advice = (
            f"Run {spell_command('tfenv', 'create', *series, '--device', 'gpu')} to get a pair that fits."
        )
        return Cause("companion-mismatch", {"package": "tensorflow-metal", "advice": advice})

    library = Frame(file[0].replace("\\", "/") if file else "", "", "")
    modules = [library.module, *(frame.module for frame in reversed(error.frames))]
    owners = [setup.owner_of(module) for module in modules if module]
    if library.top_module == "tensorflow":
        return Cause("tensorflow-missing/incomplete", {"name": "a part of its own compiled code"})
    add_on = next(filter(is_tied_add_on, owners), "tensorflow-addons" if error.says("addons>") else None)
    if add_on:
        return blame_add_on(add_on, setup, setup.tensorflows)
    return Cause("companion-mismatch/compiled", {"file": library.file.rpartition("/")[2]})
