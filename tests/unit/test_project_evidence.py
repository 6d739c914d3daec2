"""`--from` weighs all that a project's folder shows, and cites what decided."""

import json
import os
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

from tfenv.importer.evidence.saved_models import read_saved_models
from tfenv.importer.project_files import list_project_files
from tfenv.util.git import has_git

TF = "import tensorflow as tf\n"
CONTRIB = TF + "cell = tf.contrib.rnn.LSTMCell(4)\n"
GROUP_NORM = TF + "layer = tf.keras.layers.GroupNormalization()\n"
SAMPLES = Path(__file__).parents[1] / "samples" / "models"


class Planned:
    def __init__(self, done):
        assert done.returncode == 0, done.stderr
        plan = json.loads(done.stdout)
        self.series = plan["tensorflow"].rpartition(".")[0]
        self.python = plan["python"]
        self.reasons = "\n".join(plan["reasons"])
        self.said = " ".join(done.stderr.split())


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "tide"
    folder.mkdir()
    return folder


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, day, files):
    if not has_git():
        pytest.skip("needs git")
    write(folder, files)
    variables = {
        **os.environ,
        "GIT_AUTHOR_DATE": f"{day}T12:00:00Z",
        "GIT_COMMITTER_DATE": f"{day}T12:00:00Z",
    }
    user = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], [*user, "commit", "-qm", "Change"]):
        subprocess.run(["git", *command], cwd=folder, env=variables, check=True)


@pytest.fixture
def plan(cli, project):
    def run(files, *flags, path=""):
        write(project, files)
        device = () if "--gpu" in flags else ("--device", "cpu")
        return Planned(
            cli("plan", "--from", project / path, "--platform", "linux-64", *device, "--json", *flags)
        )

    return run


def notebook(source, output="", python="3.7.4"):
    outputs = [{"output_type": "stream", "name": "stdout", "text": output}]
    cell = {"cell_type": "code", "source": source, "outputs": outputs}
    return json.dumps({"nbformat": 4, "metadata": {"language_info": {"version": python}}, "cells": [cell]})


POETRY_LOCK = '[[package]]\nname = "tensorflow"\nversion = "2.9.3"\n[metadata]\nlock-version = "2.0"\n'


@pytest.mark.parametrize(
    ("files", "series", "cited"),
    [
        pytest.param(
            {"requirements.txt": "tensorflow>=1.8", "net.py": CONTRIB},
            "1.15",
            "net.py line 2 uses tf.contrib, which 2.0 removed",
            id="names limit an open range",
        ),
        pytest.param({"net.py": CONTRIB}, "1.15", "net.py line 2 uses tf.contrib", id="code alone"),
        pytest.param(
            {"net.py": TF + "tf.keras.layers.experimental.preprocessing.Resizing(2, 2)"},
            "2.15",
            "which 2.16 removed",
            id="a name of Keras 2",
        ),
        pytest.param(
            {"net.py": TF + "tf.keras.layers.BatchNormalization(fused=True)"},
            "2.15",
            "BatchNormalization(fused=)",
            id="a keyword",
        ),
        pytest.param(
            {"requirements.txt": "tensorflow==2.4.4", "poetry.lock": POETRY_LOCK},
            "2.9",
            "poetry.lock",
            id="a lock beats a pin",
        ),
        pytest.param(
            {"requirements.txt": "tensorflow==2.4.4", "Dockerfile": "FROM tensorflow/tensorflow:2.7.0"},
            "2.4",
            'requirements.txt line 1 has "tensorflow==2.4.4"',
            id="a pin beats a Dockerfile",
        ),
        pytest.param(
            {"requirements.txt": "tqdm", "Dockerfile": "FROM tensorflow/tensorflow:2.7.0-gpu"},
            "2.7",
            "Dockerfile line 1",
            id="a Dockerfile beside a list",
        ),
        pytest.param(
            {"setup.py": "from setuptools import setup\nA = ['tensorflow<2.6']\nsetup(install_requires=A)"},
            "2.5",
            "setup.py",
            id="setup.py",
        ),
        pytest.param(
            {"README.md": "    pip install tensorflow==2.3.0\n", "net.py": TF},
            "2.3",
            "README.md",
            id="README",
        ),
        pytest.param(
            {"README.md": "    pip install tensorflow==2.3.0\n", "net.py": CONTRIB},
            "1.15",
            "tf.contrib",
            id="the code beats a README",
        ),
        pytest.param(
            {
                "README.md": "    pip install tensorflow==2.3.0\n",
                "old.py": CONTRIB,
                **{f"net{number}.py": TF for number in range(12)},
            },
            "2.3",
            "README.md",
            id="one old script does not",
        ),
        pytest.param(
            {"class.ipynb": notebook(TF + "print(tf.__version__)", "2.2.0\n")},
            "2.2",
            "class.ipynb cell 1",
            id="a notebook's output",
        ),
        pytest.param({"requirements.txt": "keras==2.2.4\ntensorflow"}, "1.15", "keras==2.2.4", id="Keras"),
        pytest.param(
            {"requirements.txt": "tensorflow-gpu==1.2.1"}, "1.13", "no release older than 1.13", id="too old"
        ),
        pytest.param(
            {"net.py": TF + "import numpy as np\nnp.zeros(2, np.float)"}, "2.17", "np.float", id="NumPy"
        ),
    ],
)
def test_the_evidence_chooses_the_release_and_is_cited(plan, files, series, cited):
    planned = plan(files)
    assert planned.series == series
    assert cited in planned.reasons.partition("\n")[0]


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from tensorflow.contrib import slim\nexcept ImportError:\n    slim = None\n",
        TF + "if tf.__version__ < '2':\n    tf.set_random_seed(1)\n",
    ],
)
def test_code_that_handles_several_releases_limits_nothing(plan, code):
    newest = plan({"net.py": TF})
    planned = plan({"net.py": code})
    assert planned.series == newest.series
    assert "lacks" not in planned.said


def test_the_date_is_that_of_the_code_and_not_of_the_readme(plan, project):
    commit(project, "2021-06-30", {"net.py": TF + "import pandas"})
    commit(project, "2025-01-01", {"README.md": "Archived."})
    planned = plan({})
    assert planned.series == "2.5"
    assert "the code was last changed on 2021-06-30" in planned.reasons
    assert "versions of 2021-06-30" in planned.reasons


def test_names_limit_the_date(plan, project):
    commit(project, "2023-01-01", {"net.py": CONTRIB})
    assert plan({}).series == "1.15"


def test_a_card_that_is_newer_than_the_date_gets_the_nearest_release(plan, project):
    commit(project, "2020-06-01", {"net.py": TF})
    planned = plan({}, "--gpu", "RTX 4090")
    assert planned.series == "2.4"
    assert "nearest release" in planned.reasons


def test_a_card_that_is_newer_than_the_code_is_told_what_to_change(cli, project):
    write(project, {"net.py": CONTRIB})
    done = cli("plan", "--from", project, "--platform", "linux-64", "--gpu", "RTX 4090")
    assert done.returncode == 2
    assert "net.py line 2 uses tf.contrib" in " ".join(done.stderr.split())


def test_reading_the_date_runs_no_program_that_the_repository_names(plan, project, tmp_path):
    commit(project, "2021-06-30", {"net.py": TF})
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "diff.external"):
        subprocess.run(["git", "config", key, program], cwd=project, check=True)
    assert plan({}).series == "2.5"
    assert not (tmp_path / "ran").exists()


def test_a_stale_pin_stays_and_the_warning_names_the_release(plan):
    planned = plan({"requirements.txt": "tensorflow==2.4.4", "net.py": GROUP_NORM})
    assert planned.series == "2.4"
    assert "net.py line 2 uses tf.keras.layers.GroupNormalization, which is in 2.11 and later" in planned.said
    assert "`--tf 2.11`" in planned.said


def test_a_release_that_the_user_names_lists_what_it_lacks(plan):
    planned = plan({"a.py": CONTRIB, "b.py": CONTRIB + "tf.placeholder(tf.int32)"}, "--tf", "2.10")
    assert "TensorFlow 2.10 lacks 2 names" in planned.said
    assert "a.py line 2 uses tf.contrib, which is in 1.13 to 1.15. It is used in 1 more file" in planned.said
    assert "b.py line 3 uses tf.placeholder" in planned.said


def test_folders_that_disagree_are_named(plan):
    said = plan({"work/week1/a.py": CONTRIB, "work/week9/b.py": GROUP_NORM}).said
    assert "work/week1 needs TensorFlow 1.13 to 1.15" in said
    assert "work/week9 needs TensorFlow 2.11 and later" in said


def test_unlisted_imports_are_added_and_others_are_reported(plan):
    code = (
        TF
        + "import cv2, os, tools, tide_gauge, torch\ntry:\n    import tqdm\nexcept ImportError:\n    pass\n"
    )
    said = plan({"net.py": code, "tools.py": ""}).said
    assert "added opencv-python: net.py line 2 imports cv2" in said
    assert said.count("added ") == 1
    assert "imports tide_gauge. tfenv does not know which package has it" in said
    assert "`--with torch`" in said
    assert "`--with tqdm`" in said
    assert "imports tools" not in said


def test_an_import_takes_its_version_from_another_file(plan):
    files = {
        "net.py": TF + "import yaml, tide_gauge",
        "README.md": "    pip install PyYAML==5.3 tide-gauge x9",
    }
    said = plan(files).said
    assert "added pyyaml==5.3" in said
    assert "added tide-gauge" in said
    assert "x9" not in said


def test_a_listed_package_is_not_added_again_under_another_name(plan):
    said = plan({"requirements.txt": "tensorflow\nopencv-python-headless", "net.py": "import cv2"}).said
    assert "added" not in said


def test_a_removed_name_limits_its_package_and_so_the_python(plan):
    code = "from scipy.misc import imread\nfrom PIL import Image\nImage.ANTIALIAS"
    planned = plan({"requirements.txt": "tensorflow==2.4.4\nscipy", "net.py": code})
    assert "changed scipy to scipy<1.3: net.py line 1 uses scipy.misc.imread" in planned.said
    assert "added pillow<10" in planned.said
    assert planned.python == "3.7"


def test_a_pin_that_lacks_a_name_is_warned_of(plan):
    said = plan(
        {"requirements.txt": "tensorflow==2.8.4\nscipy==1.8.0", "a.py": "from scipy.misc import imread"}
    ).said
    assert "which needs scipy<1.3. The project gets scipy==1.8.0" in said


def test_conda_packages_stay_conda_packages(plan):
    listed = "dependencies:\n- imagemagick=7.1\n- libsndfile\n- pandas\n"
    listed += "- pip:\n  - tensorflow==2.9.3\n  - ffmpeg-python\n"
    planned = plan({"environment.yml": listed})
    assert "conda packages are installed too: imagemagick=7.1.*, libsndfile, ffmpeg." in planned.reasons


def test_an_exported_environment_keeps_none_of_its_libraries(plan):
    listed = "dependencies:\n- ca-certificates=2021.5\n- libpng=1.6\n- tensorflow=2.4\n"
    assert "conda packages" not in plan({"environment.yml": listed}).reasons


def test_a_file_that_does_not_parse_is_named_and_passed_over(plan):
    planned = plan({"old.py": "print 'hello'\nimport cv2\n", "net.py": CONTRIB})
    assert planned.series == "1.15"
    assert "old.py" in planned.said


def test_one_file_of_code_is_read_alone(plan):
    planned = plan({"net.py": CONTRIB, "requirements.txt": "tensorflow==2.8.4"}, path="net.py")
    assert planned.series == "1.15"


def test_a_folder_with_nothing_to_read_is_refused(cli, project):
    done = cli("plan", "--from", project)
    assert done.returncode == 2
    assert "has no code" in done.stderr


@pytest.mark.parametrize(
    ("name", "series"),
    [("keras-2.2.4.h5", "1.15"), ("tensorflow-2.13.h5", "2.13"), ("saved_model.pb", "2.13")],
)
def test_a_saved_model_chooses_the_release_where_there_is_no_date(plan, name, series):
    planned = plan({"net.py": TF, name: (SAMPLES / name).read_bytes()})
    assert planned.series == series
    assert f"{name} was saved by" in planned.reasons


def test_a_keras_archive_names_its_version(project):
    with zipfile.ZipFile(project / "net.keras", "w") as archive:
        archive.writestr("metadata.json", '{"keras_version": "2.14.0"}')
    (model,) = read_saved_models(list_project_files(project))
    assert model.version == "2.14.0"


def test_a_damaged_model_is_passed_over(project):
    whole = (SAMPLES / "tensorflow-2.13.h5").read_bytes()
    start = whole.index(b"keras_version")
    far_away = whole[: start + 48] + struct.pack("<IQ", 5, 2**64 - 1) + whole[start + 60 :]
    write(project, {"a.h5": whole[: start + 20], "b.keras": b"PK\3\4", "c.h5": b"", "d.h5": far_away})
    assert read_saved_models(list_project_files(project)) == ()


def test_a_package_that_a_name_needs_is_added(plan):
    said = plan({"net.py": TF + "tf.keras.preprocessing.image.load_img('a.png')"}).said
    assert "added pillow: net.py line 2 uses tf.keras.preprocessing.image.load_img, which needs it" in said


@pytest.mark.parametrize(("tensorflow", "python"), [("2.16.1", "3.12"), ("2.19.0", "3.11")])
def test_a_removed_name_that_cannot_be_had_changes_no_line(plan, tensorflow, python):
    listed = f"tensorflow=={tensorflow}\nnumpy\npandas==2.2.2"
    said = plan({"requirements.txt": listed, "old.py": "import numpy\nnumpy.float"}, "--python", python).said
    assert "changed " not in said
    assert f"needs numpy<1.24. TensorFlow {tensorflow} on Python {python} needs a later version" in said


PRIVATE = "https://lab.example/simple"
GAUGE = {"requirements.txt": "tensorflow==2.10.1", "net.py": "import tide_gauge, cv2"}
SETUP_PY = "from setuptools import setup\nsetup(name='tide', install_requires=['tide-gauge'])"
UV_INDEX = f'[project]\ndependencies = ["tide-gauge"]\n[[tool.uv.index]]\nurl = "{PRIVATE}"'


@pytest.mark.parametrize(
    "files",
    [
        {"requirements-lab.txt": f"--index-url {PRIVATE}\ntide-gauge==1.2"},
        {"requirements-lab.txt": f"--extra-index-url {PRIVATE}\ntide-gauge"},
        {"pyproject.toml": UV_INDEX},
        {"environment.yml": f"channels: [{PRIVATE}]\ndependencies: [tide-gauge]"},
        {"setup.py": SETUP_PY, "requirements.txt": "tensorflow\n-e ../tide_gauge"},
        {"setup.py": SETUP_PY, "requirements.txt": "tensorflow\ngit+https://lab.example/tide-gauge.git@v1"},
    ],
)
def test_an_import_adds_no_name_that_may_be_private(plan, files):
    said = plan(GAUGE | files).said
    assert "added opencv-python" in said
    assert said.count("added ") == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dockerfile", "RUN pip install -i https://ada:secret@lab.example/simple -r requirements.txt"),
        ("pyproject.toml", UV_INDEX),
    ],
)
def test_another_files_index_is_warned_of_if_the_main_file_lists_its_package(plan, name, text):
    said = plan({"requirements.txt": "tensorflow\ntide-gauge", name: text}).said
    assert f"{name} also takes packages from {PRIVATE}" in said
    assert "secret" not in said


def test_a_mirror_in_a_readme_does_not_keep_a_well_known_package_out(plan):
    readme = f"    pip install -i {PRIVATE} opencv-python -r requirements.txt"
    said = plan(GAUGE | {"README.md": readme, "requirements.txt": "tensorflow\npandas"}).said
    assert "added opencv-python" in said
    assert PRIVATE not in said


def test_the_links_of_a_setup_py_are_warned_of(plan):
    setup = f"setup(install_requires=['tensorflow', 'tide-gauge'], dependency_links=['{PRIVATE}'])"
    assert f"setup.py also takes packages from {PRIVATE}" in plan({"setup.py": setup}).said


def test_the_package_of_another_subfolder_is_not_looked_up(plan):
    files = {
        "gauge/setup.py": "setup(name='tide-gauge')",
        "net/setup.py": "setup(name='tide-net', install_requires=['tensorflow', 'tide-gauge'])",
    }
    assert "dropped tide-gauge: it is the project itself" in plan(files).said


def test_an_import_takes_its_version_from_a_constraint(plan):
    files = {"requirements.txt": "tensorflow==2.8.4\n-c pins.txt", "pins.txt": "pandas==1.3.5"}
    said = plan(files | {"net.py": "import pandas"}).said
    assert "added pandas==1.3.5" in said
    assert "dropped" not in said


@pytest.mark.parametrize("path", ["", "class.ipynb"])
def test_a_notebook_gets_the_keras_that_it_printed(plan, path):
    source = "import tensorflow as tf, keras\nprint(tf.__version__)\nprint(keras.__version__)"
    said = plan({"class.ipynb": notebook(source, "1.15.2\n2.2.5\n")}, path=path).said
    assert "added keras==2.2.5" in said


def test_the_readme_beats_the_list_of_a_subfolder(plan):
    files = {
        "requirements.txt": "tensorflow",
        "README.md": "Tested with TensorFlow 2.10 and Python 3.9.",
        "legacy/environment.yml": "dependencies: [python=3.6, tensorflow=1.14]",
    }
    planned = plan(files)
    assert (planned.series, planned.python) == ("2.10", "3.9")


@pytest.mark.parametrize("first", ["1.14.0", "1.4.0"])
def test_lists_that_disagree_are_named(plan, first):
    pins = {"a": first, "b": "2.10.1", "c": first}
    said = plan({f"{folder}/requirements.txt": f"tensorflow=={pin}" for folder, pin in pins.items()}).said
    assert 'did not follow these: b/requirements.txt line 1 has "tensorflow==2.10.1"' in said
    assert "c/requirements.txt" not in said


def test_a_flag_that_limits_the_release_is_not_blamed_on_the_project(plan):
    reasons = plan({"net.py": TF}, "--python", "3.6").reasons
    assert "your flags" in reasons
    assert "points to" not in reasons


def test_a_model_with_no_version_is_refused_as_a_model(cli, project):
    write(project, {"net.h5": "a placeholder of Git LFS"})
    assert "found no version of TensorFlow or Keras" in cli("plan", "--from", project / "net.h5").stderr


def test_a_notebook_beside_scripts_is_only_an_example(plan):
    lesson = {"class.ipynb": notebook(TF + "import tide_gauge")}
    assert "warning: tfenv installs nothing" in plan(lesson).said
    assert "warning" not in plan({"net.py": TF}).said


def test_what_the_projects_own_package_requires_is_added(plan):
    setup = "from setuptools import setup\nsetup(name='tide', install_requires=['lz4>=4', 'tqdm'])"
    said = plan({"setup.py": setup, "requirements-tf.txt": "tensorflow\ntqdm==4.60.0"}).said
    assert "added lz4>=4: setup.py requires it" in said
    assert "added tqdm" not in said


def test_a_name_of_keras_is_not_said_to_be_tensorflows(plan):
    planned = plan({"net.py": "import keras\nkeras.backend.image_dim_ordering()"})
    assert "which no Keras for TensorFlow 2.0 has" in planned.reasons
