"""This module does the job of `tfenv doctor`: it checks a machine, without running TensorFlow."""

from collections.abc import Sequence

from tfenv import store
from tfenv.diagnose.doctor.survey import Survey, run_doctor
from tfenv.host.detect import detect_host
from tfenv.matrix import load_matrix
from tfenv.progress import Progress
from tfenv.project.model import Project


def check_machine(project: Project | None, progress: Progress, *, launcher: Sequence[str] = ()) -> Survey:
    """Check this machine, or the node that a cluster's launcher gives, and the project's editor settings."""
    matrix = load_matrix()
    host = detect_host(launcher, on_message=progress.note)
    environment = store.find_project_environment(project.directory) if project else None
    return run_doctor(
        host,
        matrix,
        is_local=not launcher,
        project_dir=project.directory if project else None,
        project_python=environment.python if environment else None,
    )
