"""This module renders a lock as a definition file for Apptainer, which was once called Singularity."""

from tfenv.export.container_steps import IMPORT_CHECK, PREFIX, PYTHON, build_steps
from tfenv.export.escaping import checked_image
from tfenv.export.layout import describe_target, header_comment, join_lines
from tfenv.export.model import ExportInput


def render_apptainer_definition(export: ExportInput) -> str:
    """Return a definition that runs every step of the build in its `%post` section."""
    target = export.platform_lock.target
    steps = build_steps(export.platform_lock)

    run_command = "apptainer run --nv" if target.cuda else "apptainer run"
    lines = header_comment(
        target,
        "Build: apptainer build NAME.sif THIS_FILE",
        f"Run:   {run_command} NAME.sif train.py",
    )
    lines.append(f"Bootstrap: {_bootstrap_agent(export.base_image)}")
    lines.append(f"From: {checked_image(export.base_image)}")
    lines += ["", "%post", "set -eu"]
    for step in steps:
        lines += ["", f"# {step.comment}", step.script]
    lines += ["", "%environment", f"export PATH={PREFIX}/bin:$PATH"]
    # Apptainer mounts the user's home, whose own packages would win over the lock's.
    lines += ["export PYTHONNOUSERSITE=1", "unset PYTHONHOME"]
    lines += ["", "%runscript", f'exec {PYTHON} "$@"']
    lines += ["", "%test", IMPORT_CHECK]
    lines += ["", "%help", f"{describe_target(target)}. Its Python is {PYTHON}."]
    return join_lines(lines)


def _bootstrap_agent(base_image: str) -> str:
    """Return Apptainer's word for where the base image comes from: a local file, or a registry."""
    is_local_file = base_image.startswith((".", "/")) or base_image.endswith(".sif")
    return "localimage" if is_local_file else "docker"
