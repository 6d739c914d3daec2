"""This program takes the raw readings of the machine that it runs on, and prints each as a line of JSON.

    system  what the operating system tells, without the driver; see `read_system`
    nvml    what NVML, the driver's management library, tells of every card
    cuda    what the driver's CUDA library tells of the cards that a program may use

The last two are left out if their library is not found. Their keys are:

    code     the status of starting the library: 0 for success, or null if it could not even be loaded
    error    the reason, if the code is not 0
    gpus     a list for each card: [name, major and minor compute capability, memory in MiB, UUID]
    cuda     the newest CUDA that the driver runs, such as 12020 for 12.2
    driver   the driver's version (NVML only)
    library  the file that was loaded (not on Windows)

`host/readings.py` makes a `Host` of them. tfenv calls `read_system` in its own process, but runs the rest in
a child, because a broken driver can hang or crash.

The program also goes to a cluster's nodes on a command line, where its code takes up scarce room and comments
take none. So it is one file, and runs on Python 3.6 and later with the standard library alone.
"""

import ctypes
import glob
import json
import os
import platform
import re
import sys
from ctypes import byref, c_char_p, c_int, c_size_t, create_string_buffer
from typing import Any, Callable, Dict, List, Optional, Tuple

Reading = Dict[str, Any]
Card = Tuple[str, str]  # the vendor, and the name

_VENDORS = {"10de": "NVIDIA", "1002": "AMD", "8086": "Intel"}  # by their PCI ids
_CUDA_LIBRARY = "nvcuda.dll" if os.name == "nt" else "libcuda.so.1"
_NVML_LIBRARY = "nvml.dll" if os.name == "nt" else "libnvidia-ml.so.1"
_MIB = 1024 * 1024

# These are flags of the Windows API.
_XSTATE_MASK_AVX = 4
_PRESENT_ON_BUS = 0x101  # CM_GETIDLIST_FILTER_PRESENT and CM_GETIDLIST_FILTER_ENUMERATOR
_NO_ERROR_DIALOGS = 0x8003  # SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX and SEM_NOOPENFILEERRORBOX


def read_system(root: str = "/") -> Reading:
    """Read all that can be known without loading the driver. Tests give a `root` that holds made-up files.

    Each operating system adds its own keys. `libcuda` and `nvml` are the paths of the driver's libraries.
    """
    reading = {
        "system": sys.platform,
        "machine": platform.machine(),
        "visible_devices": os.environ.get("CUDA_VISIBLE_DEVICES"),
        "device_order": os.environ.get("CUDA_DEVICE_ORDER"),
    }
    if sys.platform == "win32":
        reading.update(_read_windows())
    elif sys.platform == "darwin":
        reading.update(_read_macos())
    else:
        reading.update(_read_linux(root))
    return reading


def _read_text(*parts: str) -> str:
    """Return the text of the file whose path has these parts, or nothing if it cannot be read."""
    try:
        with open(os.path.join(*parts), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _search(pattern: str, text: str) -> Optional[str]:
    """Return what the pattern's group matches in the text, or None. A `^` matches at each line's start."""
    match = re.search(pattern, text, re.MULTILINE)
    return match.group(1) if match else None


def _glob(root: str, pattern: str) -> List[str]:
    return sorted(glob.glob(os.path.join(glob.escape(root), pattern)))


def _find_file(folders: List[str], name: str) -> Optional[str]:
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            return path
    return None


def _split_by_vendor(cards: List[Card]) -> Reading:
    return {
        "cards": [name for vendor, name in cards if vendor == "NVIDIA"],
        "other_cards": [[vendor, name] for vendor, name in cards if vendor != "NVIDIA"],
    }


# Linux


def _read_linux(root: str) -> Reading:
    cpu_flags = _search(r"^flags\s*:(.*)", _read_text(root, "proc/cpuinfo"))  # only x86 has this line
    glibc = _glibc_version()
    # Windows shows its own driver to WSL2 in these folders.
    wsl_driver = _glob(root, "usr/lib/wsl/lib/libcuda.so*") + _glob(root, "usr/lib/wsl/drivers/nv*/nvcuda*")
    # NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.14  Thu Feb 22 01:44:30 UTC 2024
    kernel_module = _search(
        r"Kernel Module.*?\s(\d+\.[\d.]+)", _read_text(root, "proc/driver/nvidia/version")
    )
    return {
        "avx": None if cpu_flags is None else "avx" in cpu_flags.split(),
        "glibc": glibc,
        "musl": glibc is None and bool(_glob(root, "lib/ld-musl-*")),
        "wsl": "microsoft" in _read_text(root, "proc/sys/kernel/osrelease").lower(),
        "wsl_driver": bool(wsl_driver),
        "container": _in_container(root),
        **_split_by_vendor(_linux_cards(root)),
        "kernel_module": kernel_module,
        "libcuda": _find_linux_library(root, _CUDA_LIBRARY),
        "nvml": _find_linux_library(root, _NVML_LIBRARY),
    }


def _glibc_version() -> Optional[str]:
    if sys.platform == "win32":  # for the type checker: Windows has no `confstr`
        return None
    try:
        return _search(r"^glibc (\d+\.\d+)", os.confstr("CS_GNU_LIBC_VERSION") or "")
    except (AttributeError, OSError, ValueError):  # another C library does not know that name
        return None


def _in_container(root: str) -> bool:
    # Docker, Podman, Apptainer and Kubernetes each leave one of these.
    for path in (".dockerenv", "run/.containerenv", ".singularity.d", "run/secrets/kubernetes.io"):
        if os.path.exists(os.path.join(root, path)):
            return True
    return bool(_search(r"/(docker|kubepods|lxc|libpod)[/.-]", _read_text(root, "proc/1/cgroup")))


def _linux_cards(root: str) -> List[Card]:
    """List the graphics cards on the PCI bus, whether or not they have a driver."""
    cards = []
    for device in _glob(root, "sys/bus/pci/devices/*"):
        vendor_id = _read_text(device, "vendor").strip()[2:]  # without the 0x
        vendor = _VENDORS.get(vendor_id)
        if vendor is None:
            continue
        # Class 03 is a display or 3D controller; these vendors also make audio chips and bridges.
        # AMD's data-centre cards are in class 12, the accelerators.
        card_classes = ("0x03", "0x12") if vendor == "AMD" else ("0x03",)
        if _read_text(device, "class").startswith(card_classes):
            cards.append((vendor, _linux_card_name(root, device, vendor_id)))
    return cards


def _linux_card_name(root: str, device: str, vendor_id: str) -> str:
    """Name a card as NVIDIA's driver does, or else as the system's list of PCI ids does, or by its ids."""
    information = _read_text(root, "proc/driver/nvidia/gpus", os.path.basename(device), "information")
    name = _search(r"^Model:\s*(.+)", information)
    if name:
        return name
    vendor = _VENDORS[vendor_id]
    device_id = _read_text(device, "device").strip()[2:]  # without the 0x
    # Nearly every laptop has an Intel or AMD card, and the list is too large to read at each start.
    if vendor == "NVIDIA":
        pci_ids = _read_text(root, "usr/share/misc/pci.ids") or _read_text(root, "usr/share/hwdata/pci.ids")
        # Under a vendor's line come its devices, indented, as in `2503  GA106 [GeForce RTX 3060]`.
        devices = _search(r"^" + vendor_id + r" .*\n((?:[\t#].*\n)*)", pci_ids)
        name = _search(r"^\t" + re.escape(device_id) + r" .*\[(.+)\]", devices or "")
        if name:
            return "NVIDIA " + name
    return "{} card (PCI {}:{})".format(vendor, vendor_id, device_id)


def _find_linux_library(root: str, name: str) -> Optional[str]:
    """Find a copy of a library without loading it. Of several copies, the loader may choose another."""
    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    # The loader's cache is a binary file, in which each path lies between two zero bytes.
    cached = re.findall(r"\0(/[^\0]*)/" + re.escape(name) + r"(?=\0)", _read_text(root, "etc/ld.so.cache"))
    usual = ["usr/lib64", "usr/lib/{}-linux-gnu".format(platform.machine()), "usr/lib"]
    for folder in cached + usual:
        if not re.search("i386|lib32", folder):  # the driver installs 32-bit copies too
            folders.append(os.path.join(root, folder.lstrip("/")))
    return _find_file(folders, name)


# macOS


def _read_macos() -> Reading:
    return {
        # In a Python that was built with an old SDK, `mac_ver` says 10.16 for every later version.
        "macos": _sysctl(b"kern.osproductversion").decode() or platform.mac_ver()[0],
        "avx": _sysctl(b"hw.optional.avx1_0") == b"\x01" if platform.machine() == "x86_64" else None,
    }


def _sysctl(name: bytes) -> bytes:
    """Return a setting of the kernel, or nothing if it has none of that name."""
    buffer = create_string_buffer(64)
    ctypes.CDLL(None).sysctlbyname(name, buffer, byref(c_size_t(64)), None, c_size_t(0))
    return buffer.value


# Windows. Each function first tests the platform, so that a type checker on another system skips its body.


def _read_windows() -> Reading:
    if sys.platform != "win32":
        return {}
    folders = [os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")]
    folders += os.environ.get("PATH", "").split(os.pathsep)
    # Drivers from before 2019 keep NVML here.
    folders.append(os.path.join(os.environ.get("PROGRAMFILES", ""), "NVIDIA Corporation", "NVSMI"))
    get_features = getattr(ctypes.windll.kernel32, "GetEnabledXStateFeatures", None)
    return {
        "avx": bool(get_features() & _XSTATE_MASK_AVX) if get_features else None,
        **_split_by_vendor(_windows_cards()),
        "libcuda": _find_file(folders, _CUDA_LIBRARY),
        "nvml": _find_file(folders, _NVML_LIBRARY),
    }


def _windows_cards() -> List[Card]:
    """List the graphics cards on the PCI bus, whether or not they have a driver.

    The device manager says which are present, because the registry remembers cards that are long gone.
    """
    if sys.platform != "win32":
        return []
    import winreg  # only Windows has it

    buffer = ctypes.create_unicode_buffer(1 << 18)
    if ctypes.windll.cfgmgr32.CM_Get_Device_ID_ListW("PCI", buffer, len(buffer), _PRESENT_ON_BUS) != 0:
        return []
    cards = []
    # The buffer holds ids such as `PCI\VEN_10DE&DEV_2503...`, each ending in a zero.
    for device, vendor_id in re.findall(r"(PCI\\VEN_(\w{4})[^\0]+)", "".join(buffer), re.IGNORECASE):
        vendor = _VENDORS.get(vendor_id.lower())
        if vendor is None:
            continue
        path = "SYSTEM\\CurrentControlSet\\Enum\\" + device
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
                compatible_ids = winreg.QueryValueEx(key, "CompatibleIDs")[0]
                description = winreg.QueryValueEx(key, "DeviceDesc")[0]
        except OSError:
            continue
        if "CC_03" in " ".join(compatible_ids):  # class 03 is a display or 3D controller
            name = description.rpartition(";")[2]  # @oem1.inf,%key%;NVIDIA GeForce RTX 3060
            if vendor not in name:  # with no driver, it is a "Microsoft Basic Display Adapter"
                name = "{} card ({})".format(vendor, name)
            cards.append((vendor, name))
    return cards


# NVIDIA's driver. Its functions return 0 for success, and write their results into their arguments.


def _read_nvml(nvml: Any) -> Reading:
    """Ask NVML, which lists every card whatever CUDA_VISIBLE_DEVICES says."""
    code = nvml.nvmlInit_v2()
    if code != 0:
        nvml.nvmlErrorString.restype = c_char_p
        return {"code": code, "error": nvml.nvmlErrorString(code).decode(errors="replace")}
    count, version = c_int(), c_int()
    nvml.nvmlDeviceGetCount_v2(byref(count))
    nvml.nvmlSystemGetCudaDriverVersion(byref(version))
    gpus = []
    for index in range(count.value):
        card, major, minor = ctypes.c_void_p(), c_int(), c_int()
        memory = (ctypes.c_uint64 * 3)()  # the total, free and used bytes
        if nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(card)) != 0:
            continue  # on a cluster, a job may open only its own cards
        nvml.nvmlDeviceGetCudaComputeCapability(card, byref(major), byref(minor))
        nvml.nvmlDeviceGetMemoryInfo(card, memory)
        name = _nvml_text(nvml.nvmlDeviceGetName, card)
        uuid = _nvml_text(nvml.nvmlDeviceGetUUID, card)
        gpus.append([name, major.value, minor.value, memory[0] // _MIB, uuid])
    driver = _nvml_text(nvml.nvmlSystemGetDriverVersion)
    return {"code": 0, "driver": driver, "cuda": version.value, "gpus": gpus}


def _nvml_text(function: Any, *args: Any) -> str:
    """Call a function whose last two arguments are a buffer and its size, and return the text it writes."""
    buffer = create_string_buffer(256)
    function(*args, buffer, len(buffer))
    return buffer.value.decode(errors="replace")


def _read_cuda(cuda: Any) -> Reading:
    """Ask CUDA, which lists only the cards that CUDA_VISIBLE_DEVICES selects, in the order programs see."""
    count, version, error = c_int(), c_int(), c_char_p()
    cuda.cuDriverGetVersion(byref(version))
    code = cuda.cuInit(0)
    if code != 0:
        cuda.cuGetErrorName(code, byref(error))
        return {"code": code, "error": (error.value or b"an error").decode(), "cuda": version.value}
    cuda.cuDeviceGetCount(byref(count))
    gpus = []
    for index in range(count.value):
        card, major, minor, memory = c_int(), c_int(), c_int(), c_size_t()
        buffer = create_string_buffer(256)
        cuda.cuDeviceGet(byref(card), index)
        cuda.cuDeviceGetName(buffer, len(buffer), card)
        cuda.cuDeviceComputeCapability(byref(major), byref(minor), card)
        cuda.cuDeviceTotalMem_v2(byref(memory), card)
        name = buffer.value.decode(errors="replace")
        uuid = _cuda_uuid(cuda, card)
        gpus.append([name, major.value, minor.value, memory.value // _MIB, uuid])
    return {"code": 0, "cuda": version.value, "gpus": gpus}


def _cuda_uuid(cuda: Any, card: Any) -> str:
    """Return a card's UUID as `nvidia-smi -L` prints it, or nothing if the driver is too old to say."""
    buffer = create_string_buffer(16)
    if not hasattr(cuda, "cuDeviceGetUuid") or cuda.cuDeviceGetUuid(buffer, card) != 0:
        return ""
    digits = buffer.raw.hex()
    return "-".join(("GPU", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))


def _read_library(name: str, path: str, reader: Callable[[Any], Reading]) -> Reading:
    """Load one of the driver's libraries as TensorFlow does, and return what the reader learns from it."""
    try:
        if sys.platform == "win32":
            return reader(ctypes.CDLL(path))
        # Only the loader knows which copy wins, as when WSL2 has Ubuntu's own libcuda beside that of Windows.
        # So load it by name, and then look for `libcuda.so` with any version among this process's files.
        library = ctypes.CDLL(name)
        pattern = r" (/.*/" + re.escape(name.rpartition(".")[0]) + r"[.\d]*)$"
        loaded_path = _search(pattern, _read_text("/proc/self/maps"))
        return dict(reader(library), library=loaded_path)
    except (AttributeError, OSError) as error:  # it lacks a function, or cannot be loaded
        return {"code": None, "error": str(error)}


def _print_reading(name: str, reading: Reading) -> None:
    """Print a reading without buffering, and on a new line in case the driver left one unfinished."""
    os.write(1, ("\n" + json.dumps({name: reading}) + "\n").encode())


def main() -> None:
    """Print each reading as soon as it is taken, so that a hang or a crash loses only the later ones."""
    system = read_system()
    _print_reading("system", system)
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)  # a dialog would wait for a click
    if system.get("nvml"):
        _print_reading("nvml", _read_library(_NVML_LIBRARY, system["nvml"], _read_nvml))
    if system.get("libcuda"):
        _print_reading("cuda", _read_library(_CUDA_LIBRARY, system["libcuda"], _read_cuda))
    os._exit(0)  # skip the driver's own clean-up, which is slow


if __name__ == "__main__":
    main()
