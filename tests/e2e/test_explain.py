"""`explain` names the cause of failures that are made in real environments, and its printed fix works."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.e2e.drawn_names import draw_keywords, draw_names
from tests.e2e.faults import CPU, Scene
from tfenv.network.uv import run_uv
from tfenv.util.files import delete_tree

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="the commands and versions are those of Linux"
)

SEED = int(os.environ.get("EXPLAIN_SEED", "15"))
extended = pytest.mark.extended
# One process runs every script, since each import of TensorFlow takes seconds.
RUN_SCRIPTS = """
import json, sys, traceback
errors = []
for path in sys.argv[1:]:
    try:
        exec(compile(open(path).read(), path, "exec"), {})
        errors.append("")
    except Exception:
        errors.append(traceback.format_exc())
print(json.dumps(errors))
"""


def cpu(series):
    return ("--tf", series, "--device", "cpu")


def run_scripts(prefix, folder, codes):
    """Return the log of each script: what TensorFlow printed as it started, and the traceback."""
    scripts = [folder / f"script_{number}.py" for number in range(len(codes))]
    for script, code in zip(scripts, codes, strict=True):
        script.write_text(code)
    done = subprocess.run(
        [prefix / "bin" / "python", "-c", RUN_SCRIPTS, *scripts], capture_output=True, text=True, cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return [error and done.stderr + error for error in json.loads(done.stdout.splitlines()[-1])]


@pytest.fixture
def explain(tfenv):
    def run(log, *options):
        done = tfenv("explain", "-", "--json", *options, input=log)
        findings = json.loads(done.stdout)["findings"]
        assert findings, log
        return findings[0]

    return run


@pytest.fixture
def apply_fix(tfenv, tmp_path):
    """Run the first command of a fix, as a user of this environment would. Return the environment to use."""
    new_prefix = tmp_path / "fixed"

    def apply(finding, prefix, *options):
        commands = [shlex.split(part) for part in finding["fix"].split("`")[1::2] if " " in part]
        program, *words = commands[0]
        if program == "tfenv":
            is_new = words[0] == "create"
            done = tfenv(*words, *(["--prefix", new_prefix, "--no-verify"] if is_new else ["--yes"]))
            assert done.returncode == 0, done.stderr
            return new_prefix if is_new else prefix
        path = os.pathsep.join([str(prefix / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]])  # noqa: PTH120
        variables = {**os.environ, "PATH": path, "UV_PYTHON": str(prefix / "bin" / "python")}
        done = subprocess.run([program, *words, *options], capture_output=True, text=True, env=variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return prefix

    yield apply
    delete_tree(new_prefix)


@pytest.mark.parametrize(
    ("series", "top_module", "installed", "wanted", "cause"),
    [
        pytest.param("2.8", "tensorflow", "2.8", "1.15", "tensorflow-1-code", id="tensorflow-1"),
        pytest.param(
            "2.8", "tensorflow.keras", "2.8", "2.9", "tensorflow-too-old", id="too-old", marks=extended
        ),
        pytest.param("2.15", "keras", "2.15.0", "2.12.0", "tensorflow-too-new", id="too-new", marks=extended),
        pytest.param("2.16", "tensorflow.keras", "2.16", "2.15", "keras-3", id="keras-3", marks=extended),
        pytest.param("2.15", "numpy", "1.26.4", "1.23.5", "numpy-alias-removed", id="numpy", marks=extended),
    ],
)
def test_names_drawn_from_the_table(
    create, explain, apply_fix, tmp_path, series, top_module, installed, wanted, cause
):
    prefix = create(*cpu(series))
    drawn = draw_names(top_module, installed, wanted, count=6, seed=SEED)
    logs = run_scripts(prefix, tmp_path, [one.code for one in drawn])
    for one, log in zip(drawn, logs, strict=True):
        finding = explain(log, "--name", prefix)
        assert (finding["id"], f".{one.last_part}`" in finding["summary"]) == (cause, True), log
        assert (
            f"You have {installed.rsplit('.', 1)[0] if installed.count('.') > 1 else installed}"
            in finding["summary"]
        )
        assert f".{one.last_part}`" in explain(log)["summary"], log

    fixed = apply_fix(finding, prefix)
    assert run_scripts(fixed, tmp_path, [one.code for one in drawn]) == [""] * len(drawn)


@extended
def test_keywords_drawn_from_the_table(cpu_env, explain, apply_fix, tmp_path):
    drawn = draw_keywords("2.8", "1.15", count=6, seed=SEED)
    for one, log in zip(drawn, run_scripts(cpu_env, tmp_path, [one.code for one in drawn]), strict=True):
        finding = explain(log)
        assert (finding["id"], f"({one.last_part}=)" in finding["summary"]) == ("tensorflow-1-code", True), (
            log
        )

    logs = run_scripts(apply_fix(finding, cpu_env), tmp_path, [one.code for one in drawn])
    assert not [log for log in logs if "unexpected keyword" in log]


def test_the_new_name_works_and_the_users_own_mistakes_are_told_apart(cpu_env, explain, tmp_path):
    model = (
        "import tensorflow as tf\nmodel = tf.keras.Sequential([tf.keras.layers.Dense(1, input_shape=[3])])\n"
    )
    mistakes = [f"{model}model.predict([[1.0, 2.0]])", f"{model}model.load_weights('absent.h5')"]
    old_names = ["tf.log", "tf.random_normal", "tf.Session", "tf.set_random_seed"]
    logs = run_scripts(
        cpu_env, tmp_path, mistakes + [f"import tensorflow as tf\n{name}" for name in old_names]
    )
    findings = [explain(log) for log in logs]
    for finding in findings[: len(mistakes)]:
        assert (finding["id"], "verify" in finding["fix"]) == ("not-environment", False)

    new_names = [finding["fix"].split("`")[-2] for finding in findings[len(mistakes) :]]
    assert new_names == ["tf.math.log", "tf.random.normal", "tf.compat.v1.Session", "tf.random.set_seed"]
    assert not any(run_scripts(cpu_env, tmp_path, [f"import tensorflow as tf\n{name}" for name in new_names]))


@extended
@pytest.mark.parametrize(
    ("saved_by", "loaded_by", "layer", "cause"),
    [
        ("2.16", "2.8", "Dense(1)", "tensorflow-too-old"),
        ("2.8", "2.16", "DepthwiseConv2D(1)", "keras-3"),
    ],
)
def test_a_model_file_from_another_release(
    create, explain, apply_fix, tmp_path, saved_by, loaded_by, layer, cause
):
    start = "from tensorflow import keras\n"
    save = f"{start}keras.Sequential([keras.Input([2, 2, 1]), keras.layers.{layer}]).save('model.h5')"
    load = f"{start}keras.models.load_model('model.h5')"
    assert run_scripts(create(*cpu(saved_by)), tmp_path, [save]) == [""]
    prefix = create(*cpu(loaded_by))
    finding = explain(run_scripts(prefix, tmp_path, [load])[0])
    assert (finding["id"], finding["summary"][:14]) == (cause, "The model file")
    assert run_scripts(apply_fix(finding, prefix), tmp_path, [load]) == [""]


CPU_2_16 = (*cpu("2.16"), "--python", "3.11")
USE_PROBABILITY = "import tensorflow_probability as tfp\ntfp.distributions.Normal(0.0, 1.0).sample()"


@pytest.mark.parametrize(
    ("wanted", "add_on", "code", "is_tfenvs"),
    [
        pytest.param(CPU, "tensorflow-probability==0.20.1", USE_PROBABILITY, False, id="its-own-check"),
        pytest.param(
            CPU, "tensorflow-probability==0.20.1", USE_PROBABILITY, True, id="tfenv-add", marks=extended
        ),
        pytest.param(
            CPU, "tensorflow-text==2.10.0", "import tensorflow_text", False, id="compiled", marks=extended
        ),
        pytest.param(
            CPU_2_16,
            "tensorflow-addons==0.23.0",
            "import tensorflow_addons",
            True,
            id="none-fits",
            marks=extended,
        ),
    ],
)
def test_an_add_on_for_another_release(
    tfenv, create, explain, apply_fix, tmp_path, wanted, add_on, code, is_tfenvs
):
    scene = Scene(tfenv, create(*wanted), tmp_path)
    if not is_tfenvs:
        scene.disown()
    scene.install("--no-deps", add_on, "typeguard<3")
    (log,) = run_scripts(scene.prefix, tmp_path, [code])
    assert explain(log)["id"] == "companion-mismatch", log

    finding = explain(log, "--name", scene.prefix)
    assert finding["id"] == "companion-mismatch"
    assert finding["summary"].startswith(
        f"{add_on.replace('==', ' ')} was made for a different version of TensorFlow."
    )
    assert f"TensorFlow {wanted[1]}" in finding["summary"]
    assert run_scripts(apply_fix(finding, scene.prefix), tmp_path, [code]) == [""]


@pytest.mark.parametrize(
    ("tool", "other", "clash"),
    [
        pytest.param("pip", "protobuf==4.25.3", "protobuf<3.20,>=3.9.2"),
        pytest.param("pip", "tensorflow-text==2.10.0", "tensorflow<2.11,>=2.10.0", marks=extended),
        pytest.param("uv", "keras==2.12.0", "keras<2.9,>=2.8.0rc0", marks=extended),
    ],
)
def test_a_conflict_in_pip_or_uv(tfenv, create, explain, apply_fix, tmp_path, tool, other, clash):
    scene = Scene(tfenv, create(*CPU), tmp_path)
    scene.disown()
    wanted = ["tensorflow==2.8.4", other]
    if tool == "uv":
        failed = run_uv(["pip", "install", "--python", scene.python, *wanted])
    else:
        failed = subprocess.run(
            [scene.python, "-m", "pip", "install", *wanted], capture_output=True, text=True
        )
    assert failed.returncode != 0

    finding = explain(failed.stdout + failed.stderr)
    assert finding["id"] == "resolver-conflict"
    assert f"`{clash}`" in finding["summary"]
    assert other.partition("==")[2] in finding["summary"]
    apply_fix(finding, scene.prefix)
    module = other.partition("==")[0].replace("-", "_").replace("protobuf", "google.protobuf")
    assert run_scripts(scene.prefix, tmp_path, [f"import tensorflow, {module}"]) == [""]


@pytest.fixture
def micromamba(tmp_path):
    """Return a run of micromamba in a new environment, and the options that send a fix there too."""
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    prefix, root = tmp_path / "mamba-env", tmp_path / "mamba-root"
    options = [
        "--yes",
        "--prefix",
        prefix,
        "--root-prefix",
        root,
        "--override-channels",
        "--channel",
        "conda-forge",
    ]

    def create(*specs):
        done = subprocess.run(["micromamba", "create", *options, *specs], capture_output=True, text=True)
        return done.stdout + done.stderr

    yield create, prefix, options
    delete_tree(prefix)
    delete_tree(root)


@pytest.mark.parametrize(
    ("kept", "module"),
    [
        pytest.param("h5py=3.12", "h5py"),
        pytest.param("tensorflow=2.10", "tensorflow", marks=extended),
    ],
)
def test_a_conflict_in_micromamba(micromamba, explain, apply_fix, tmp_path, kept, module):
    create, prefix, options = micromamba
    finding = explain(create(kept, "numpy=1.18"))
    assert finding["id"] == "resolver-conflict"
    assert f"{kept.replace('=', ' ')} needs `numpy" in finding["summary"]
    assert "you ask for `numpy==1.18.*`" in finding["summary"]

    create()
    assert run_scripts(apply_fix(finding, prefix, *options), tmp_path, [f"import {module}"]) == [""]


@extended
def test_an_environment_file_from_another_system(micromamba, tfenv, explain, tmp_path):
    create, prefix, _ = micromamba
    specs = ["python=3.9.7=h6244533_1", "vs2015_runtime=14.27.29016=h5e58377_2"]
    finding = explain(create(*specs))
    assert (finding["id"], "They are for Windows" in finding["summary"]) == ("conda-wrong-platform", True)

    project = tmp_path / "project"
    project.mkdir()
    (project / "environment.yml").write_text(
        json.dumps({"dependencies": [*specs, {"pip": ["tensorflow==2.8.4"]}]})
    )
    words = shlex.split(finding["fix"].split("`")[1])[1:]
    done = tfenv(*words, "--prefix", prefix, "--no-verify", cwd=project)
    assert done.returncode == 0, done.stderr
    assert run_scripts(prefix, tmp_path, ["import tensorflow"]) == [""]
