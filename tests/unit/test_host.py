import json
import shutil
import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tests.shared_libraries import compile_library
from tests.sim_gpu import driver_variables
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.combine import combine_nodes
from tfenv.host.detect import detect_host
from tfenv.host.events import FrameParser
from tfenv.host.model import Gpu, Host, OtherCard
from tfenv.host.nvidia_smi import parse_smi
from tfenv.host.readings import host_from_readings, parse_readings
from tfenv.host.visible import visible_gpus
from tfenv.standalone import read_host
from tfenv.util import process

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="the simulated driver is for Linux")
RTX_3060 = Gpu("NVIDIA GeForce RTX 3060", Version("8.6"), 6144)


@pytest.fixture
def install_driver(sim_gpu, monkeypatch):
    def install(**card):
        for name, value in driver_variables(sim_gpu, **card).items():
            monkeypatch.setenv(name, value)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return install


@linux_only
@pytest.mark.parametrize("via", [(), ("env",)], ids=["here", "via"])
def test_the_driver_gives_the_cards(install_driver, via):
    install_driver(count=2, driver="460.27.03", cuda=11020)
    host = detect_host(via)
    assert (host.gpus, host.driver, host.driver_cuda) == ((RTX_3060,) * 2, "460.27.03", Version("11.2"))
    assert host.driver_problem is None
    assert host.glibc >= Version("2.17")


@linux_only
def test_a_hidden_card_is_still_a_card(install_driver, monkeypatch):
    install_driver()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    host = detect_host()
    assert (host.gpus, host.visible_devices, host.driver_problem) == ((RTX_3060,), "", None)


@linux_only
@pytest.mark.parametrize("via", [(), ("env",)], ids=["here", "via"])
@pytest.mark.parametrize(
    ("setting", "order", "visible"),
    [("0", "FASTEST_FIRST", "large"), ("0", "PCI_BUS_ID", "small"), ("GPU-1011", "FASTEST_FIRST", "small")],
)
def test_the_driver_says_which_card_is_visible(install_driver, monkeypatch, via, setting, order, visible):
    install_driver(name="small,large", cc="5.2,8.6")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", setting)
    monkeypatch.setenv("CUDA_DEVICE_ORDER", order)
    host = detect_host(via)
    uuids = {gpu.name: gpu.uuid for gpu in host.gpus}
    assert list(uuids) == ["small", "large"]
    assert [(gpu.name, gpu.uuid) for gpu in visible_gpus(host)] == [(visible, uuids[visible])]
    assert host.selected_gpus is not None


@linux_only
def test_nvidia_smi_gives_the_uuids_that_select_a_card(install_driver, monkeypatch):
    install_driver(name="small,large", cc="5.2,8.6")
    monkeypatch.delenv("LD_LIBRARY_PATH")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1011")
    if read_host.read_system()["nvml"]:
        pytest.skip("this machine has a real driver")
    assert [gpu.name for gpu in visible_gpus(detect_host())] == ["small"]


BROKEN_LIBCUDA = "int cuDriverGetVersion() { return 0; } int cuInit() { return 100; } int cuGetErrorName() {}"


@linux_only
def test_the_driver_is_the_copy_that_the_loader_takes(install_driver, sim_gpu, tmp_path, monkeypatch):
    install_driver()
    # The loader passes over a library that is for another processor.
    foreign = compile_library(tmp_path / "libcuda.so.1", BROKEN_LIBCUDA)
    content = bytearray(foreign.read_bytes())
    content[4] = 1  # ELFCLASS32
    foreign.write_bytes(content)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}:{sim_gpu / 'driver'}")
    host = detect_host()
    assert host.driver_problem is None
    assert host.driver_library == str((sim_gpu / "driver" / "libcuda.so.1").resolve())


@linux_only
@pytest.mark.parametrize("windows_copy_first", [True, False])
def test_of_two_copies_in_the_loaders_cache_the_first_entry_wins(
    install_driver, sim_gpu, tmp_path, monkeypatch, windows_copy_first
):
    """WSL2 has two if Ubuntu's own libcuda is installed. The cache stores paths in another order."""
    install_driver()
    monkeypatch.delenv("LD_LIBRARY_PATH")
    folders = [
        tmp_path / "wsl" / "lib",
        compile_library(tmp_path / "ubuntu/libcuda.so.1", BROKEN_LIBCUDA).parent,
    ]
    shutil.copytree(sim_gpu / "driver", folders[0])
    (tmp_path / "conf").write_text("\n".join(map(str, folders if windows_copy_first else folders[::-1])))
    # The cache is replaced only inside a mount namespace of the launcher's own.
    script = (
        'mount -t tmpfs none /var/cache && /sbin/ldconfig -X -f "$0/conf" -C "$0/cache" '
        '&& mount --bind "$0/cache" /etc/ld.so.cache && exec "$@"'
    )
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(tmp_path)]
    if not shutil.which("unshare") or subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no mount namespace")
    host = detect_host(launcher)
    assert ("/wsl/" in host.driver_library) == windows_copy_first
    assert (host.driver_problem is None) == windows_copy_first


@linux_only
@pytest.mark.parametrize(
    ("card", "problem"),
    [
        ({"nvml_error": 18}, "driver-library-mismatch"),
        ({"init_error": 803}, "driver-library-mismatch"),
        ({"init_error": 999}, "driver-error"),
    ],
)
def test_a_broken_driver_is_named(install_driver, card, problem):
    install_driver(**card)
    assert detect_host().driver_problem.id == problem


@linux_only
@pytest.mark.parametrize("via", [(), ("env",)], ids=["here", "via"])
def test_nvidia_smi_is_the_fallback(install_driver, monkeypatch, via):
    install_driver(name="Tesla T4", cc="7.5", driver="470.82.01")
    monkeypatch.delenv("LD_LIBRARY_PATH")
    if read_host.read_system()["nvml"]:
        pytest.skip("this machine has a real driver")
    host = detect_host(via)
    assert (host.gpus, host.driver) == ((Gpu("Tesla T4", Version("7.5"), 6144),), "470.82.01")
    assert host.driver_problem is None


@linux_only
@pytest.mark.parametrize("via", [(), ("env",)], ids=["here", "via"])
@pytest.mark.parametrize(("fault", "said"), [("for (;;) pause()", "did not answer"), ("abort()", "crashed")])
def test_a_driver_that_hangs_or_crashes_does_not_take_tfenv_with_it(tmp_path, monkeypatch, via, fault, said):
    compile_library(tmp_path / "libnvidia-ml.so.1", f"int nvmlInit_v2() {{ {fault}; }}")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    problem = detect_host(via, timeout=3 if "pause" in fault else 60).driver_problem
    assert problem.id == "driver-unresponsive"
    assert said in problem.evidence


def test_a_machine_with_no_driver_starts_no_child(monkeypatch, tmp_path):
    monkeypatch.setattr(
        read_host, "read_system", lambda: {"system": "darwin", "machine": "arm64", "macos": "14.2.1"}
    )
    monkeypatch.setattr(process, "run_child", None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert detect_host() == Host("osx-arm64", macos=Version("14.2"))


def test_a_launcher_that_does_not_exist_is_refused():
    with pytest.raises(BadRequest, match="Cannot run no-such-launcher"):
        detect_host(["no-such-launcher"])


def test_a_launcher_that_fails_is_quoted():
    with pytest.raises(TfenvError, match="status 1, and no node answered") as failure:
        detect_host([sys.executable, "-c", "raise SystemExit('srun: error: Invalid partition name')"])
    assert "Invalid partition name" in failure.value.context


PCI_CARD = {
    "sys/bus/pci/devices/0000:01:00.0/vendor": "0x10de\n",
    "sys/bus/pci/devices/0000:01:00.0/class": "0x030000\n",
    "sys/bus/pci/devices/0000:01:00.0/device": "0x2503\n",
    "sys/bus/pci/devices/0000:01:00.1/vendor": "0x10de\n",
    "sys/bus/pci/devices/0000:01:00.1/class": "0x040300\n",
    "usr/share/misc/pci.ids": "1002  AMD\n\t2503  [Other]\n10de  NVIDIA\n\t2503  GA106 [GeForce RTX 3060]\n",
}
WSL = {"proc/sys/kernel/osrelease": "5.15.90.1-microsoft-standard-WSL2\n"}
WSL_DRIVER = {**WSL, "usr/lib/wsl/lib/libcuda.so.1": ""}
LINUX_DRIVER = {"usr/lib64/libcuda.so.1": ""}
NO_DEVICE = {"cuda": {"code": 100, "error": "CUDA_ERROR_NO_DEVICE", "cuda": 12020}}
NOT_LOADED = {**NO_DEVICE, "nvml": {"code": 9, "error": "Driver Not Loaded"}}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def read(files, **driver):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return host_from_readings({"system": read_host.read_system(str(tmp_path)), **driver})

    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return read


@linux_only
@pytest.mark.parametrize(
    ("files", "driver", "problem"),
    [
        pytest.param({}, {}, None, id="no-card"),
        pytest.param(LINUX_DRIVER, NOT_LOADED, None, id="login-node-with-driver-files"),
        pytest.param({".dockerenv": ""}, {}, None, id="container-on-a-machine-with-no-card"),
        pytest.param(WSL, {}, None, id="wsl-with-no-card"),
        pytest.param(PCI_CARD, {}, "driver-missing", id="card-alone"),
        pytest.param(PCI_CARD | LINUX_DRIVER, NOT_LOADED, "driver-missing", id="module-not-loaded"),
        pytest.param(PCI_CARD | {".dockerenv": ""}, {}, "container-no-gpu", id="container"),
        pytest.param(WSL_DRIVER, {}, "wsl-libcuda-missing", id="wsl-out-of-reach"),
        pytest.param(WSL_DRIVER | LINUX_DRIVER, NO_DEVICE, "wsl-libcuda-missing", id="wsl-linux-driver"),
    ],
)
def test_a_card_is_found_without_its_driver(machine, files, driver, problem):
    host = machine(files, **driver)
    assert (host.driver_problem and host.driver_problem.id) == problem
    assert host.has_nvidia_card == bool(problem)


@linux_only
def test_the_system_is_read_from_its_files(machine):
    module = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.14  Release Build\n"
    files = {"proc/cpuinfo": "flags\t: sse2 avx_vnni\n", "proc/driver/nvidia/version": module}
    host = machine(PCI_CARD | files, nvml={"code": 18, "error": "Driver/library version mismatch"})
    assert (host.gpus, host.avx, host.driver) == ((Gpu("NVIDIA GeForce RTX 3060"),), False, "550.54.14")
    assert "550.54.14" in host.driver_problem.evidence


@linux_only
@pytest.mark.parametrize(
    ("vendor", "kind", "found"),
    [
        ("1002", "0x030000", [OtherCard("AMD", "AMD card (PCI 1002:73bf)")]),
        ("1002", "0x120000", [OtherCard("AMD", "AMD card (PCI 1002:73bf)")]),
        ("8086", "0x030000", [OtherCard("Intel", "Intel card (PCI 8086:73bf)")]),
        ("8086", "0x020000", []),
        ("1a03", "0x030000", []),
    ],
)
def test_another_vendors_card_is_found(machine, vendor, kind, found):
    files = {"vendor": f"0x{vendor}\n", "class": f"{kind}\n", "device": "0x73bf\n"}
    host = machine({f"sys/bus/pci/devices/0000:03:00.0/{name}": text for name, text in files.items()})
    assert (list(host.other_cards), host.has_nvidia_card) == (found, False)


def test_windows_lists_the_display_cards_of_each_vendor(monkeypatch):
    devices = {
        r"PCI\VEN_10DE&DEV_2503\1": ("CC_0300", "@oem1.inf,%a%;NVIDIA GeForce RTX 3060"),
        r"PCI\VEN_10DE&DEV_228E\2": ("CC_0403", "High Definition Audio Controller"),
        r"PCI\VEN_1002&DEV_73BF\3": ("CC_0300", "@oem2.inf,%b%;AMD Radeon RX 6800"),
        r"PCI\VEN_8086&DEV_56A0\4": ("CC_0300", "Microsoft Basic Display Adapter"),
        r"PCI\VEN_15AD&DEV_0405\5": ("CC_0300", "VMware SVGA 3D"),
    }

    def list_devices(bus, buffer, size, flags):
        text = "\0".join(devices)
        buffer[: len(text)] = text
        return 0

    registry = SimpleNamespace(
        HKEY_LOCAL_MACHINE=None,
        OpenKey=lambda _, path: nullcontext(devices[path.partition("Enum\\")[2]]),
        QueryValueEx=lambda key, name: (key[1] if name == "DeviceDesc" else [key[0]], None),
    )
    windll = SimpleNamespace(cfgmgr32=SimpleNamespace(CM_Get_Device_ID_ListW=list_devices))
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(read_host.ctypes, "windll", windll, raising=False)
    monkeypatch.setattr(read_host, "sys", SimpleNamespace(platform="win32"))
    assert read_host._windows_cards() == [
        ("NVIDIA", "NVIDIA GeForce RTX 3060"),
        ("AMD", "AMD Radeon RX 6800"),
        ("Intel", "Intel card (Microsoft Basic Display Adapter)"),
    ]


@linux_only
def test_the_loaders_cache_leads_to_the_64_bit_driver(machine):
    cache = "\0/opt/i386/libcuda.so.1\0/opt/nvidia/libcuda.so.1\0"
    host = machine({"etc/ld.so.cache": cache, "opt/i386/libcuda.so.1": "", "opt/nvidia/libcuda.so.1": ""})
    assert host.driver_library.endswith("/nvidia/libcuda.so.1")


def test_an_old_nvidia_smi_gives_no_capability():
    refusal = 'Field "compute_cap" is not a valid field to query.\n'
    assert parse_smi("Tesla K80, 470.82.01, 11441\nGB10, 470.82.01, [N/A]\n", refusal)["gpus"] == [
        ["Tesla K80", 0, 0, 11441],
        ["GB10", 0, 0, 0],
    ]


def test_several_nodes_count_as_the_least_of_them():
    old = Host("linux-64", (Gpu("V100", Version("7.0")),), "470.82.01", glibc=Version("2.28"))
    new = Host("linux-64", (RTX_3060,), "470.103.01", glibc=Version("2.17"))
    host = combine_nodes([new, old, new])
    assert (host.gpus, host.driver, host.glibc) == (new.gpus + old.gpus, "470.82.01", Version("2.17"))


PIECES = st.sampled_from(
    ["T4, ", "470.82, ", "12", "\n", "8.6", "[N/A]", '{"nvml": {', "}", " $", " exit ", "²"]
)
NOISE = st.lists(PIECES | st.text(max_size=5)).map("".join)


@given(NOISE, NOISE)
def test_no_output_gives_a_traceback(cards, capabilities):
    system = json.dumps({"system": {"system": "linux", "machine": "x86_64"}})
    readings = parse_readings(f"{cards}\n{system}\n")
    assert host_from_readings({**readings, "smi": parse_smi(cards, capabilities)}).platform == "linux-64"
    for kind in ("output", "exit"):
        event = FrameParser().parse(f"@tfenv-node a 1 {kind} job {cards} $")
        assert event is None or event.node == "a"
