"""Raw readings of the machine that runs this file, as lines of JSON.

It also runs on a cluster's nodes, in any Python from 3.6, with the standard library alone.
`read_system` is safe in any process. The driver can hang or crash, so it is asked in a child.
"""

import ctypes
import glob
import json
import os
import platform
import re
import sys
from typing import Any, Callable, Dict, List, Optional, Tuple

Readings = Dict[str, Any]
Card = Tuple[str, str]  # the vendor, and the name

_VENDORS = {"10de": "NVIDIA", "1002": "AMD", "8086": "Intel"}  # by their PCI ids
_WSL_LIBRARIES = "usr/lib/wsl/lib"
_CUDA, _NVML = ("nvcuda.dll", "nvml.dll") if os.name == "nt" else ("libcuda.so.1", "libnvidia-ml.so.1")


def read_system(root: str = "/") -> Readings:
    readings: Readings = {
        "system": sys.platform,
        "machine": platform.machine(),
        "visible_devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "device_order": os.environ.get("CUDA_DEVICE_ORDER"),
    }
    reader = {"win32": _read_windows, "darwin": _read_macos}.get(sys.platform, _read_linux)
    readings.update(reader(root))
    return readings


def _text(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _matches(root: str, pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(root), pattern)))


def _read_linux(root: str) -> Readings:
    flags = re.search(r"^flags\s*:(.*)", _text(root, "proc/cpuinfo"), re.M)
    module = re.search(r"Kernel Module.*?\s(\d+\.[\d.]+)", _text(root, "proc/driver/nvidia/version"))
    glibc = _glibc()
    kernel = _text(root, "proc/sys/kernel/osrelease").lower()
    return {
        "avx": "avx" in flags.group(1).split() if flags else None,
        "glibc": glibc,
        "musl": glibc is None and bool(_matches(root, "lib/ld-musl-*")),
        "wsl": "microsoft" in kernel,
        "wsl_driver": any(
            _matches(root, it) for it in (_WSL_LIBRARIES + "/libcuda.so*", "usr/lib/wsl/drivers/nv*/nvcuda*")
        ),
        "container": _in_container(root),
        **_by_vendor(_linux_cards(root)),
        "kernel_module": module.group(1) if module else None,
        "libcuda": _linux_library(root, "libcuda.so.1"),
        "nvml": _linux_library(root, "libnvidia-ml.so.1"),
    }


def _glibc() -> Optional[str]:
    try:
        found = re.match(r"glibc (\d+\.\d+)", getattr(os, "confstr")("CS_GNU_LIBC_VERSION") or "")  # noqa: B009
    except (AttributeError, OSError, ValueError):
        return None
    return found.group(1) if found else None


def _in_container(root: str) -> bool:
    marks = (".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io")
    return any(os.path.exists(os.path.join(root, mark)) for mark in marks) or bool(
        re.search(r"/(docker|kubepods|lxc|libpod)[/.-]", _text(root, "proc/1/cgroup"))
    )


def _by_vendor(cards: List[Card]) -> Readings:
    return {
        "cards": [name for vendor, name in cards if vendor == "NVIDIA"],
        "other_cards": [[vendor, name] for vendor, name in cards if vendor != "NVIDIA"],
    }


def _linux_cards(root: str) -> List[Card]:
    cards = []
    for device in _matches(root, "sys/bus/pci/devices/*"):
        vendor_id = _text(device, "vendor").strip()[2:]
        if vendor_id not in _VENDORS:
            continue
        # Class 03 is a display or 3D controller; these vendors also make audio chips and bridges.
        # AMD's data-centre cards are in class 12, the accelerators.
        card_classes = ("0x03", "0x12") if _VENDORS[vendor_id] == "AMD" else ("0x03",)
        if _text(device, "class").startswith(card_classes):
            known = _text(root, "proc/driver/nvidia/gpus", os.path.basename(device), "information")
            model = re.search(r"^Model:\s*(.+)", known, re.M)
            name = (
                model.group(1) if model else _pci_name(root, vendor_id, _text(device, "device").strip()[2:])
            )
            cards.append((_VENDORS[vendor_id], name))
    return cards


def _pci_name(root: str, vendor_id: str, device_id: str) -> str:
    vendor = _VENDORS[vendor_id]
    # Nearly every laptop has an Intel or AMD card, and the list of names is too large to read at each start.
    if vendor == "NVIDIA":
        names = _text(root, "usr/share/misc/pci.ids") or _text(root, "usr/share/hwdata/pci.ids")
        devices = re.search(r"^" + vendor_id + r" .*\n((?:[\t#].*\n)*)", names, re.M)
        name = devices and re.search(r"^\t" + re.escape(device_id) + r" .*\[(.+)\]", devices.group(1), re.M)
        if name:
            return "NVIDIA " + name.group(1)
    return "{} card (PCI {}:{})".format(vendor, vendor_id, device_id)


def _linux_library(root: str, name: str) -> Optional[str]:
    """Find a copy of a library without loading it. Of several copies, the loader may choose another."""
    folders = [it for it in os.environ.get("LD_LIBRARY_PATH", "").split(":") if it]
    cached = re.findall(r"\0(/[^\0]*)/" + re.escape(name) + r"(?=\0)", _text(root, "etc/ld.so.cache"))
    usual = ["usr/lib64", "usr/lib/{}-linux-gnu".format(platform.machine()), "usr/lib"]
    folders += [
        os.path.join(root, it.lstrip("/")) for it in cached + usual if not re.search("i386|lib32", it)
    ]
    return _first_file(folders, name)


def _first_file(folders: List[str], name: str) -> Optional[str]:
    return next(filter(os.path.isfile, (os.path.join(folder, name) for folder in folders)), None)


def _read_macos(root: str) -> Readings:
    def sysctl(name: bytes) -> bytes:
        value, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
        ctypes.CDLL(None).sysctlbyname(name, value, ctypes.byref(size), None, ctypes.c_size_t(0))
        return value.value

    # platform.mac_ver says 10.16 for every later version in a Python built with an old SDK.
    return {
        "macos": sysctl(b"kern.osproductversion").decode() or platform.mac_ver()[0],
        "avx": sysctl(b"hw.optional.avx1_0") == b"\x01" if platform.machine() == "x86_64" else None,
    }


def _read_windows(root: str) -> Readings:
    if sys.platform != "win32":
        return {}
    folders = [os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")]
    folders += os.environ.get("PATH", "").split(os.pathsep)
    # Drivers from before 2019 keep NVML here.
    folders.append(os.path.join(os.environ.get("PROGRAMFILES", ""), "NVIDIA Corporation", "NVSMI"))
    saved_registers = getattr(ctypes.windll.kernel32, "GetEnabledXStateFeatures", None)
    return {
        "avx": bool(saved_registers() & 4) if saved_registers else None,
        **_by_vendor(_windows_cards()),
        "libcuda": _first_file(folders, _CUDA),
        "nvml": _first_file(folders, _NVML),
    }


def _windows_cards() -> List[Card]:
    """The registry remembers cards that are long gone, so the device manager says which are present."""
    if sys.platform != "win32":
        return []
    import winreg

    present_on_bus = 0x101
    found = ctypes.create_unicode_buffer(1 << 18)
    if ctypes.windll.cfgmgr32.CM_Get_Device_ID_ListW("PCI", found, len(found), present_on_bus) != 0:
        return []
    cards = []
    for device, vendor_id in re.findall(r"(PCI\\VEN_(\w{4})[^\0]+)", "".join(found), re.I):
        vendor = _VENDORS.get(vendor_id.lower())
        if vendor is None:
            continue
        try:
            with winreg.OpenKey(
                winreg.HKEY_LOCAL_MACHINE, "SYSTEM\\CurrentControlSet\\Enum\\" + device
            ) as key:
                if any("CC_03" in kind for kind in winreg.QueryValueEx(key, "CompatibleIDs")[0]):
                    name = winreg.QueryValueEx(key, "DeviceDesc")[0].rpartition(";")[2]
                    cards.append((vendor, name if vendor in name else "{} card ({})".format(vendor, name)))
        except OSError:
            continue
    return cards


def _string(function: Any, *leading: Any) -> str:
    text = ctypes.create_string_buffer(256)
    function(*leading, text, len(text))
    return text.value.decode(errors="replace")


def _read_nvml(nvml: Any) -> Readings:
    """NVML sees every card, whatever CUDA_VISIBLE_DEVICES says."""
    code = nvml.nvmlInit_v2()
    if code != 0:
        nvml.nvmlErrorString.restype = ctypes.c_char_p
        return {"code": code, "error": nvml.nvmlErrorString(code).decode(errors="replace")}
    count, cuda = ctypes.c_uint(), ctypes.c_int()
    nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
    nvml.nvmlSystemGetCudaDriverVersion(ctypes.byref(cuda))
    gpus = []
    for index in range(count.value):
        card, major, minor = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_int()
        memory = (ctypes.c_uint64 * 3)()
        if nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(card)) != 0:
            continue  # a job may use only its own cards
        nvml.nvmlDeviceGetCudaComputeCapability(card, ctypes.byref(major), ctypes.byref(minor))
        nvml.nvmlDeviceGetMemoryInfo(card, memory)
        name, uuid = _string(nvml.nvmlDeviceGetName, card), _string(nvml.nvmlDeviceGetUUID, card)
        gpus.append([name, major.value, minor.value, memory[0] >> 20, uuid])
    return {"code": 0, "driver": _string(nvml.nvmlSystemGetDriverVersion), "cuda": cuda.value, "gpus": gpus}


def _cuda_uuid(cuda: Any, card: Any) -> str:
    """Return a card's UUID as `nvidia-smi -L` prints it, or nothing if the driver is too old to say."""
    raw = ctypes.create_string_buffer(16)
    if not hasattr(cuda, "cuDeviceGetUuid") or cuda.cuDeviceGetUuid(raw, card) != 0:
        return ""
    digits = raw.raw.hex()
    return "-".join(("GPU", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def _read_cuda(cuda: Any) -> Readings:
    """CUDA lists only the cards that CUDA_VISIBLE_DEVICES selects, in the order that programs see."""
    version, count, error = ctypes.c_int(), ctypes.c_int(), ctypes.c_char_p()
    cuda.cuDriverGetVersion(ctypes.byref(version))
    code = cuda.cuInit(0)
    if code != 0:
        cuda.cuGetErrorName(code, ctypes.byref(error))
        return {"code": code, "error": (error.value or b"an error").decode(), "cuda": version.value}
    cuda.cuDeviceGetCount(ctypes.byref(count))
    gpus = []
    for index in range(count.value):
        card, major, minor, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
        name = ctypes.create_string_buffer(256)
        cuda.cuDeviceGet(ctypes.byref(card), index)
        cuda.cuDeviceGetName(name, len(name), card)
        cuda.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), card)
        cuda.cuDeviceTotalMem_v2(ctypes.byref(memory), card)
        model = name.value.decode(errors="replace")
        gpus.append([model, major.value, minor.value, memory.value >> 20, _cuda_uuid(cuda, card)])
    return {"code": 0, "cuda": version.value, "gpus": gpus}


def _ask_driver(name: str, found_at: str, reader: Callable[[Any], Readings]) -> Readings:
    """Load one of the driver's libraries as TensorFlow does, and add which file that was to its readings."""
    if sys.platform == "win32":
        return reader(ctypes.CDLL(found_at))
    # Only the loader knows which copy wins, as when WSL2 has Ubuntu's own libcuda beside that of Windows.
    library = ctypes.CDLL(name)
    file_pattern = r" (/.*/" + re.escape(name.rpartition(".")[0]) + r"[.\d]*)$"
    mapped = re.findall(file_pattern, _text("/proc/self/maps"), re.M)
    return dict(reader(library), library=mapped[0] if mapped else None)


def _say(key: str, readings: Readings) -> None:
    os.write(1, ("\n" + json.dumps({key: readings}) + "\n").encode())


def main() -> None:
    """Each reading goes out at once, so that a hang or a crash loses only those after it."""
    system = read_system()
    _say("system", system)
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(0x8003)  # a dialog box would wait for a click
    libraries = (
        ("nvml", _NVML, system.get("nvml"), _read_nvml),
        ("cuda", _CUDA, system.get("libcuda"), _read_cuda),
    )
    for key, name, found_at, reader in libraries:
        if found_at:
            try:
                _say(key, _ask_driver(name, found_at, reader))
            except (AttributeError, OSError) as error:
                _say(key, {"code": None, "error": str(error)})
    os._exit(0)  # the driver's own clean-up is slow


if __name__ == "__main__":
    main()
