"""The newest release, which has Keras 3 and trains through XLA, on the simulated GPU."""

import json
from pathlib import Path

import pytest

from tests.e2e.faults import complaints_of, errors_of
from tests.sim_gpu import gpu_variables
from tfenv.matrix import load_matrix
from tfenv.util.files import delete_tree

NEWEST = load_matrix().releases[-1].series


@pytest.fixture(scope="module")
def created(tfenv, sim_gpu, tmp_path_factory, forget_downloads):
    """The answer of a plain `tfenv create` on a machine with two cards."""
    prefix = tmp_path_factory.mktemp("newest").resolve() / "env"
    done = tfenv("create", "--prefix", prefix, "--json", env=gpu_variables(sim_gpu, count=2))
    assert done.returncode == 0, done.stderr
    yield json.loads(done.stdout)
    delete_tree(prefix)


@pytest.fixture
def verify(tfenv, created):
    def run(*options, variables):
        return json.loads(tfenv("verify", created["prefix"], "--json", *options, env=variables).stdout)

    return run


def test_it_trains_on_each_of_two_cards_and_across_both(created):
    plan, report = created["plan"], created["report"]
    assert plan["tensorflow"].startswith(f"{NEWEST}.")
    assert (plan["device"], plan["backend"], report["tensorflow"]) == ("gpu", "pip", plan["tensorflow"])
    assert (report["verdict"], len(report["gpus"]), complaints_of(report)) == ("gpu-trained", 2, [])
    assert {stage["status"] for stage in report["stages"]} == {"passed"}
    saved = next(stage["detail"] for stage in report["stages"] if stage["name"] == "save-load")
    assert saved == "the same answers from .h5, .keras and SavedModel"

    required = [library["path"] for library in report["libraries"] if library["required"]]
    assert required
    assert all(Path(path).is_relative_to(created["prefix"]) for path in required)


def test_the_settings_of_keras_3_do_not_fail_the_probes_model(verify, tmp_path):
    settings = {"image_data_format": "channels_first", "floatx": "float16", "max_epochs": 1}
    (tmp_path / "keras.json").write_text(json.dumps(settings))
    variables = {"KERAS_HOME": tmp_path, "KERAS_MAX_STEPS_PER_EPOCH": 1, "TF_DETERMINISTIC_OPS": 1}
    report = verify("--device", "cpu", variables=variables)
    assert (report["verdict"], complaints_of(report)) == ("cpu-trained", [])


def test_a_keras_that_the_user_asks_for_and_lacks_is_named(verify, tmp_path):
    """The probe's model trains, but the user's script would stop at its first use of Keras."""
    (tmp_path / "keras.json").write_text(json.dumps({"backend": "jax"}))
    report = verify("--device", "cpu", variables={"KERAS_HOME": tmp_path, "TF_USE_LEGACY_KERAS": 1})
    assert (report["trained_on"], report["verdict"]) == ("cpu", "failed")
    assert errors_of(report) == ["keras-setting", "keras-setting"]
    assert "Unset TF_USE_LEGACY_KERAS" in report["findings"][0]["fix"]
    assert str(tmp_path / "keras.json") in report["findings"][1]["fix"]


@pytest.mark.extended
def test_a_step_across_cards_that_hangs_is_a_warning(verify, sim_gpu):
    report = verify(variables=gpu_variables(sim_gpu, count=2, hang="^nccl"))
    last = report["stages"][-1]
    assert (report["verdict"], last["name"], last["status"]) == ("gpu-trained", "multi-gpu", "warning")
    assert last["detail"] == "no answer in 60 s"


@pytest.mark.extended
def test_it_trains_on_an_h100_whose_tensor_cores_xla_uses(verify, sim_gpu):
    report = verify(variables=gpu_variables(sim_gpu, name="NVIDIA H100", cc="9.0"))
    assert (report["verdict"], complaints_of(report)) == ("gpu-trained", [])


@pytest.mark.extended
def test_an_xla_fault_fails_it(verify, sim_gpu, tmp_path):
    libdevice = tmp_path / "nvvm" / "libdevice" / "libdevice.10.bc"
    libdevice.parent.mkdir(parents=True)
    libdevice.write_text("damaged")
    report = verify(variables={**gpu_variables(sim_gpu), "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={tmp_path}"})
    assert report["verdict"] == "failed"


@pytest.mark.extended
def test_a_wrong_gradient_outside_xla_is_found(verify, sim_gpu):
    report = verify(variables=gpu_variables(sim_gpu, wrong="pooling backward", wrong_by=1.1))
    assert (report["verdict"], errors_of(report)) == ("failed", ["wrong-results"])
