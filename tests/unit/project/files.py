"""Helpers that write small projects."""

from textwrap import dedent

import pytest

from tfenv.errors import BadRequest
from tfenv.project.file import read_project

BUILD_SYSTEM = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(dedent(text).encode())
    return path


def write_package(folder, name, more=""):
    write(folder / "pyproject.toml", f'[project]\nname = "{name}"\nversion = "1.0"\n{dedent(more)}')
    return folder


def pyproject(folder, more="", settings=""):
    """Write and read a project named My_Lab. `more` continues its table [project]."""
    write_package(folder, "My_Lab", f"{dedent(more)}\n[tool.tfenv]\n{settings}\n")
    return read_project(folder / "pyproject.toml")


def local_folders(project):
    return {package.path: package.name for package in project.request.local_packages}


def refusal_of(function, *arguments, **keywords):
    with pytest.raises(BadRequest) as refusal:
        function(*arguments, **keywords)
    return f"{refusal.value}\n{refusal.value.context}\n{refusal.value.hint}"
