"""This module renders a lock as a Dockerfile."""

from tfenv.export.container_steps import IMPORT_CHECK, PREFIX, BuildStep, build_steps
from tfenv.export.escaping import checked_image
from tfenv.export.layout import header_comment, join_lines
from tfenv.export.model import ExportInput
from tfenv.platforms import get_platform


def render_dockerfile(export: ExportInput) -> str:
    """Return a Dockerfile with one `RUN`, and so one layer, for each step of the build."""
    target = export.platform_lock.target
    steps = build_steps(export.platform_lock)
    steps.append(BuildStep("Fail the build if TensorFlow does not load.", [IMPORT_CHECK]))

    docker_platform = get_platform(target.platform).docker_platform
    run_command = "docker run --gpus all" if target.cuda else "docker run"
    lines = header_comment(
        target,
        f"Build: docker build --platform {docker_platform} -t NAME .  (Docker 23 on)",
        f"Run:   {run_command} NAME python train.py",
    )
    lines += [f"FROM {checked_image(export.base_image)}", "USER root"]
    for step in steps:
        lines += ["", f"# {step.comment}", "RUN <<'END_OF_STEP'", "set -eu", step.script, "END_OF_STEP"]
    lines += ["", f"ENV PATH={PREFIX}/bin:$PATH PYTHONNOUSERSITE=1"]
    if target.cuda:
        lines.append("ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility")
    lines += ["ENTRYPOINT []", 'CMD ["python"]']
    return join_lines(lines)
