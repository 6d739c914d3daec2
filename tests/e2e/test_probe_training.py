"""The probe's code for several devices, on two CPU devices of real TensorFlow."""

import json
import subprocess

from tfenv import standalone
from tfenv.platforms import interpreter_in

TWO_DEVICES = """
import json, sys
import tensorflow as tf
sys.path.append(sys.argv[1])
from probe.main import Probe, run_stage

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
events = []
probe = Probe({"expect_gpu": False, "cuda": None}, events.append)
run_stage(probe, "import")
probe.devices = ["CPU:0", "CPU:1"]
for name in ("matmul", "convolution", "gradients", "training", "save-load", "xla", "multi-gpu"):
    run_stage(probe, name)
probe.devices = ["GPU:7"]  # soft placement moves the work to another device without a word
run_stage(probe, "matmul")
print(json.dumps(events))
"""


def test_each_device_is_tested_then_all_together_and_a_silent_fallback_fails(cpu_env):
    command = [interpreter_in(cpu_env), "-B", "-c", TWO_DEVICES, standalone.FOLDER]
    events = json.loads(subprocess.check_output(command).splitlines()[-1])
    *results, fallback = [event for event in events if "status" in event]
    facts = {name: value for event in events for name, value in event["facts"].items()}
    assert [event["status"] for event in results] == ["passed"] * 8, results
    assert list(facts["losses"]) == ["CPU:0", "CPU:1"]
    assert all(after < before / 2 for before, after in facts["losses"].values())
    assert facts["mirrored"] == 2
    assert fallback["status"] == "failed"
    assert "not on GPU:7" in fallback["detail"]


def test_the_name_of_the_temporary_folder_does_not_fail_saving(tfenv, cpu_env, tmp_path):
    """PBS gives each job of an array a folder with brackets, which TensorFlow takes for a pattern."""
    folder = tmp_path / "pbs.1234[7].Zoë"
    folder.mkdir()
    report = json.loads(tfenv("verify", cpu_env, "--json", env={"TMPDIR": folder}).stdout)
    assert report["verdict"] == "cpu-trained"
