"""This module turns a project into a request, offline. `import_project` shows every step."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.adjust_pins import adjust_pins, can_be_installed
from tfenv.importer.choose_packages import check_indexes, choose_packages
from tfenv.importer.choose_release import choose_release, pin_request
from tfenv.importer.choose_versions import choose_versions
from tfenv.importer.evidence.code_fit import measure_fit
from tfenv.importer.evidence.gather import gather_evidence
from tfenv.importer.evidence.name_limits import apply_name_limits
from tfenv.importer.evidence.weigh import weigh_evidence
from tfenv.importer.model import ImportedProject, Planner
from tfenv.importer.notices import list_notices, report_overruled_lists
from tfenv.importer.private_names import find_indexes_of_other_files
from tfenv.importer.project_date import choose_project_date
from tfenv.importer.project_python import add_stated_python, explain_python
from tfenv.importer.refusals import check_uses_tensorflow, reword_refusal
from tfenv.importer.stated_versions import find_stated_versions
from tfenv.importer.version_changes import explain_series, explain_version_changes
from tfenv.matrix.model import Matrix
from tfenv.plan.model import Origins
from tfenv.platforms import parse_lock_platform
from tfenv.request import Request
from tfenv.util.spellings import standard_request

_BEST_FIT = "it is the best fit for the project that tfenv read"


def import_project(
    path: Path, flags: Request, matrix: Matrix, planner: Planner, *, platform: str
) -> ImportedProject:
    """Read a project's file or folder, and return the request under which its code is most likely to run.

    Whatever the command line's `flags` set wins over the project. `platform`, in any spelling, decides which
    of its lines count where they have markers.
    """
    flags = standard_request(flags)
    with suppress(BadRequest):  # the planner refuses an unknown platform, with better advice
        platform = parse_lock_platform(platform)

    # 1. Read the evidence, and weigh what it says of TensorFlow.
    evidence = gather_evidence(path, platform)
    source = evidence.main_file.path if evidence.main_file else path
    stated = add_stated_python(find_stated_versions(evidence.main_lines, platform, matrix), evidence)
    fit = measure_fit(evidence.code.names, matrix)
    check_uses_tensorflow(evidence, stated, fit, flags, source)
    weighing = weigh_evidence(evidence, stated, fit, platform, matrix)

    # 2. List the packages.
    packages, imports = choose_packages(evidence, flags, matrix)
    unused_indexes = (*check_indexes(packages, source), *find_indexes_of_other_files(evidence, packages))
    wheels = [package for package in packages if not package.conda_name]
    from_conda = [package for package in packages if package.conda_name]

    # 3. Choose the TensorFlow and the Python that change those packages least, and then their date.
    request = replace(flags, device="cpu") if flags.device == "auto" and stated.is_cpu_only else flags
    limited = apply_name_limits(wheels, fit.limits)
    choose = partial(choose_versions, stated=stated, packages=limited, matrix=matrix, planner=planner)
    try:
        request, choice = choose_release(request, weighing, choose, matrix)
    except BadRequest as refusal:
        raise reword_refusal(refusal, fit, matrix, given_path=path, source=source) from None
    target = choice.plans[0].target
    project_date, date_origin = choose_project_date(evidence.last_change, target.tensorflow, matrix)
    if flags.prefer_date is None and flags.as_of is None:
        request = replace(request, prefer_date=project_date)
    # A limit that cannot be met is left off. Relaxing it afterwards would cost the project its own pins.
    limits = [limit for limit in fit.limits if can_be_installed(limit.package, limit.versions, choice)]
    adjusted_wheels = adjust_pins(apply_name_limits(wheels, limits), choice, matrix, planner)

    return ImportedProject(
        path=source,
        base_request=pin_request(request, choice.plans, matrix),
        version_changes=explain_version_changes(evidence.main_lines, stated, target, flags),
        dependencies=adjusted_wheels,
        unused_indexes=unused_indexes,
        conda_dependencies=tuple(apply_name_limits(from_conda, limits)),
        origins=Origins(
            series="" if flags.tensorflow else explain_series(weighing, target.tensorflow, matrix),
            tensorflow=_BEST_FIT,
            device=f"{source.name} asks for a TensorFlow for the CPU",
            python=explain_python(evidence, stated, target.python),
            prefer_date=date_origin,
        ),
        notices=(
            *report_overruled_lists(weighing),
            *list_notices(evidence, fit, imports.missing, adjusted_wheels, choice, matrix),
        ),
        root=evidence.root,
        missing_imports=tuple(missing.use for missing in imports.missing),
        code=evidence.code,
        imports=imports.packages,
    )
