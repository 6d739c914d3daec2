"""After `create --from`, the project's own code runs."""

import json
import subprocess
from pathlib import Path

import pytest
import tomli

from tfenv.platforms import interpreter_in
from tfenv.util.files import delete_tree

CASES = Path(__file__).parents[3] / "shared" / "cases" / "code"
RUN_NOTEBOOK = "import json\nfor cell in json.load(open('lesson.ipynb'))['cells']: exec(cell['source'])"

PROJECT = {
    "README.md": "Install it with `pip install tensorflow==2.8.4`.\n",
    "setup.py": "raise SystemExit('tfenv must not run this')\n",
    "src/tide/__init__.py": "import yaml\nSIZE = yaml.safe_load('3')\n",
    "scripts/train.py": """\
import numpy as np
import tensorflow as tf
from PIL import Image

import tide

image = Image.new("L", (9, 9)).resize((tide.SIZE, 1), Image.ANTIALIAS)
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile(tf.keras.optimizers.Adam(lr=0.1), "mse")
print("loss", model.train_on_batch(np.array(image, np.float), np.ones((1, 1))))
""",
}


@pytest.fixture
def prefix(tmp_path):
    yield tmp_path / "env"
    delete_tree(tmp_path / "env")


def test_a_project_with_no_list_of_packages_runs(tfenv, tmp_path, prefix):
    for name, text in PROJECT.items():
        (tmp_path / "tide" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tide" / name).write_text(text, encoding="utf-8")
    done = tfenv("create", "--from", tmp_path / "tide", "--device", "cpu", "--prefix", prefix, "--no-verify")
    assert done.returncode == 0, done.stderr

    done = tfenv("verify", prefix, "--", "python", tmp_path / "tide" / "scripts" / "train.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "loss 1.0" in done.stdout


def made_up_cases():
    index = CASES / "cases.toml"
    return tomli.loads(index.read_text(encoding="utf-8"))["case"] if index.exists() else []


@pytest.mark.extended
@pytest.mark.parametrize("case", made_up_cases(), ids=lambda case: case["dir"])
def test_the_code_of_each_made_up_project_runs(tfenv, prefix, case):
    folder = CASES / case["dir"]
    create = ["create", "--from", folder, "--device", "cpu", "--prefix", prefix, *case.get("flags", ())]
    if case["dir"] == "stale-pin":
        assert "`--tf 2.11`" in tfenv(*create, "--dry-run").stderr
        create += ["--tf", "2.11"]
    done = tfenv(*create, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["plan"]["tensorflow"].rpartition(".")[0] in case["expected_tf"]

    program = ["main.py"] if (folder / "main.py").exists() else ["-c", RUN_NOTEBOOK]
    run = subprocess.run([interpreter_in(prefix), "-B", *program], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
