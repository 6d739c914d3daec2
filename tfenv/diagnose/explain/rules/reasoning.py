"""This module tries the rules on a failure, from the most certain to the least."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import product

from tfenv.diagnose.dependencies import PACKAGE_IDS
from tfenv.diagnose.explain.rules import add_ons, modules, other_packages, users_code
from tfenv.diagnose.explain.rules.cause import Cause
from tfenv.diagnose.explain.rules.installed_packages import blame_installed_package
from tfenv.diagnose.explain.rules.missing_names import explain_missing_name
from tfenv.diagnose.explain.rules.python_versions import explain_other_python
from tfenv.diagnose.explain.rules.solvers import explain_solver_failure
from tfenv.diagnose.explain.rules.unavailable import explain_failed_build
from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.explain.structure.model import Failure

_Rule = Callable[[Failure, Setup], Cause | None]

# Each of these is tried on the last error, and then on those that led to it.
_RULES_FOR_CHAIN: tuple[_Rule, ...] = (
    modules.explain_shadowed_module,
    add_ons.explain_add_on_refusal,
    explain_missing_name,
    explain_other_python,
    modules.explain_missing_library,
    modules.explain_missing_module,
    modules.explain_requested_package,
    other_packages.explain_other_release,
    users_code.explain_unknown_object,
)
_RULES_FOR_LAST_ERROR: tuple[_Rule, ...] = (
    explain_failed_build,
    add_ons.explain_error_in_add_on,
    other_packages.explain_error_in_package,
    users_code.explain_own_error,
)
_KEYS_THAT_A_BUILD_REPLACES = ("not-environment", "dependency-outside-range")
_TOOLS_THAT_SHOW_PYTHON = ("python", "r", "other", "fragment")


def find_cause(failure: Failure, setup: Setup, signature_ids: Sequence[str]) -> Cause | None:
    """Return the cause of a failure, or None if the evidence is too thin.

    `signature_ids` are the errors that the catalogue's signatures have found, the likeliest first.
    """
    cause = users_code.explain_usage_error(failure, setup) or explain_solver_failure(failure, setup)
    if cause:
        return cause
    cause = _apply_rules(failure, setup)
    suspects = list_suspects(failure, setup, cause, signature_ids)
    # The user's own mistake also passes through packages, so they are suspects only if nothing shows one.
    is_about_packages = bool(signature_ids) and set(signature_ids) <= set(PACKAGE_IDS)
    is_unknown = not signature_ids and (cause is None or cause.key == "keras-3/likely")
    if is_about_packages or is_unknown:
        suspects += list_packages_in_traceback(failure, setup)
    cause_ids = [*signature_ids, cause.key.partition("/")[0]] if cause else signature_ids
    return blame_installed_package(setup, suspects, cause_ids) or cause


def list_suspects(failure: Failure, setup: Setup, cause: Cause | None, error_ids: Sequence[str]) -> list[str]:
    """Return the packages that a failure points at, the likeliest first.

    They are those that its findings blame, and then those that were being imported.
    """
    suspects = [finding_id.partition("-")[0] for finding_id in error_ids if finding_id in PACKAGE_IDS]
    if cause and cause.package:
        suspects.append(cause.package)
    if any(error.is_inside_import for error in failure.chain):
        suspects += list_packages_in_traceback(failure, setup)
    return suspects


def list_packages_in_traceback(failure: Failure, setup: Setup) -> list[str]:
    """Return the owner of each frame, the innermost first."""
    frames = [frame for error in failure.chain for frame in reversed(error.frames)]
    return list(dict.fromkeys(setup.owner_of(frame.module) for frame in frames if frame.module))


def _apply_rules(failure: Failure, setup: Setup) -> Cause | None:
    errors = failure.chain if failure.tool in _TOOLS_THAT_SHOW_PYTHON else ()
    for error, rule in product(errors, _RULES_FOR_CHAIN):
        cause = rule(error, setup)
        if cause:
            return _adapt_to_build(
                replace(cause, seen=cause.seen or _quote(error, rule, setup)), failure, setup
            )
    for rule in _RULES_FOR_LAST_ERROR:
        cause = rule(failure, setup)
        if cause:
            return cause
    return None


def _adapt_to_build(cause: Cause, failure: Failure, setup: Setup) -> Cause:
    """Correct a cause if the code that failed is a package's own `setup.py`, and not the user's."""
    build = explain_failed_build(failure, setup)
    if build and cause.key.startswith(_KEYS_THAT_A_BUILD_REPLACES):
        return build
    if build and cause.key == "import-missing":
        advice = f"{cause.values['advice']} Then install again, with pip's option `--no-build-isolation`."
        return replace(cause, values={**cause.values, "advice": advice})
    return cause


def _quote(error: Failure, rule: _Rule, setup: Setup) -> str:
    return error.quote(lambda part: rule(part, setup))
