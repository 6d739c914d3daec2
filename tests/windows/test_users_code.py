"""On Windows too, a project's own code runs after `create --from`."""

import json

import pytest

from tests.e2e.test_users_code import PROJECT

pytestmark = pytest.mark.extended

NAME = "test-from"


def test_a_project_with_no_list_of_packages_runs(windows, tmp_path):
    for name, text in PROJECT.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    # docopt comes only as source code, so this also builds a package with the planned Python.
    create = ["create", "--from", ".", "--with", "docopt", "--device", "cpu", "--name", NAME]
    try:
        done = windows.tfenv(*create, "--force", "--no-verify", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        done = windows.tfenv("verify", NAME, "--json", "--", "python", "scripts/train.py", cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "loss 1.0" in done.stderr
        statuses = {row["module"]: row["status"] for row in json.loads(done.stdout)["imports"]}
        assert (statuses["yaml"], statuses["docopt"]) == ("passed", "passed")
    finally:
        windows.tfenv("remove", NAME, "--yes")
