"""This module does the job of `tfenv create`. `create_environment` shows tfenv's whole pipeline."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from tfenv import store
from tfenv.diagnose.verify import Report
from tfenv.editors.kernels import install_kernel
from tfenv.editors.requirements import editor_requirements
from tfenv.errors import TfenvError
from tfenv.host.detect import detect_host
from tfenv.plan.model import Plan
from tfenv.project.model import Project
from tfenv.request import DEFAULT_GROUP
from tfenv.store import Environment, EnvironmentRecord, exclusive_access, write_together
from tfenv.target import Target
from tfenv.workflows.add import add_editor_packages
from tfenv.workflows.steps.added_packages import AddedPackages
from tfenv.workflows.steps.announcements import announce_download, offer_cpu_form
from tfenv.workflows.steps.building import (
    check_can_install,
    install_lock,
    make_record,
    making_room,
    new_environment,
    wire_lock,
)
from tfenv.workflows.steps.choose_source import choose_source
from tfenv.workflows.steps.create_source import CreateSource
from tfenv.workflows.steps.destination import choose_default_prefix, choose_given_prefix, name_after_folder
from tfenv.workflows.steps.groups import choose_groups
from tfenv.workflows.steps.old_environment import (
    ask_about_losses,
    check_may_replace,
    follow_added_folders,
    is_already_right,
    keep_with_project,
    read_earlier_requests,
    rebuild_if_moved,
    select_packages_to_keep,
)
from tfenv.workflows.steps.origins import find_origins
from tfenv.workflows.steps.project_code import inherit_project_code, set_project_code
from tfenv.workflows.steps.requests import RequestOptions, build_request
from tfenv.workflows.steps.resolved_lock import ResolvedLock, check_nothing_to_add_offline
from tfenv.workflows.steps.warnings import warn_of_faults_in_environment
from tfenv.workflows.user_interface import UserInterface
from tfenv.workflows.verify import ProbeOptions, verify_interpreter


@dataclass(frozen=True, kw_only=True)
class CreateOptions:
    """These options say where and how to build an environment. Each is a flag of `tfenv create`."""

    name: str | None = None
    prefix: Path | None = None
    lock_file: Path | None = None
    groups: tuple[str, ...] = ()  # groups to install, beside those that the environment has already
    without_groups: tuple[str, ...] = ()
    jupyter: bool = False
    spyder: bool = False
    spyder_version: str | None = None
    dry_run: bool = False
    force: bool = False
    offline: bool = False
    verify: bool = True
    probe: ProbeOptions = field(default_factory=ProbeOptions)


@dataclass(frozen=True)
class CreateResult:
    """This is what `create` did."""

    plan: Plan
    prefix: Path
    target: Target  # the lock's target; PyTorch or JAX can make its CUDA differ from the plan's
    environment: Environment | None = None  # None after a dry run
    report: Report | None = None  # None if the environment was not verified
    installed: bool = False  # False if the environment was already what was asked for
    download_bytes: int = 0
    kernel: str | None = None  # the name that Jupyter shows, if a kernel was registered

    @property
    def interpreter(self) -> Path | None:
        """The environment's Python, or None after a dry run."""
        return self.environment.python if self.environment else None


def create_environment(
    asked: RequestOptions, project: Project | None, options: CreateOptions, ui: UserInterface
) -> CreateResult:
    """Plan, lock, install, wire and test an environment. One that is already right is only tested."""
    offline = options.offline
    given_prefix = choose_given_prefix(options.name, options.prefix)

    # 1. Plan: choose the TensorFlow, Python and CUDA that suit the request and this machine.
    host = detect_host(options.probe.launcher, on_message=ui.note)
    earlier = read_earlier_requests(asked, project, given_prefix)
    built = build_request(
        asked, project, ui, host=host, locked_requests=earlier, check_pins_online=True, offline=offline
    )
    for_editors = editor_requirements(
        jupyter=options.jupyter, spyder=options.spyder, spyder_version=options.spyder_version, progress=ui
    )
    origins = find_origins(asked, project, built)
    # The source is what the environment is built from: the request, a lock file or the project's lock.
    source = choose_source(
        built.request, project, options.lock_file, host, ui, offline=offline, origins=origins
    )
    source = replace(source, project_code=built.project_code)
    if source.project and not options.dry_run:
        store.attach_project_environments(source.project.directory, ui)  # its folder may have moved
    prefix = given_prefix or choose_default_prefix(source, ui)
    old = _find_old_environment(prefix, options, ui)
    source = _with_chosen_groups(replace(source, replaced=old), old, options)
    ui.show_plan(source.shown_plan)
    if old and _can_keep(old, source, options):
        return _keep_environment(old, source, for_editors, options, ui)
    if not options.probe.launcher:
        offer_cpu_form(source, ui)

    # 2. Lock: choose the exact file of every package.
    resolved = source.get_lock(_choose_added_packages(old, source, for_editors, ui), ui)
    download_bytes = announce_download(resolved, ui)
    check_can_install(resolved, prefix, ui)
    if options.dry_run:
        return CreateResult(source.shown_plan, prefix, resolved.target, download_bytes=download_bytes)

    with exclusive_access(Environment(prefix), ui):
        old = store.environment_at(prefix)  # another run may have built it while this one waited
        if old and _can_keep(old, source, options):
            return _keep_environment(old, source, for_editors, options, ui)
        ask_again = None
        if old:
            ask_again = ask_about_losses(old, source, resolved, ui, discard_edits=options.force).ask_again
        record = _make_new_record(prefix, old, resolved, source, options)
        fallback_name = old.name if old and old.is_ready else None  # it comes back if the new one fails

        with making_room(
            old, resolved, source.new_lock_files, ui, offline=offline, before_replacing=ask_again
        ):
            with new_environment(prefix, record, resolved, ui, discard_edits=options.force) as environment:
                # 3. Install: download the packages into the cache, and link them into the folder.
                install_lock(resolved, prefix, ui, offline=offline)
                # 4. Wire: make `import tensorflow` load this environment's own CUDA, with no activation.
                wire_lock(resolved, prefix)

            # 5. Probe: train a model in the environment, and judge the result.
            report = None
            if options.verify:
                report = verify_interpreter(environment.python, host, options.probe, ui)
            if report and report.verdict == "failed" and fallback_name:
                raise _replacement_error(fallback_name, report)

    return CreateResult(
        source.shown_plan,
        prefix,
        resolved.target,
        environment=environment,
        report=report,
        installed=True,
        download_bytes=download_bytes,
        kernel=install_kernel(environment) if options.jupyter else None,
    )


def _find_old_environment(prefix: Path, options: CreateOptions, ui: UserInterface) -> Environment | None:
    """Return the environment that is in the folder now. A dry run does not wait for another run of tfenv."""
    if options.dry_run:
        return store.recover_and_find(prefix)
    return store.recover_and_find(prefix, wait_with=ui)


def _with_chosen_groups(
    source: CreateSource, old: Environment | None, options: CreateOptions
) -> CreateSource:
    """Return the source with the groups to install. An environment remembers its groups."""
    earlier = old.record.groups if old else (DEFAULT_GROUP,)
    groups = choose_groups(source.request, earlier, more=options.groups, without=options.without_groups)
    return replace(source, groups=groups)


def _can_keep(old: Environment, source: CreateSource, options: CreateOptions) -> bool:
    """Tell whether the old environment stays. Raise an error if it may neither stay nor be replaced."""
    if options.force:
        return False
    if is_already_right(old, source):
        return True
    check_may_replace(old, source)
    return False


def _keep_environment(
    old: Environment,
    source: CreateSource,
    for_editors: tuple[str, ...],
    options: CreateOptions,
    ui: UserInterface,
) -> CreateResult:
    """Keep the existing environment and test it. Only editors, added folders or a move can change it."""
    if options.dry_run:
        warn_of_faults_in_environment(old, ui)
        return CreateResult(source.shown_plan, old.prefix, old.target)

    write_together(source.new_lock_files)
    old = keep_with_project(old, source, ui)
    if source.project_code:
        old = set_project_code(old, source.project_code, ui)
    environment = follow_added_folders(old, source, ui)
    environment = rebuild_if_moved(environment, source, ui)
    if for_editors and options.offline:
        check_nothing_to_add_offline(ResolvedLock.from_environment(environment), for_editors)
    elif for_editors:
        environment = add_editor_packages(environment, for_editors, ui, source.host)
    installed = environment.record != old.record
    if not installed:
        ui.note(
            f"{old.name} already exists, so there is nothing to install. To build it again, add `--force`."
        )

    report = None
    if options.verify:
        report = verify_interpreter(environment.python, source.host, options.probe, ui)
    else:
        warn_of_faults_in_environment(environment, ui)  # a report would have included this warning
    return CreateResult(
        source.shown_plan,
        environment.prefix,
        environment.target,
        environment=environment,
        report=report,
        installed=installed,
        kernel=install_kernel(environment) if options.jupyter else None,
    )


def _choose_added_packages(
    old: Environment | None, source: CreateSource, for_editors: tuple[str, ...], ui: UserInterface
) -> AddedPackages:
    """Return the packages to add to this environment only. They do not go into the project's lock."""
    added_now = AddedPackages(for_editors)
    if old is None or source.offline:
        return added_now  # to carry packages over, tfenv must solve again, and that needs the network
    return select_packages_to_keep(old, source).read_folders_again(ui).merge(added_now)


def _make_new_record(
    prefix: Path,
    old: Environment | None,
    resolved: ResolvedLock,
    source: CreateSource,
    options: CreateOptions,
) -> EnvironmentRecord:
    if old:
        default_name, made_folder = old.name, old.record.made_folder
    else:
        default_name, made_folder = name_after_folder(prefix), not prefix.exists()
    name = options.name or default_name
    project_dir = source.project.directory if source.project else None
    project_code = source.project_code or inherit_project_code(old, resolved)
    return make_record(
        resolved, prefix, name=name, project=project_dir, made_folder=made_folder, project_code=project_code
    )


def _replacement_error(name: str, report: Report) -> TfenvError:
    return TfenvError(
        f"The new environment failed, so {name} is back as it was",
        context=report.findings[0].summary if report.findings else "",
        hint="Fix the problem above. To keep the new environment anyway, add `--no-verify`.",
    )
