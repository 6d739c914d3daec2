import json
from pathlib import Path

import pytest

from tfenv.lock.storage import read_lock
from tfenv.project.file import find_project
from tfenv.util.files import delete_tree

CASES = Path(__file__).parents[3] / "shared" / "cases" / "projects"
# One release from each year from 2019 to 2024.
TRAINED = (
    "gpu-1-15-with-spaces",
    "gpu-underscore",
    "pipfile-bare-versions",
    "freeze-colab-local-wheel",
    "freeze-powershell-utf16",
    "cpu-package",
)
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason="the real projects' files are not here")


def test_only_the_pins_that_cannot_hold_give_way(tfenv, tmp_path):
    lines = ["python=3.10", "tensorflow==2.8.4", "flatbuffers==1.10", "tqdm==4.62.3", "lxml==4.6.2"]
    (tmp_path / "requirements.txt").write_text("\n".join(lines), encoding="utf-16")
    done = tfenv("init", "--from", ".", "--device", "cpu", "--platform", "linux-64", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert find_project(tmp_path).request.packages == ("flatbuffers==1.12", "tqdm==4.62.3", "lxml==4.6.3")
    assert "flatbuffers==1.10 to flatbuffers==1.12: it conflicts with this TensorFlow" in done.stderr
    assert "lxml==4.6.2 to lxml==4.6.3: that version is not available for Python 3.10" in done.stderr


def trains(tfenv, prefix, *args):
    try:
        done = tfenv("create", *args, "--device", "cpu", "--prefix", prefix, "--json")
        print(done.stderr)
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["report"]["verdict"] == "cpu-trained"
        return done
    finally:
        delete_tree(prefix)


@pytest.mark.extended
@needs_cases
@pytest.mark.parametrize("case", TRAINED)
def test_a_real_project_trains_again(tfenv, tmp_path, case):
    trains(tfenv, tmp_path / "env", "--from", CASES / case)


@pytest.mark.extended
@needs_cases
def test_a_real_project_trains_on_a_later_release(tfenv, tmp_path):
    done = trains(tfenv, tmp_path / "env", "--from", CASES / "gpu-underscore", "--tf", "2.8")
    assert "changed numpy==1.18.4" in done.stderr


@pytest.mark.extended
@needs_cases
@pytest.mark.parametrize(
    "case", sorted({folder.name for folder in CASES.glob("*/") if folder.is_dir()} - set(TRAINED))
)
def test_every_other_real_project_locks(tfenv, tmp_path, case):
    if any(b"git+" in file.read_bytes() for file in (CASES / case).iterdir()):
        pytest.skip("its git addresses are placeholders")
    done = tfenv("lock", "--from", CASES / case, "--device", "cpu", "--json", cwd=tmp_path)
    print(done.stderr)
    assert done.returncode == 0, done.stderr
    lock = read_lock(Path(json.loads(done.stdout)["files"][0]))
    assert lock.request.packages
