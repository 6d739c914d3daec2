"""This module renders a lock as a definition file for Apptainer, which was once called Singularity."""

from tfenv.export.container_steps import (
    PYTHON,
    build_steps,
    check_step,
    folder_in_image,
    local_package_steps,
    search_path,
)
from tfenv.export.escaping import checked_image
from tfenv.export.layout import describe_target, header_comment, join_lines
from tfenv.export.local_folders import spell_folder
from tfenv.export.model import ExportInput


def render_apptainer_definition(export: ExportInput) -> str:
    """Return a definition that runs every step of the build in its `%post` section."""
    target = export.platform_lock.target
    steps = build_steps(export) + local_package_steps(export)
    local_packages = export.platform_lock.local_packages

    run_command = "apptainer run --nv" if target.cuda else "apptainer run"
    where = "  (in the project's folder)" if local_packages else ""
    lines = header_comment(
        target,
        f"Build: apptainer build NAME.sif THIS_FILE{where}",
        f"Run:   {run_command} NAME.sif train.py",
    )
    lines.append(f"Bootstrap: {_bootstrap_agent(export.base_image)}")
    lines.append(f"From: {checked_image(export.base_image)}")
    if local_packages:
        lines += ["", "%files"]
    for package in local_packages:
        lines.append(f'"{spell_folder(package.path)}" {folder_in_image(package)}')
    lines += ["", "%post", "set -eu"]
    for step in steps:
        lines += ["", f"# {step.comment}", step.script]
    lines += ["", "%environment", f"export PATH={search_path(export)}"]
    # Apptainer mounts the user's home, whose own packages would win over the lock's.
    lines += ["export PYTHONNOUSERSITE=1", "unset PYTHONHOME"]
    lines += ["", "%runscript", f'exec {PYTHON} "$@"']
    lines += ["", "%test", check_step(target).script]
    lines += ["", "%help", f"{describe_target(target)}. Its Python is {PYTHON}."]
    return join_lines(lines)


def _bootstrap_agent(base_image: str) -> str:
    """Return Apptainer's word for where the base image comes from: a local file, or a registry."""
    is_local_file = base_image.startswith((".", "/")) or base_image.endswith(".sif")
    return "localimage" if is_local_file else "docker"
