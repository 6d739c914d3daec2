"""This module builds the `Request` for a job, from the user's options and the project's file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tfenv.host.model import Host
from tfenv.progress import Progress
from tfenv.project.model import Project
from tfenv.request import Backend, Device, Group, LocalPackage, Request
from tfenv.util.requirement_lines import merge_conda_specs, merge_requirements
from tfenv.util.spellings import standard_platform, standard_python, standard_tensorflow

if TYPE_CHECKING:  # every command loads this module, and only `--from` needs these
    from tfenv.plan.model import Origins
    from tfenv.store import ProjectCode


@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    """These are the parts of a request that the user gave for this one job.

    The fields are those of `Request`. One that is left empty takes its value from the project.
    """

    tensorflow: str | None = None
    python: str | None = None
    device: Device | Literal["auto"] | None = None
    backend: Backend | None = None
    platforms: Sequence[str] = ()
    gpus: Sequence[str] = ()
    driver: str | None = None
    glibc: str | None = None
    macos: str | None = None
    packages: Sequence[str] = ()  # these are added to the project's packages
    conda_packages: Sequence[str] = ()  # these are added to the project's conda packages
    groups: Sequence[Group] = ()
    local_packages: Sequence[LocalPackage] = ()
    as_of: date | None = None
    prefer_date: date | None = None
    allow_unsupported: bool = False
    from_path: Path | None = None  # the file or folder of an old project, as `--from` names it

    def apply_to(self, base: Request) -> Request:
        """Return the base request, with each option that was given in place of its own value."""
        request = replace(
            base,
            tensorflow=base.tensorflow if self.tensorflow is None else standard_tensorflow(self.tensorflow),
            python=base.python if self.python is None else standard_python(self.python),
            device=self.device or base.device,
            backend=self.backend or base.backend,
            platforms=tuple(dict.fromkeys(map(standard_platform, self.platforms))) or base.platforms,
            gpus=tuple(self.gpus) or base.gpus,
            driver=base.driver if self.driver is None else self.driver,
            glibc=base.glibc if self.glibc is None else self.glibc,
            macos=base.macos if self.macos is None else self.macos,
            conda_packages=merge_conda_specs(base.conda_packages, self.conda_packages),
            groups=tuple(self.groups) or base.groups,
            local_packages=tuple(self.local_packages) or base.local_packages,
            as_of=self.as_of or base.as_of,
            prefer_date=self.prefer_date or base.prefer_date,
            allow_unsupported=self.allow_unsupported or base.allow_unsupported,
        )
        if self.packages:
            request = replace(request, packages=merge_requirements(base.packages, self.packages))
        return request


@dataclass(frozen=True)
class BuiltRequest:
    """This is a job's whole request, and what else `--from` has learnt of the project that it read."""

    request: Request
    origins: "Origins | None" = None  # the evidence for what tfenv chose
    project_code: "ProjectCode | None" = None


def build_request(
    options: RequestOptions,
    project: Project | None,
    progress: Progress,
    *,
    locked_requests: Sequence[Request] = (),
    host: Host | None = None,
    check_pins_online: bool = False,
    offline: bool = False,
) -> BuiltRequest:
    """Return the whole request. The user's options win over the project's file, and over `--from`.

    A well-known wrong name such as `cv2` is corrected, unless the project or a locked request lists it.

    The last three arguments matter only with `--from`. The old project's TensorFlow is chosen to suit the
    `host`. With `check_pins_online`, its pins that the index cannot supply are relaxed.
    `offline` forbids every use of the network, that one included.
    """
    base = project.request if project else Request()
    if options.packages or options.conda_packages:
        from tfenv.workflows.steps.package_names import correct_names  # most commands add no package

        existing = [base, *locked_requests]
        named = correct_names(options.packages, options.conda_packages, progress, existing=existing)
        options = replace(options, packages=named.packages, conda_packages=named.conda_packages)
    request = options.apply_to(base)
    if options.from_path is None:
        return BuiltRequest(request)
    from tfenv.workflows.steps.old_projects import import_request  # the importer is slow to import

    request, origins, project_code = import_request(
        options.from_path, request, host, progress, check_pins_online=check_pins_online, offline=offline
    )
    return BuiltRequest(request, origins, project_code)
