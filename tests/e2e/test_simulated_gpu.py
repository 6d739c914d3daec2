"""TensorFlow 2.8 on the simulated GPU: the verdict is true for a sound card, and for each fault."""

import json
import re
import subprocess

import pytest

from tests.e2e.faults import complaints_of, errors_of
from tests.shared_libraries import compile_library
from tests.sim_gpu import gpu_variables
from tests.unit.screens import ROWS, count_rows
from tfenv.util.files import delete_tree

# Every cuBLAS and cuDNN call that the probe makes, with its sizes. The first test checks this list.
# CI makes one call of each kind wrong, and `make test-gpu` the others too.
CALLS_IN_CI = [
    "convolution forward 32x1x10x10 by 8x1x3x3",
    "convolution backward filter 32x1x10x10 by 8x1x3x3",
    "gemm NN 2x32x16",
    "pooling backward 32x8x8x8",
]
OTHER_CALLS = [
    "convolution backward data 4x8x10x10 by 16x8x3x3",
    "gemm NT 16x128x32",
    "gemm TN 128x32x16",
    "pooling forward 32x8x8x8",
    "convolution forward 4x8x10x10 by 16x8x3x3",
    "convolution forward 256x1x10x10 by 8x1x3x3",
    "convolution backward filter 4x8x10x10 by 16x8x3x3",
    "gemm NN 32x64x96",
    "gemm NN 16x32x128",
    "gemm NN 16x256x128",
    "gemm NN 2x256x16",
    "gemm NT 2x16x32",
    "gemm TN 16x32x2",
    "pooling forward 256x8x8x8",
]


@pytest.fixture
def verify(tfenv, gpu_env, sim_gpu):
    """Verify the shared GPU environment on a card with these settings, and return the report."""

    def run(*options, variables=None, prefix=gpu_env, **card):
        env = {**gpu_variables(sim_gpu, **card), **(variables or {})}
        done = tfenv("verify", prefix, "--json", *options, env=env)
        report = json.loads(done.stdout)
        assert done.returncode == (1 if report["verdict"] == "failed" else 0), done.stderr
        return {**report, "stderr": done.stderr}

    return run


def statuses(report):
    return {stage["name"]: stage["status"] for stage in report["stages"]}


def warnings_of(report):
    return {finding["id"]: finding for finding in report["findings"] if finding["severity"] == "warning"}


def test_create_picks_the_gpu_by_itself_and_trains_on_it(tfenv, sim_gpu, tmp_path):
    prefix, trace = tmp_path / "env", tmp_path / "trace"
    done = tfenv(
        "create", "--tf", "2.8", "--prefix", prefix, "--json", env=gpu_variables(sim_gpu, trace=trace)
    )
    delete_tree(prefix)
    assert done.returncode == 0, done.stderr
    created = json.loads(done.stdout)
    assert (created["plan"]["device"], created["report"]["verdict"]) == ("gpu", "gpu-trained")
    assert complaints_of(created["report"]) == []

    # With `--json`, the screen goes to standard error, without the command and the closing lines.
    # A terminal erases what says that a step is still running, which a pipe cannot.
    screen = re.sub(r"(?m)^.*(\.\.\.| left|/s|: \d+ (s|min))\n", "", done.stderr)
    rows_left_out = 12
    assert count_rows(screen) + rows_left_out <= ROWS, screen
    assert "libcudnn" not in screen

    calls = [
        line.removeprefix("call ") for line in trace.read_text().splitlines() if line.startswith("call ")
    ]
    assert {call.removesuffix(" GPU:0") for call in calls} == {*CALLS_IN_CI, *OTHER_CALLS}


@pytest.mark.parametrize(
    "call", [*CALLS_IN_CI, *(pytest.param(call, marks=pytest.mark.extended) for call in OTHER_CALLS)]
)
def test_an_error_of_ten_percent_in_one_library_call_is_found(verify, call):
    report = verify(wrong=call, wrong_by=1.1)
    assert (report["verdict"], errors_of(report)) == ("failed", ["wrong-results"])


@pytest.mark.parametrize("factor", [0, pytest.param(10, marks=pytest.mark.extended)])
def test_a_gradient_that_is_zero_or_far_too_large_is_a_wrong_result(verify, factor):
    report = verify(wrong="pooling backward", wrong_by=factor)
    assert (report["verdict"], errors_of(report)) == ("failed", ["wrong-results"])
    assert "the gradient of the convolution's kernel" in report["findings"][0]["evidence"]


@pytest.mark.parametrize("rounding", ["truncate", pytest.param("nearest", marks=pytest.mark.extended)])
def test_tf32_passes(verify, rounding):
    assert verify(tf32=rounding)["verdict"] == "gpu-trained"


def test_no_setting_of_the_users_fails_the_probes_model(verify, tmp_path):
    keras_json = {
        "image_data_format": "channels_first",
        "floatx": "float16",
        "epsilon": 0.4,
        "backend": "theano",
    }
    (tmp_path / "keras.json").write_text(json.dumps(keras_json))
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\n"
        "if '-B' in sys.orig_argv and '-I' not in sys.orig_argv:  # the probe, and not tfenv itself\n"
        "    import tensorflow as tf\n"
        "    tf.keras.mixed_precision.set_global_policy('mixed_float16')\n"
        "    tf.config.experimental.enable_op_determinism()\n"
    )
    variables = {
        "KERAS_HOME": tmp_path,
        "PYTHONPATH": tmp_path,
        "TF_DETERMINISTIC_OPS": "1",
        "TF_USE_LEGACY_KERAS": "1",  # 2.8 does not read it
    }
    report = verify(variables=variables)
    assert (report["verdict"], complaints_of(report)) == ("gpu-trained", [])


def test_a_card_that_trains_only_with_memory_growth_fails_until_the_user_sets_it(verify):
    report = verify(cudnn_needs_mib=2000)
    assert (report["verdict"], errors_of(report)[0]) == ("failed", "memory-growth-required")
    assert "TF_FORCE_GPU_ALLOW_GROWTH=true" in report["findings"][0]["fix"]
    report = verify(cudnn_needs_mib=2000, variables={"TF_FORCE_GPU_ALLOW_GROWTH": "true"})
    assert report["verdict"] == "gpu-trained"


def test_a_failed_step_across_two_cards_is_a_warning(verify):
    """The NCCL inside 2.8 is machine code alone, so it fails on the simulator as it would on an H100."""
    report = verify(count=2, name="NVIDIA H100", cc="9.0")
    assert (report["verdict"], statuses(report)["multi-gpu"]) == ("gpu-trained", "warning")
    assert "multi-gpu-failed" in warnings_of(report)
    assert "GPU:0, GPU:1" in next(it["detail"] for it in report["stages"] if it["name"] == "gradients")
    assert "the driver must compile it the first time" in report["stderr"]


def test_busy_cards_are_named_and_the_free_one_is_tested(verify):
    cards = {
        "count": 4,
        "name": "Hidden,Full,Reserved,Free",
        "used_mib": "0,5500,0,0",
        "exclusive": "0,0,1,0",
    }
    report = verify(**cards, variables={"CUDA_VISIBLE_DEVICES": "1,2,3"})
    assert (report["verdict"], [gpu["name"] for gpu in report["gpus"]]) == ("gpu-trained", ["Free"])
    busy = warnings_of(report)["gpu-busy"]
    assert "GPU number 1 (Full) has only" in busy["evidence"]
    assert "GPU number 2 (Reserved) is reserved by another program." in busy["evidence"]
    assert "CUDA_VISIBLE_DEVICES=3 " in busy["fix"]


@pytest.mark.extended
def test_with_every_card_full_the_verdict_is_failed(verify):
    report = verify(count=2, used_mib=6100)
    assert (report["verdict"], errors_of(report)[0]) == ("failed", "gpu-out-of-memory")


def test_an_xla_fault_is_a_warning_where_keras_trains_without_xla(verify, tmp_path):
    libdevice = tmp_path / "nvvm" / "libdevice" / "libdevice.10.bc"
    libdevice.parent.mkdir(parents=True)
    libdevice.write_text("damaged")
    report = verify(variables={"XLA_FLAGS": f"--xla_gpu_cuda_data_dir={tmp_path}"})
    assert (report["verdict"], statuses(report)["xla"]) == ("gpu-trained", "warning")
    assert statuses(report)["save-load"] == "passed"
    assert "xla-failed" in warnings_of(report)


def test_a_failed_driver_stage_does_not_outweigh_training_on_the_gpu(verify, tmp_path):
    # Only the probe's own check goes through ctypes, so TensorFlow still gets the driver that works.
    broken = compile_library(
        tmp_path / "libcuda.so.1",
        "int cuInit() { return 100; } int cuDriverGetVersion() {} int cuGetErrorName() {}",
    )
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes\n"
        f"load, broken = ctypes.CDLL, {str(broken)!r}\n"
        "ctypes.CDLL = lambda name, **how: load(broken if 'libcuda.so' in str(name) else name, **how)\n"
    )
    report = verify(variables={"PYTHONPATH": tmp_path})
    assert (report["verdict"], statuses(report)["driver"]) == ("gpu-trained", "warning")
    assert list(warnings_of(report)) == ["driver-check-failed"]


TURN_GROWTH_OFF = """
import tensorflow as tf
(gpu,) = tf.config.experimental.list_physical_devices("GPU")
tf.config.experimental.set_memory_growth(gpu, False)
model = tf.keras.Sequential([tf.keras.layers.Conv2D(2, 3, input_shape=(4, 4, 1))])
model.predict(tf.ones((1, 4, 4, 1)), steps=1)
"""


@pytest.mark.extended
@pytest.mark.parametrize("series", ["1.13", "1.15", "2.3"])
def test_an_old_release_gets_memory_growth_unless_the_user_turns_it_off(verify, create, sim_gpu, series):
    prefix = create("--tf", series, "--device", "gpu")
    turing = {"name": "Tesla T4", "cc": "7.5", "cudnn_needs_mib": 2000}
    assert verify(prefix=prefix, **turing)["verdict"] == "gpu-trained"

    report = verify(prefix=prefix, variables={"TF_FORCE_GPU_ALLOW_GROWTH": "false"}, **turing)
    assert errors_of(report)[0] == "memory-growth-required"

    if series != "1.13":  # it has no set_memory_growth
        command = [prefix / "bin" / "python", "-c", TURN_GROWTH_OFF]
        done = subprocess.run(command, env=gpu_variables(sim_gpu, **turing), capture_output=True, text=True)
        assert "CUDNN_STATUS_INTERNAL_ERROR" in done.stderr
