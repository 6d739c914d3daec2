"""What `explain` concludes, and how it says so."""

import json

import pytest

from tfenv.diagnose.explain import explain_log, explain_text

STAMP = "2023-05-17 14:39:30.489082: W dso_loader.cc:64] "
NO_ALGORITHM = "UnknownError: Failed to get convolution algorithm. This is probably because cuDNN failed\n"
NO_HANDLE = f"{STAMP}Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR\n"
NOISE = f"{STAMP}Unable to register cuDNN factory: Attempting to register\n{STAMP}Could not find TensorRT\n"


def missing(*names):
    return "".join(f"{STAMP}Could not load dynamic library '{name}'; dlerror: not found\n" for name in names)


def errors(text):
    return [finding.id for finding in explain_log([text]).findings if finding.severity == "error"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (NO_ALGORITHM + missing("cudnn64_7.dll"), "cuda-library-missing"),
        (NO_HANDLE + "failed to allocate 2G: CUDA_ERROR_OUT_OF_MEMORY\n" + NO_ALGORITHM, "gpu-out-of-memory"),
        (
            "Loaded runtime CuDNN library: 7.6.5 but source was compiled with: 8.1.0\n" + NO_HANDLE,
            "cudnn-version-mismatch",
        ),
        (
            missing("libcudart.so.11.0") + "TypeError: Descriptors cannot be created directly",
            "protobuf-mismatch",
        ),
        ("Could not locate zlibwapi.dll\nThe kernel appears to have died", "zlibwapi-missing"),
        (
            "Loaded cuDNN version 8100\nCould not load library cudnn_cnn_infer64_8.dll. Error code 126",
            "cudnn-sublibrary-missing",
        ),
        ("OOM when allocating tensor with shape[9] on device:CPU:0 by allocator cpu", "host-out-of-memory"),
        (NOISE + "libdevice not found at ./libdevice.10.bc\nJIT compilation failed.", "libdevice-missing"),
    ],
)
def test_the_root_cause_replaces_its_symptoms(text, cause):
    assert errors(text) == [cause]


@pytest.mark.parametrize(
    "text",
    [
        NOISE,
        missing("libnvinfer.so.7", "libnvinfer_plugin.so.7"),
        missing("libcudart.so.11.0"),
        missing("cudart64_110.dll", "nvcuda.dll") + "failed call to cuInit: UNKNOWN ERROR (303)",
        "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected",
        "libcuda reported version is: 535.104.5\nkernel reported version is: 535.104.5",
        "Loaded cuDNN version 8100\n10/10 - 1s 2ms/step - loss: 0.1\nProcess finished with exit code 0",
        "RuntimeWarning: numpy.dtype size changed, may indicate binary incompatibility. Expected 96, got 88",
    ],
)
def test_noise_gets_no_error(text):
    assert errors(text) == []


@pytest.mark.parametrize(
    ("text", "suggested", "command"),
    [
        (missing("cudart64_110.dll", "cusolver64_11.dll"), "2.5 to 2.10, tested with CUDA 11.2 and", "2.10"),
        (
            missing("libcudart.so.11.0", "libcusolver.so.10"),
            "2.4, tested with CUDA 11.0 and cuDNN 8.0",
            "2.4",
        ),
        ("ImportError: libcublas.so.10.0: cannot open shared object file", "1.13 to 2.0,", "2.0"),
        ("TensorFlow version: 2.8.0\n" + missing("libcudnn.so.8"), "2.8, tested with CUDA 11.2", "2.8"),
        ("Loaded runtime CuDNN library: 8.1.0 but source was compiled with: 8.6.0.", "2.12 to 2.13,", "2.13"),
    ],
)
def test_the_fix_uses_the_versions_in_the_log(text, suggested, command):
    first = explain_text(text)[0]
    assert f"TensorFlow {suggested}" in first.summary
    assert f"`tfenv create --tf {command} --device gpu`" in first.fix


def test_a_caller_that_knows_the_release_overrides_the_log():
    assert "--tf 2.6 " in explain_text(missing("libcudnn.so.8"), values={"tensorflow": "2.6.5"})[0].fix


def test_a_missing_wheel_names_the_pythons_that_have_one():
    first = explain_text("ERROR: No matching distribution found for tensorflow==2.8.0")[0]
    assert "Python 3.7 to 3.10" in first.summary


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("找不到指定的模块。", "vc-runtime-missing"),
        ("Le module spécifié est introuvable.", "vc-runtime-missing"),
        ("Не найден указанный модуль.", "vc-runtime-missing"),  # noqa: RUF001
        ("动态链接库(DLL)初始化例程失败。", "cpu-no-avx"),
        ("Eine DLL-Initialisierungsroutine ist fehlgeschlagen.", "cpu-no-avx"),
        ("Error en una rutina de inicialización de biblioteca de vínculos dinámicos (DLL).", "cpu-no-avx"),
    ],
)
def test_windows_is_understood_in_other_languages(words, cause):
    assert errors(f"ImportError: DLL load failed while importing _pywrap_tensorflow_internal: {words}") == [
        cause
    ]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Epoch 1/10\n\n -1073740791 (0xC0000409)", "native-crash"),
        (f"{STAMP}Loaded cuDNN version 8302", "silent-stop"),
        (f"{STAMP}Created TensorFlow device (device: 0, compute capability: 7.5)\n", "silent-stop"),
        (f"An error ocurred while starting the kernel{STAMP}opened cudnn64_8.dll", "silent-stop"),
    ],
)
def test_a_log_that_does_not_show_the_cause_says_so(text, first):
    finding = explain_log([text]).findings[0]
    assert finding.id == first
    assert "The log does not show why" in finding.summary
    assert "usual causes" in finding.summary
    assert "`tfenv verify`" in finding.fix


def test_the_end_of_a_watched_process_proves_nothing():
    assert explain_text("Loaded cuDNN version 8100") == []
    assert [finding.id for finding in explain_text("Loaded cuDNN version 8100", exit_code=-11)] == [
        "native-crash"
    ]


def test_the_whole_text_of_each_finding(cli, tmp_path):
    log = tmp_path / "train.log"
    log.write_text(f"{STAMP}Could not find TensorRT\nCould not locate zlibwapi.dll.\nexit code -1073740791\n")
    findings = json.loads(cli("explain", log, "--json").stdout)["findings"]
    assert [(finding["summary"], finding["evidence"], finding["fix"]) for finding in findings] == [
        (
            "cuDNN needs zlibwapi.dll, and Windows cannot find it. That file does not come with cuDNN.",
            "Could not locate zlibwapi.dll.",
            "Run `tfenv create --device gpu` to build an environment with every DLL that cuDNN needs. Or put "
            "the 64-bit zlibwapi.dll in a folder on PATH. It is in conda-forge's package `libzlib-wapi`.",
        ),
        (
            "TensorRT is not installed. Only TF-TRT needs it, an optional tool that makes trained models "
            "faster.",
            f"{STAMP}Could not find TensorRT",
            "Nothing to do.",
        ),
        (
            "The program ended with exit code -1073740791 (0xC0000409, STATUS_STACK_BUFFER_OVERRUN: a "
            "library stopped the program; this is rarely a real buffer overrun).",
            "exit code -1073740791",
            "Fix any problems that are listed above. There is nothing else to do.",
        ),
    ]


def test_an_unknown_error_is_not_blamed_on_the_noise(cli, tmp_path):
    log = tmp_path / "train.log"
    log.write_text(f"{NOISE}Traceback (most recent call last):\n  File 'a.py'\nKeyError: 'label'\n")
    assert cli("explain", log).stdout.startswith(
        "tfenv does not know the cause of this error:\n  KeyError: 'label'"
    )
    answer = json.loads(cli("explain", log, "--json").stdout)
    assert answer["unexplained"] == "KeyError: 'label'"
    assert {finding["id"] for finding in answer["findings"]} == {"harmless"}


@pytest.mark.parametrize(
    ("code", "first"),
    [
        ("-1073740791", "native-crash"),
        ("0xC0000409", "native-crash"),
        ("3221226505", "native-crash"),
        ("132", "cpu-no-avx"),
        ("137", "host-out-of-memory"),
        ("139", "native-crash"),
        ("SIGTERM", "exit-code"),
    ],
)
def test_a_bare_exit_code_is_enough(cli, tmp_path, code, first):
    (tmp_path / "code.txt").write_text(f"{code}\n")
    for words in ([code], [f"--exit-code={code}"], [tmp_path / "code.txt"]):
        assert json.loads(cli("explain", "--json", *words).stdout)["findings"][0]["id"] == first
