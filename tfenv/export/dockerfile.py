"""This module renders a lock as a Dockerfile."""

import json
from collections.abc import Iterable

from packaging.utils import canonicalize_name

from tfenv.export.container_steps import (
    BuildStep,
    build_steps,
    check_step,
    folder_in_image,
    local_package_steps,
    search_path,
)
from tfenv.export.escaping import checked_image, checked_word
from tfenv.export.layout import header_comment, join_lines
from tfenv.export.local_folders import is_outside_project, spell_folder
from tfenv.export.model import ExportInput
from tfenv.platforms import get_platform
from tfenv.request import LocalPackage


def render_dockerfile(export: ExportInput) -> str:
    """Return a Dockerfile with one `RUN`, and so one layer, for each step of the build."""
    target = export.platform_lock.target
    steps = build_steps(export)
    local_packages = export.platform_lock.local_packages

    run_command = "docker run --gpus all" if target.cuda else "docker run"
    lines = header_comment(target, *_describe_build(export), f"Run:   {run_command} NAME python train.py")
    for package in _outside_packages(export):
        # `--build-context` replaces this empty stage. With no stage, Docker would pull an image of that name.
        lines.append(f"FROM scratch AS {_context_name(package)}")
    lines += [f"FROM {checked_image(export.base_image)}", "USER root"]
    lines += _run_instructions(steps)

    # The user's own code changes most often, so its layers come last.
    if local_packages:
        lines += ["", *(_copy_instruction(package) for package in local_packages)]
    lines += _run_instructions([*local_package_steps(export), check_step(target)])

    lines += ["", f"ENV PATH={search_path(export)} PYTHONNOUSERSITE=1"]
    if target.cuda:
        lines.append("ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility")
    lines += ["ENTRYPOINT []", 'CMD ["python"]']
    return join_lines(lines)


def _describe_build(export: ExportInput) -> list[str]:
    """Return the lines that say how to build the image."""
    platform = get_platform(export.platform_lock.target.platform)
    command = f"docker build --platform {platform.docker_platform} -t NAME"
    if not export.platform_lock.local_packages:
        return [f"Build: {command} .  (Docker 23 on)"]
    for package in _outside_packages(export):
        command += f' --build-context "{_context_name(package)}={spell_folder(package.path)}"'
    return [f"Build: {command} -f THIS_FILE .", "       (in the project's folder, with Docker 23 or later)"]


def _run_instructions(steps: Iterable[BuildStep]) -> list[str]:
    lines = []
    for step in steps:
        lines += ["", f"# {step.comment}", "RUN <<'END_OF_STEP'", "set -eu", step.script, "END_OF_STEP"]
    return lines


def _copy_instruction(package: LocalPackage) -> str:
    if is_outside_project(package.path):
        return f"COPY --from={_context_name(package)} / {folder_in_image(package)}"
    source = spell_folder(package.path).replace("'", "\\'")  # Docker reads quotes even inside JSON
    return f"COPY {json.dumps([source, folder_in_image(package)], ensure_ascii=False)}"


def _outside_packages(export: ExportInput) -> list[LocalPackage]:
    """Return the local packages that Docker cannot copy from the project's folder."""
    return [package for package in export.platform_lock.local_packages if is_outside_project(package.path)]


def _context_name(package: LocalPackage) -> str:
    return f"local-{checked_word(canonicalize_name(package.name))}"
