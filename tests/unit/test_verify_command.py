"""`verify` on real interpreters that hold no TensorFlow, and how it finds them."""

import json
import os
import sys
import venv
from pathlib import Path

import pytest

from tests.unit.made_up_runs import add_distribution
from tfenv.diagnose.installation import inspect_interpreter
from tfenv.diagnose.locate import find_interpreter
from tfenv.diagnose.verify.activation import activation_changes, apply_activation, undo_activation
from tfenv.errors import BadRequest
from tfenv.platforms import interpreter_in, site_packages_in
from tfenv.progress import Progress
from tfenv.workflows.steps.interpreters import choose_interpreter

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links or a POSIX shell")


def make_venv(prefix):
    venv.create(prefix, symlinks=sys.platform != "win32")
    return interpreter_in(prefix)


def stand_in(prefix):
    python = interpreter_in(prefix)
    python.parent.mkdir(parents=True)
    python.touch()
    return python


def test_a_venvs_link_is_not_followed(tmp_path, monkeypatch):
    python = make_venv(tmp_path / "project" / ".venv")
    monkeypatch.chdir(tmp_path)
    for typed in (python, python.relative_to(tmp_path), tmp_path / "project" / ".venv", "project"):
        assert find_interpreter(str(typed)) == python
    assert inspect_interpreter(python, timeout=60).kind == "venv"


@pytest.mark.parametrize(
    "folder", ["miniconda3/envs", ".conda/envs", ".virtualenvs", "Envs", "listed", "condarc", "workon"]
)
def test_other_tools_names_are_found(folder, monkeypatch):
    home = Path.home()
    python = stand_in(home / folder / "thesis")
    (home / ".conda").mkdir(exist_ok=True)
    (home / ".conda" / "environments.txt").write_text(f"{home / 'listed' / 'thesis'}\n", encoding="utf-8")
    (home / ".condarc").write_text("envs_dirs:\n  - ~/condarc\n", encoding="utf-8")
    monkeypatch.setenv("WORKON_HOME", str(home / "workon"))
    assert find_interpreter("thesis") == python
    with pytest.raises(BadRequest) as refusal:
        find_interpreter("thesys")
    assert refusal.value.hint == "Did you mean `thesis`?"


@pytest.mark.parametrize(("words", "said"), [
    ([], "There is no environment to look at"),
    ([""], "empty or not valid"),
    (["nowhere"], "There is no environment named 'nowhere'"),
    (["x" * 5000], "There is no environment named"),
    (["~nobody-at-all/env"], "There is no file or folder"),
    (["."], "holds no Python"),
    (["train.py"], "is not a Python interpreter"),
    (["python.log"], "is not a Python interpreter"),
    (["--report", "train.py"], "is not an earlier report"),
    (["--report", "."], "is not a plain file"),
    (["--report", "no/such.md"], "Cannot write a file in"),
    (["env", "--kernel", "python3"], "A kernel has its own interpreter"),
])  # fmt: skip
def test_bad_requests_are_refused(cli, tmp_path, monkeypatch, words, said):
    monkeypatch.chdir(tmp_path)
    for name in ("train.py", "python.log"):
        (tmp_path / name).write_text("print(1)\n", encoding="utf-8")
    done = cli("verify", *words)
    assert done.returncode == 2
    assert said in done.stderr
    assert (tmp_path / "train.py").read_text(encoding="utf-8") == "print(1)\n"


def test_the_active_environment_is_taken_only_if_it_has_tensorflow(tmp_path, monkeypatch):
    python = make_venv(tmp_path / "env")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    with pytest.raises(BadRequest) as refusal:
        choose_interpreter(None, None, Progress())
    assert "has no TensorFlow" in refusal.value.context
    add_distribution(site_packages_in(tmp_path / "env", sys.version_info), "tensorflow", "2.8.0")
    assert choose_interpreter(None, None, Progress()) == python


def test_a_python_with_no_tensorflow_is_told_so(cli, tmp_path):
    done = cli("verify", make_venv(tmp_path / "env"), "--json", "--device", "cpu")
    report = json.loads(done.stdout)
    assert (done.returncode, report["verdict"]) == (1, "failed")
    assert [finding["id"] for finding in report["findings"]] == ["tensorflow-missing"]
    assert [stage["status"] for stage in report["stages"][:3]] == ["passed", "skipped", "failed"]


@posix_only
def test_a_venv_whose_base_python_is_gone_is_told_so(cli, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python").symlink_to(tmp_path / "gone" / "python3.8")
    done = cli("repair", tmp_path, "--json")
    outcome = json.loads(done.stdout)
    (cause,) = outcome["report"]["findings"]
    assert (done.returncode, cause["id"]) == (1, "interpreter-broken")
    assert str(tmp_path / "gone" / "python3.8") in cause["evidence"]
    assert outcome["create_command"][:2] == ["tfenv", "create"]


@posix_only
def test_what_activation_adds_is_seen_and_taken_back(tmp_path):
    prefix = tmp_path / "it's $(an) env"
    script = prefix / "etc" / "conda" / "activate.d" / "cuda.sh"
    script.parent.mkdir(parents=True)
    script.write_text('echo hello\nexport LD_LIBRARY_PATH="/opt/cuda:$CONDA_PREFIX/lib:$LD_LIBRARY_PATH"\n')
    (prefix / "conda-meta").mkdir()
    (prefix / "conda-meta" / "state").write_text('{"env_vars": {"XLA_FLAGS": "--x"}}')
    before = {"PATH": os.defpath, "LD_LIBRARY_PATH": "/mine"}

    activated = apply_activation(prefix, before)

    assert activation_changes(before, activated) == {
        "PATH": f"{prefix}/bin:{os.defpath}",
        "LD_LIBRARY_PATH": f"/opt/cuda:{prefix}/lib:/mine",
        "XLA_FLAGS": "--x",
    }
    undone = undo_activation(prefix, activated)
    assert activation_changes(before, undone) == {}
    assert (undone["LD_LIBRARY_PATH"], undone.get("CONDA_PREFIX")) == ("/mine", None)
