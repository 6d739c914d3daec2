"""`verify` names each fault's cause first, and its cure works."""

import sys

import pytest

from tests.e2e import faults
from tests.e2e.faults import CPU, GPU, Scene, card, complaints_of, install, rename, repair, set_variable

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made of ELF files")

AUTO = ("--tf", "2.8")
RECENT_CPU = ("--tf", "2.22", "--device", "cpu")
CPU_2_15 = ("--tf", "2.15", "--device", "cpu")
OLD_DRIVER = card(driver="440.33.01", cuda=10020, name="Tesla T4", cc="7.5")
OLD_CARD = card(driver="470.82.01", cuda=11040, name="GeForce GTX 760", cc="3.0")
WIRING_ON = set_variable("TFENV_NO_WIRING", None)
NO_USER_SITE = set_variable("PYTHONNOUSERSITE", "1")
NO_PYTHONPATH = set_variable("PYTHONPATH", None)

# The environment, the fault, its cause, what the finding must name, and the cure.
# Where there is no cure, it would take another driver or card.
FAULTS = {
    "late-cudnn-part": (GPU, faults.remove_cudnn_part, "cudnn-sublibrary-missing", "cnn_infer.so.8", repair),
    "cut-off-library": (GPU, faults.cut_off_cublas, "cuda-library-damaged", "libcublas.so.11", repair),
    "missing-library": (GPU, faults.remove_cusolver, "cuda-library-missing", "libcusolver.so.11", repair),
    "stray-cudnn": (GPU, faults.shadow_cudnn, "cudnn-version-mismatch", "cudnn-8005", WIRING_ON),
    "no-ptxas": (GPU, faults.remove_ptxas, "ptxas-missing", "ptxas", repair),
    "no-libdevice": (GPU, faults.remove_libdevice, "libdevice-missing", "libdevice", repair),
    "no-wiring": (GPU, faults.remove_wiring, "cuda-library-missing", "does not look", repair),
    "numpy-2": (CPU, install("numpy==2.0.2"), "numpy-abi-mismatch", "2.0.2", repair),
    "numpy-2.6": (RECENT_CPU, install("numpy==2.6.0"), "numpy-too-new", "2.6.0", repair),
    "protobuf-4": (CPU, install("protobuf==4.25.3"), "protobuf-mismatch", "4.25.3", repair),
    "keras-2.12": (CPU, install("keras==2.12.0"), "keras-mismatch", "2.12.0", repair),
    "keras-3": (CPU, install("keras==3.3.3"), "keras-mismatch", "3.3.3", repair),
    "keras-3-on-2.15": (CPU_2_15, faults.upgrade_keras, "keras-mismatch", "Keras 2.15", repair),
    "uninstalled": (CPU, faults.uninstall_wrapt, "dependency-missing", "wrapt", repair),
    "old-driver": (GPU, OLD_DRIVER, "driver-too-old", "440.33.01", None),
    "driver-mismatch": (GPU, card(init_error=803, nvml_error=18), "driver-library-mismatch", "differ", None),
    "old-card": (GPU, OLD_CARD, "gpu-too-old", "GTX 760", None),
    "hidden-devices": (GPU, faults.hide_devices, "devices-hidden", "VISIBLE_DEVICES", faults.ask_for_the_cpu),
    "unused-card": (AUTO, card(), "gpu-unused", "built for the CPU", faults.ask_for_the_cpu),
    "null-gpu": (GPU, faults.null_gpu, "wrong-results", "matmul", None),
    "hang": (CPU, faults.hang, "silent-stop", "import stage did not finish", repair),
    "crash": (CPU, faults.crash, "native-crash", "SIGSEGV", repair),
    "own-tensorflow": (CPU, faults.write("tensorflow.py"), "module-shadowed", "tensorflow.py", rename),
    "own-random": (CPU, faults.write("random.py"), "module-shadowed", "random.py", rename),
    "user-site": (CPU, faults.numpy_in_user_site, "user-site-shadowing", "numpy 2.0.2", NO_USER_SITE),
    "pythonpath": (CPU, faults.numpy_on_pythonpath, "module-shadowed", "numpy 2.0.2", NO_PYTHONPATH),
}
IN_CI = ("late-cudnn-part", "numpy-2", "old-driver", "crash")
CASES = [
    pytest.param(*case, id=name, marks=() if name in IN_CI else pytest.mark.extended)
    for name, case in FAULTS.items()
]


@pytest.mark.parametrize(("wanted", "inject", "cause", "named", "cure"), CASES)
def test_the_cause_comes_first_and_its_cure_works(
    tfenv, create, tmp_path, sim_gpu, wanted, inject, cause, named, cure
):
    scene = Scene(tfenv, create(*wanted), tmp_path, sim_gpu)
    inject(scene)

    code, report = scene.verify()
    first = report["findings"][0]
    assert (code, report["verdict"]) == (1, "failed")
    assert (first["id"], first["severity"]) == (cause, "error"), report["findings"]
    assert named in first["summary"] + first["evidence"]

    if cure:
        cure(scene, first["fix"])
        code, report = scene.verify()
        on_cpu = wanted != GPU or "cpu" in scene.options
        assert complaints_of(report) == []
        assert (code, report["verdict"]) == ((0, "cpu-trained") if on_cpu else (3, "gpu-unproven"))
