"""`doctor` on described machines. tests/e2e/test_doctor.py reads the simulated driver."""

import json
import os
import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from packaging.version import Version

from tfenv import store
from tfenv.diagnose.doctor.search_path import check_search_path
from tfenv.host.model import DriverProblem, Gpu, Host, OtherCard

LAPTOP = Host("linux-64", avx=True, glibc=Version("2.35"))
WORKSTATION = replace(
    LAPTOP,
    gpus=(Gpu("NVIDIA GeForce RTX 3060", Version("8.6"), 6144),),
    driver="570.86.15",
    driver_cuda=Version("12.8"),
)


@pytest.fixture
def doctor(cli, monkeypatch):
    def run(host, *words, free=10**11):
        monkeypatch.setattr("tfenv.workflows.doctor.detect_host", lambda *_, **__: host)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
        monkeypatch.setenv("LD_LIBRARY_PATH", "")
        monkeypatch.setenv("PATH", "")
        return cli("doctor", *words)

    return run


def troubles(finished):
    findings = json.loads(finished.stdout)["findings"]
    return [(found["id"], found["severity"]) for found in findings if found["severity"] != "info"]


@pytest.mark.parametrize(
    "host",
    [
        LAPTOP,
        WORKSTATION,
        replace(WORKSTATION, wsl=True),
        replace(WORKSTATION, platform="win-64", glibc=None),
    ],
)
def test_a_healthy_machine_has_no_error_or_warning(doctor, host):
    finished = doctor(host, "--json")
    assert (troubles(finished), finished.returncode) == ([], 0)


@pytest.mark.parametrize(
    "problem",
    [
        "driver-missing",
        "driver-library-mismatch",
        "container-no-gpu",
        "wsl-libcuda-missing",
        "driver-unresponsive",
        "driver-error",
    ],
)
def test_a_driver_problem_is_the_one_error(doctor, problem):
    finished = doctor(replace(WORKSTATION, driver_problem=DriverProblem(problem, "as read")), "--json")
    assert (troubles(finished), finished.returncode) == ([(problem, "error")], 1)
    releases = json.loads(finished.stdout)["releases"]
    assert releases["gpu"] == []
    assert "2.8" in releases["cpu"]


@pytest.mark.parametrize(
    ("change", "trouble"),
    [
        ({"avx": False}, ("cpu-no-avx", "error")),
        ({"musl": True, "glibc": None}, ("glibc-too-old", "error")),
        ({"glibc": Version("2.17")}, ("glibc-too-old", "warning")),
        ({"visible_devices": ""}, ("devices-hidden", "warning")),
        ({"driver": "470.82.01", "driver_cuda": Version("11.4")}, ("driver-too-old", "warning")),
        ({"driver": "390.48", "driver_cuda": Version("9.1")}, ("driver-too-old", "error")),
        ({"gpus": (Gpu("GTX 760", Version("3.0")),)}, ("gpu-too-old", "error")),
    ],
)
def test_each_fault_is_named_alone(doctor, change, trouble):
    assert troubles(doctor(replace(WORKSTATION, **change), "--json")) == [trouble]


def test_a_gpu_environment_needs_more_disk_than_a_cpu_one(doctor):
    assert troubles(doctor(WORKSTATION, "--json", free=5 * 10**9)) == [("disk-low", "warning")]
    assert troubles(doctor(LAPTOP, "--json", free=5 * 10**9)) == []


def test_the_summary(doctor):
    host = replace(WORKSTATION, wsl=True, driver="472.12", driver_cuda=Version("11.4"))
    text = doctor(host).stdout
    assert text.splitlines()[:3] == [
        "System          linux-64, WSL2, glibc 2.35, AVX",
        "Card            NVIDIA GeForce RTX 3060, compute capability 8.6, 6144 MiB",
        "Driver          472.12, supports CUDA up to 11.4",
    ]
    assert "Runs on GPU     TensorFlow 2.4 to 2.14\n" in text
    assert "You need an NVIDIA driver only on Windows" in text
    assert '`nvidia-smi` shows "CUDA Version: 11.4". That is the newest CUDA' in text


def test_native_windows_ends_at_its_last_gpu_release(doctor):
    answer = json.loads(doctor(replace(WORKSTATION, platform="win-64", glibc=None), "--json").stdout)
    assert answer["releases"]["gpu"][-1] == "2.10"
    assert "2.11" in answer["releases"]["cpu"]


def test_an_editor_that_selects_another_interpreter(doctor, tmp_path, monkeypatch):
    python = folder_with(tmp_path / "env" / "bin", "python") / "python"
    monkeypatch.setattr(store, "find_project_environment", lambda _: SimpleNamespace(python=python))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tfenv.toml").touch()
    settings_file = folder_with(tmp_path / ".vscode") / "settings.json"
    for chosen, expected in ((python, []), (sys.executable, [("editor-interpreter", "warning")])):
        settings_file.write_text(json.dumps({"python.defaultInterpreterPath": str(chosen)}))
        assert troubles(doctor(LAPTOP, "--json")) == expected


def finding_named(finished, name):
    (found,) = (found for found in json.loads(finished.stdout)["findings"] if found["id"] == name)
    return found


@pytest.mark.parametrize(
    ("platform", "vendor", "named"),
    [
        ("linux-64", "AMD", ["ROCm"]),
        ("linux-64", "Intel", ["intel-extension-for-tensorflow"]),
        ("win-64", "AMD", ["DirectML", "ROCm"]),
        ("win-64", "Intel", ["DirectML", "intel-extension-for-tensorflow"]),
    ],
)
def test_another_vendors_card_gets_the_cpu_and_the_names_of_its_builds(doctor, platform, vendor, named):
    finished = doctor(Host(platform, other_cards=(OtherCard(vendor, "its name"),)), "--json")
    found = finding_named(finished, "card-not-nvidia")
    assert "tfenv will use the CPU" in found["summary"]
    assert all(name in found["fix"] for name in named)
    assert (found["evidence"], finished.returncode) == ("its name", 0)


def test_built_in_graphics_beside_an_nvidia_card_are_not_mentioned(doctor):
    assert "Intel" not in doctor(replace(WORKSTATION, other_cards=(OtherCard("Intel", "Intel UHD"),))).stdout


def test_an_arm_machine_runs_nothing_on_its_gpu(doctor):
    finished = doctor(replace(WORKSTATION, platform="linux-aarch64", avx=None), "--json")
    assert (json.loads(finished.stdout)["releases"]["gpu"], finished.returncode) == ([], 0)
    assert "Jetson" in finding_named(finished, "gpu-unused")["fix"]


def test_an_rtx_50_card_needs_linux_or_wsl2(doctor):
    host = replace(WORKSTATION, gpus=(Gpu("RTX 5090", Version("12.0")),), driver="580.88")
    assert "Runs on GPU     TensorFlow 2.21 to 2.22\n" in doctor(replace(host, wsl=True)).stdout
    on_windows = doctor(replace(host, platform="win-64", glibc=None), "--json")
    assert "WSL2" in finding_named(on_windows, "gpu-too-new")["fix"]


def test_an_h100_with_an_older_driver_is_told_what_a_newer_one_adds(doctor):
    host = replace(WORKSTATION, gpus=(Gpu("H100", Version("9.0")),), driver="535.183.01")
    assert "2.17 to 2.22" in finding_named(doctor(host, "--json"), "driver-too-old")["summary"]


@pytest.mark.parametrize(("old", "new"), [("3.0", "8.6"), ("5.2", "12.0")])
def test_cards_that_share_no_release_are_told_to_choose(doctor, old, new):
    host = replace(WORKSTATION, gpus=(Gpu("old", Version(old)), Gpu("new", Version(new))))
    assert "CUDA_VISIBLE_DEVICES" in finding_named(doctor(host, "--json"), "gpu-too-old")["fix"]


def test_an_old_card_counts_only_while_it_is_visible(doctor):
    gpus = (Gpu("GTX 970", Version("5.2"), uuid="GPU-aa"), Gpu("RTX 3090", Version("8.6"), uuid="GPU-bb"))
    host = replace(WORKSTATION, gpus=gpus)
    assert "CUDA_VISIBLE_DEVICES=GPU-bb" in finding_named(doctor(host, "--json"), "gpu-too-old")["fix"]
    host = replace(host, visible_devices="GPU-bb")
    assert troubles(doctor(host, "--json")) == []
    assert "Visible cards   RTX 3090 (CUDA_VISIBLE_DEVICES='GPU-bb')" in doctor(host).stdout
    assert "Runs on GPU     TensorFlow 2.4 to 2.22\n" in doctor(host).stdout


def folder_with(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).touch()
    return folder.resolve()


def test_stray_copies_are_named_but_an_active_environments_own_are_not(tmp_path):
    stray = folder_with(tmp_path / "cuda", "libcudnn.so.8", "libcudnn.so.8.3.2", "libz.so.1")
    own = folder_with(tmp_path / "env" / "lib", "libcudart.so.11.0")
    path = os.pathsep.join(map(str, (own, stray, tmp_path / "absent", stray)))
    (found,) = check_search_path(LAPTOP, {"LD_LIBRARY_PATH": path, "CONDA_PREFIX": str(own.parent)}, tmp_path)
    assert (found.id, found.severity, found.evidence) == (
        "stray-cuda",
        "warning",
        f"{stray}: libcudnn.so.8.3.2",
    )


def test_windows_searches_path(tmp_path):
    stray = folder_with(tmp_path / "CUDA" / "bin", "cudart64_12.dll")
    (found,) = check_search_path(Host("win-64"), {"PATH": f'"{stray}"'}, tmp_path)
    assert found.summary.startswith("PATH has folders with CUDA")


@pytest.mark.skipif(sys.platform == "win32", reason="the loader's cache holds POSIX paths")
def test_wsl_warns_of_a_linux_driver_and_a_stub(tmp_path):
    folder_with(tmp_path / "usr/lib/wsl/lib", "libcuda.so.1", "libcuda.so.1.1")
    folder_with(tmp_path / "usr/lib64", "libcuda.so.1", "libcuda.so.535.104.05")
    stubs = folder_with(tmp_path / "cuda" / "stubs", "libcuda.so")
    cache = folder_with(tmp_path / "etc") / "ld.so.cache"
    wsl = replace(WORKSTATION, wsl=True)

    cache.write_bytes(b"\0/usr/lib/wsl/lib/libcuda.so.1\0")
    assert list(check_search_path(wsl, {}, tmp_path)) == []

    cache.write_bytes(b"\0/usr/lib/wsl/lib/libcuda.so.1\0/usr/lib64/libcuda.so.1\0")
    found = check_search_path(wsl, {"LD_LIBRARY_PATH": str(stubs)}, tmp_path)
    assert [finding.id for finding in found] == ["stub-libcuda", "wsl-linux-driver"]
    assert list(check_search_path(WORKSTATION, {}, tmp_path)) == []
