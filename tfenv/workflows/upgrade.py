"""This module does the job of `tfenv upgrade`: it moves packages or TensorFlow to newer versions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from tfenv.diagnose.verify import Report
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.detect import detect_host
from tfenv.matrix import load_matrix
from tfenv.matrix.versions import parse_plain_version
from tfenv.plan.locked_target import review_target
from tfenv.progress import Progress
from tfenv.project.editing import ProjectEdit
from tfenv.project.model import Project
from tfenv.store import Environment, get_name_or_prefix
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import parse_requirement_name
from tfenv.util.spellings import standard_tensorflow
from tfenv.workflows.steps.changes.applying import ChangeResult, apply_change, preview_change
from tfenv.workflows.steps.changes.new_release import choose_release
from tfenv.workflows.steps.changes.opening import open_scope
from tfenv.workflows.steps.changes.pin_edits import with_moved_pins, with_typed_versions, without_limits
from tfenv.workflows.steps.changes.scope import Change, Scope
from tfenv.workflows.steps.destination import make_default_name
from tfenv.workflows.steps.listed_packages import (
    list_added_names,
    list_requested,
    names_tensorflow,
    read_tensorflow_version,
)
from tfenv.workflows.steps.team_locks import Upgrade
from tfenv.workflows.steps.version_limits import explain_what_holds, has_upper_limit, spell_past_limit
from tfenv.workflows.user_interface import UserInterface
from tfenv.workflows.verify import ProbeOptions, verify_interpreter

_MOST_LIMITS_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class UpgradeOptions:
    """These options say what to upgrade. Each is an argument or a flag of `tfenv upgrade`."""

    packages: Sequence[str] = ()  # names, or requirements that take the place of the listed ones
    tensorflow: str | None = None
    python: str | None = None
    environment_name: str | None = None
    dry_run: bool = False
    verify: bool = True
    allow_unsupported: bool = False


@dataclass(frozen=True)
class UpgradeResult:
    """This is what `upgrade` did, or would do."""

    change: ChangeResult
    report: Report | None = None  # None unless a new TensorFlow or Python was tested


def upgrade_packages(project: Project | None, options: UpgradeOptions, ui: UserInterface) -> UpgradeResult:
    """Upgrade a project's file, its locks and its environment together, or else one environment."""
    options = _take_tensorflow_from_packages(options)
    names = [parse_requirement_name(line) for line in options.packages]
    with open_scope(project, options.environment_name, ui) as scope:
        _refuse_bare_versions(options.packages, scope)
        _check_scope_owns(names, options, scope)
        upgrade = _choose_what_moves(names, options)
        with _hinting_at_limits(options, scope):
            # The named packages are about to move, so their old limits must not rule out a release.
            request = without_limits(scope.request, names)
            tensorflow, python = choose_release(scope, request, options.tensorflow, options.python, ui)
            edit = with_typed_versions(
                ProjectEdit(tensorflow=tensorflow, python=python), options.packages, scope
            )
            edit = replace(edit, remove_prefer_date=_leaves_prefer_date(upgrade, options, scope))
            edit = with_moved_pins(edit, names, upgrade, scope, ui)
            change = scope.propose(edit, ui, upgrade=upgrade)

        if options.dry_run:
            result = UpgradeResult(preview_change(change, ui))
        else:
            result = _apply_and_test(change, options, ui)
        if edit.remove_prefer_date:
            ui.note(
                f"With this upgrade, {scope.label} no longer prefers the packages of "
                f"{scope.request.prefer_date}."
            )
        _explain_limits(names, upgrade, scope, change, result.change.environment, ui)
    return result


def _take_tensorflow_from_packages(options: UpgradeOptions) -> UpgradeOptions:
    """Read `upgrade tensorflow==2.16` as `upgrade --tf 2.16`."""
    lines = [line for line in options.packages if names_tensorflow(line)]
    versions = [version for version in map(read_tensorflow_version, lines) if version]
    if options.tensorflow is not None:
        versions.append(options.tensorflow)
    if not versions:
        return options
    if len(set(versions)) > 1:
        raise BadRequest("You named more than one version of TensorFlow", hint="Name only one, with `--tf`.")
    packages = [line for line in options.packages if line not in lines]
    return replace(options, packages=packages, tensorflow=versions[0])


def _refuse_bare_versions(words: Sequence[str], scope: Scope) -> None:
    """Refuse `upgrade 2.16` and `upgrade tf2.16`, and name the command that the user probably meant."""
    for word in words:
        version = standard_tensorflow(word)
        if parse_plain_version(version, parts=(2, 3)):
            raise BadRequest(
                f"{word} is a version, not a package",
                hint=f"To move to that TensorFlow, run {scope.spell_command('upgrade', '--tf', version)}.",
            )


def _check_scope_owns(names: Sequence[str], options: UpgradeOptions, scope: Scope) -> None:
    """Refuse to move a project's environment away from the project's lock, or the other way round."""
    environment = scope.environment
    added_names = list_added_names(environment) if environment else set()
    listed_names = {package.name for package in list_requested(scope.request)}
    only_added = [name for name in names if name in added_names and name not in listed_names]
    if environment and scope.project_dir and only_added:
        name = only_added[0]
        command = quote_command(["tfenv", "upgrade", "-n", get_name_or_prefix(environment), name])
        raise BadRequest(
            f"{name} is not in {scope.label}. It was added to the environment {environment.name} alone",
            hint=f"Run `{command}`.",
        )
    changes_release = options.tensorflow is not None or options.python is not None
    if scope.owner_dir and (changes_release or not names or not added_names.issuperset(names)):
        raise BadRequest(
            f"The versions in {scope.label} come from its project",
            hint=f"Run the same command in {scope.owner_dir}, with no `--name`.",
        )


def _choose_what_moves(names: Sequence[str], options: UpgradeOptions) -> Upgrade:
    if options.tensorflow is not None:
        return [*names, "tensorflow"]
    if options.python is not None:
        return names
    return names or True


def _leaves_prefer_date(upgrade: Upgrade, options: UpgradeOptions, scope: Scope) -> bool:
    """Tell whether the upgrade takes the whole environment out of the time that it prefers.

    An upgrade of everything would otherwise move nothing, and a new TensorFlow would get old add-ons.
    """
    moves_everything = upgrade is True or options.tensorflow is not None
    return moves_everything and scope.request.effective_prefer_date is not None


@contextmanager
def _hinting_at_limits(options: UpgradeOptions, scope: Scope) -> Iterator[None]:
    """If a listed limit rules out the new TensorFlow, say how to change both in one command."""
    try:
        yield
    except BadRequest as error:
        limited = filter(has_upper_limit, list_requested(scope.request))
        blamed = [f"{package.name}==VERSION" for package in limited if package.line in str(error)]
        if options.tensorflow and blamed:
            command = scope.spell_command("upgrade", "--tf", options.tensorflow, *options.packages, *blamed)
            error.hint += f" You can change both in one command: {command}."
        raise


def _apply_and_test(change: Change, options: UpgradeOptions, ui: UserInterface) -> UpgradeResult:
    """Make the change. A new TensorFlow or Python must train a model first, or everything is put back."""
    if change.environment is None or change.resolved is None:
        return UpgradeResult(apply_change(change, ui))
    old, new = change.environment.target, change.resolved.target
    if (old.tensorflow, old.python) == (new.tensorflow, new.python):
        names = [parse_requirement_name(line) for line in options.packages]
        return UpgradeResult(apply_change(change, ui, must_import=names if options.verify else None))

    host = detect_host(on_message=ui.note)
    for warning in review_target(new, host, load_matrix(), allow_unsupported=options.allow_unsupported):
        ui.warn(warning)
    report = None

    def train(environment: Environment) -> None:
        nonlocal report
        report = verify_interpreter(environment.python, host, ProbeOptions(), ui)
        if report.verdict == "failed":
            raise TfenvError(
                f"TensorFlow {new.tensorflow} failed its test, so nothing was changed",
                context=report.findings[0].summary if report.findings else "",
                hint="Fix the cause above. Or add `--no-verify` to upgrade without the test.",
            )

    result = apply_change(change, ui, check=train if options.verify else None)
    name, old_default_name = change.environment.name, make_default_name(old)
    if name.startswith(old_default_name) and old_default_name != make_default_name(new):
        ui.note(f"{name} keeps its name, although it now has TensorFlow {new.tensorflow}.")
    return UpgradeResult(result, report)


def _explain_limits(
    names: Sequence[str],
    upgrade: Upgrade,
    scope: Scope,
    change: Change,
    environment: Environment | None,
    progress: Progress,
) -> None:
    """Say what kept each named package from a newer version. With no names, list the limits."""
    for name in names:
        explanation = explain_what_holds(
            name,
            change.request,
            change.old_locks,
            change.new_locks,
            label=scope.label,
            environment=environment,
            upgrade_command=scope.command_words("upgrade"),
            pins_were_tried=True,
        )
        if explanation:
            progress.note(explanation)

    limited = list(filter(has_upper_limit, list_requested(change.request)))
    if upgrade is True and limited:
        lines = ", ".join(f"`{package.line}`" for package in limited[:_MOST_LIMITS_NAMED])
        more = " and others" if len(limited) > _MOST_LIMITS_NAMED else ""
        command = scope.spell_command("upgrade", spell_past_limit(limited[0], change.new_locks))
        progress.note(f"These limits in {scope.label} stay: {lines}{more}. To move the first, run {command}.")
