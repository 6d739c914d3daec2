"""Real uv obeys an environment's version limits, with the variables of `tfenv run` and `tfenv shell`."""

import os
import subprocess
import venv

import pytest
from uv import find_uv_bin

from tests.tiny_packages import locked, wheel_bytes
from tfenv.install.constraints import write_constraints
from tfenv.store.activation import make_activated_variables


def activate(prefix, limit, variables):
    venv.create(prefix)
    write_constraints(locked(pins=(limit,)), prefix)
    return make_activated_variables(prefix, variables)


@pytest.mark.parametrize("folder", ["env", "it's a földer"])
def test_uv_obeys_the_environment_and_the_user_but_not_an_outer_environment(tmp_path, folder):
    for name in ("numpy", "mine", "outer"):
        for version in ("1.0", "2.0"):
            (tmp_path / f"{name}-{version}-py3-none-any.whl").write_bytes(wheel_bytes(name, version=version))
    (tmp_path / "mine.txt").write_text("mine<2")
    variables = {**os.environ, "UV_CONSTRAINT": "mine.txt"}
    variables = activate(tmp_path / f"outer {folder}", "outer<2", variables)
    variables = activate(tmp_path / folder, "numpy<2", variables)

    command = [find_uv_bin(), "pip", "install", "--no-cache", "--no-index", "--find-links", ".", "--upgrade"]
    done = subprocess.run(
        [*command, "numpy", "mine", "outer"],
        env=variables,
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    installed = [line.removeprefix(" + ") for line in done.stderr.splitlines() if line.startswith(" + ")]
    assert installed == ["mine==1.0", "numpy==1.0", "outer==2.0"], done.stderr


def test_an_environment_with_no_limits_file_names_none(tmp_path):
    assert "UV_CONSTRAINT" not in make_activated_variables(tmp_path, {})
