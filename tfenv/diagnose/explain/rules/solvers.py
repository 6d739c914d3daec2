"""This module explains why pip, uv or conda found no set of versions, and says what to change."""

import re
from collections.abc import Sequence
from itertools import combinations

from packaging.version import Version

from tfenv.diagnose.explain.rules.add_ons import is_tied_add_on
from tfenv.diagnose.explain.rules.advice import spell_command, spell_install
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.requirements import Need, list_broken_needs, list_conda_needs, list_needs
from tfenv.diagnose.explain.rules.unavailable import explain_unavailable
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import SOLVERS, Failure
from tfenv.diagnose.installation import is_tensorflow
from tfenv.diagnose.packages.fitting_versions import find_allowed_versions
from tfenv.diagnose.wording import join_first
from tfenv.matrix.versions import parse_plain_version, ranges_overlap, series_of

_MAX_NEEDS = 200  # every pair of them is compared
_CONFLICT_WORDS = re.compile(
    r"conflict|Impossible|nsatisfiable|solving failed|not solve|problems while solving"
)


def explain_solver_failure(failure: Failure, setup: Setup) -> Cause | None:
    """Return the cause of a failure that pip, uv or conda has reported."""
    if failure.tool not in (*SOLVERS, "fragment"):
        return None
    unavailable = explain_unavailable(failure, setup)
    if unavailable:
        return unavailable
    broken = list(list_broken_needs(failure.message))
    if broken:
        return _report_broken(broken, setup)
    read_needs = list_conda_needs if failure.tool == "conda" else list_needs
    needs = list(dict.fromkeys(read_needs(failure.message)))[:_MAX_NEEDS]
    clash = _find_clash(needs)
    if clash:
        return _report_clash(*clash, needs, failure, setup)
    if failure.tool == "fragment" or not _CONFLICT_WORDS.search(failure.message):
        return None
    if needs and all(is_tensorflow(need.name) for need in needs):
        # The needs agree, so the index has no such TensorFlow for this Python.
        return Cause("no-wheel-for-python")
    names = list(dict.fromkeys(need.requirer or need.name for need in needs))
    return Cause("resolver-conflict/unclear", {"names": f" It names {join_first(names)}." if names else ""})


def _find_clash(needs: Sequence[Need]) -> tuple[Need, Need] | None:
    """Return two needs that no version meets. The one to keep comes first."""
    clashes = []
    for pair in combinations(needs, 2):
        kept, other = sorted(pair, key=_rank_for_keeping)
        are_alternatives = bool(kept.requirer) and kept.requirer == other.requirer  # two of its versions
        if kept.name != other.name or are_alternatives:
            continue
        if not ranges_overlap(kept.versions, other.versions):
            clashes.append((kept, other))
    return min(clashes, key=_rank_for_showing, default=None)


def _rank_for_showing(clash: tuple[Need, Need]) -> tuple[bool, bool]:
    """Prefer what the user has asked for, which is easiest to change. Every conda package needs a Python."""
    is_between_packages = all(need.requirer for need in clash)
    return is_between_packages, clash[0].name == "python"


def _rank_for_keeping(need: Need) -> int:
    """Put TensorFlow and its needs first, then another package's need, and last the user's own limit."""
    if is_tensorflow(need.requirer or need.name):
        return 0
    return 1 if need.requirer else 2


def _report_clash(kept: Need, other: Need, needs: Sequence[Need], failure: Failure, setup: Setup) -> Cause:
    tensorflow = _find_tensorflow(kept, needs)
    if kept.name == "python" and is_tensorflow(kept.requirer) and tensorflow:
        return Cause("no-wheel-for-python", {"create": f"tfenv create --tf {series_of(tensorflow)}"})
    if other.requirer:
        old = f"{other.requirer} {other.requirer_version}".strip()
        new = _loosen(other.requirer, tensorflow)
    else:
        old = f"`{other.requirement}`"
        # Each of a conda package's builds has its own range, so the solver must be free to choose.
        new = other.name if failure.tool == "conda" else kept.requirement
    has_version = new not in (other.name, other.requirer)
    change = (
        f"change {old} to `{new}`" if has_version else f"ask for `{new}` with no version, in place of {old}"
    )
    requirements = list(dict.fromkeys([_pin(kept, failure), new]))
    values = {
        "first": kept,
        "second": other if kept.requirer or other.requirer else f"also for `{other.requirement}`",
        "change": change,
        "command": _spell(requirements, failure, setup),
    }
    return Cause("resolver-conflict", values)


def _report_broken(broken: Sequence[tuple[Need, str]], setup: Setup) -> Cause:
    for_tensorflow = [(need, version) for need, version in broken if is_tensorflow(need.requirer)]
    of_tensorflow = [(need, version) for need, version in broken if is_tensorflow(need.name)]
    need, installed = (for_tensorflow or of_tensorflow or broken)[0]
    requirements = [need.requirement]
    if is_tensorflow(need.name) and not is_tensorflow(need.requirer):
        fitting = _loosen(need.requirer, parse_plain_version(installed, parts=(2, 3)))
        requirements = [fitting] if fitting != need.requirer else requirements
    values = {
        "need": f" {need}, and you have {installed}.",
        "advice": f"Run {spell_install(setup, *requirements)}.",
    }
    return Cause("resolver-conflict/installed", values, package=need.name)


def _find_tensorflow(kept: Need, needs: Sequence[Need]) -> Version | None:
    """Return the version of TensorFlow that the report is about, if it names one."""
    for need in (kept, *needs):
        pins = [clause.version for clause in need.versions if clause.operator in ("==", "~=")]
        if is_tensorflow(need.requirer):
            return parse_plain_version(need.requirer_version, parts=(2, 3))
        if is_tensorflow(need.name) and pins and not need.requirer:
            return parse_plain_version(pins[0].removesuffix(".*"), parts=(2, 3))
    return None


def _loosen(package: str, tensorflow: Version | None) -> str:
    """Return the requirement that fits TensorFlow, or else the bare name, for which the solver may choose."""
    allowed = (
        find_allowed_versions(package, tensorflow, None) if tensorflow and is_tied_add_on(package) else None
    )
    return f"{package}{allowed or ''}"


def _pin(kept: Need, failure: Failure) -> str:
    if not kept.requirer:
        return kept.requirement
    operator = "=" if failure.tool == "conda" else "=="
    return f"{kept.requirer}{operator}{kept.requirer_version}" if kept.requirer_version else kept.requirer


def _spell(requirements: Sequence[str], failure: Failure, setup: Setup) -> str:
    if failure.tool == "conda":
        program = "micromamba" if "critical libmamba" in failure.message else "conda"
        return spell_command(program, "install", *requirements)
    if failure.tool == "uv" and setup.known is None:
        return spell_command("uv", "pip", "install", *requirements)
    return spell_install(setup, *requirements)
