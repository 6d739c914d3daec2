"""The probe. It runs in an environment's own interpreter, and reports each stage as it ends.

It is one file, for Python 3.6 and later, so that it can be sent to a cluster's node as text.
It needs the standard library, TensorFlow and TensorFlow's NumPy. It never asks for TensorFlow's
version, only for features.
"""

import binascii
import contextlib
import json
import os
import re
import struct
import sys
import zlib
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

Facts = Dict[str, Any]

WINDOWS = os.name == "nt"
TOLERANCE = 0.01  # of the largest value; TF32 keeps 10 bits of each input

_MODULES = ("tensorflow", "keras", "tf_keras", "numpy", "google.protobuf", "h5py", "ml_dtypes")
# Never every TF_ name: Terraform keeps its tokens in some.
_VARIABLES = (
    r"(PATH|LD_LIBRARY_PATH|LD_PRELOAD|DYLD_LIBRARY_PATH|CUDA_(VISIBLE_DEVICES|HOME|PATH)|(TF_)?XLA_FLAGS|CONDA_PREFIX"
    r"|VIRTUAL_ENV|PYTHON(PATH|HOME|NOUSERSITE|USERBASE)|KERAS_BACKEND|TF_USE_LEGACY_KERAS|TFENV_NO_WIRING)$"
)
_NVIDIA_FILE = (
    r"(lib)?(nvcuda|cuda\.|cudart|cublas|cufft|curand|cusolver|cusparse|cudnn|cupti|nvrtc|nvjitlink|nccl)"
)


class Failed(Exception):
    """A check did not hold. The message is the whole story: no traceback is shown."""


class Skipped(Exception):
    pass


# Where the loader looks -----------------------------------------------------------------------------


def origin_of(name: str) -> Optional[str]:
    """The file that importing this module would run, found without running it or its parents."""
    from importlib.machinery import PathFinder

    spec, folders = None, None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None
        folders = list(
            getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations or ())
        )
    origin = spec.origin if spec and spec.has_location else next(iter(folders or ()), None)
    return origin and os.path.abspath(origin)


def matching(folder: str, pattern: str) -> List[str]:
    import glob

    return sorted(glob.glob(os.path.join(glob.escape(folder), pattern)))


def unique(items: List[str]) -> List[str]:
    return sorted(set(items), key=items.index)


def site_folders() -> List[str]:
    return [it for it in sys.path if os.path.basename(it) in ("site-packages", "dist-packages")]


def variable_folders(name: str) -> List[str]:
    value = os.environ.get(name)
    return [os.path.abspath(it.strip('"')) for it in value.split(os.pathsep)] if value else []


def elf_segments(file: Any) -> List[Tuple[int, ...]]:
    """The type, offset, address and size of each segment of a 64-bit ELF file."""
    header = file.read(64)
    if header[:5] != b"\x7fELF\x02":
        return []
    file.seek(struct.unpack_from("<Q", header, 32)[0])
    count = struct.unpack_from("<H", header, 56)[0]
    return [struct.unpack("<I4xQQ8xQ16x", file.read(56)) for _ in range(count)]


def is_cut_off(path: str) -> bool:
    """Whether a library is shorter than its own header says. On Linux, loading it would be fatal."""
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
            if len(head) < 64:
                return True
            if head[:2] == b"MZ":
                header = struct.unpack_from("<I", head, 60)[0]
                count, optional = struct.unpack_from("<H12xH", head, header + 6)
                sections = (header + 24 + optional + 40 * index for index in range(count))
                ends = [sum(struct.unpack_from("<16xII", head, section)) for section in sections]
            else:
                file.seek(0)
                ends = [offset + size for _, offset, _, size in elf_segments(file)]
        return max([0, *ends]) > os.path.getsize(path)
    except struct.error:
        return True
    except (OSError, OverflowError, ValueError):
        return False


def run_paths(path: str) -> Tuple[List[str], List[str]]:
    """An ELF file's RPATH and RUNPATH."""
    dynamic, load, string_table, rpath, runpath = 2, 1, 5, 15, 29
    found: Dict[int, List[str]] = {rpath: [], runpath: []}
    unreadable = (OSError, OverflowError, ValueError, KeyError, StopIteration, struct.error)
    with contextlib.suppress(*unreadable), open(path, "rb") as file:
        segments = elf_segments(file)
        _, offset, _, size = next(it for it in segments if it[0] == dynamic)
        file.seek(offset)
        tags = dict(struct.iter_unpack("<qQ", file.read(min(size, 1 << 16))))
        table = tags[string_table]
        strings = next(
            table - address + offset
            for kind, offset, address, size in segments
            if kind == load and address <= table < address + size
        )
        for tag in set(found) & set(tags):
            file.seek(strings + tags[tag])
            text = os.fsdecode(file.read(1 << 18).partition(b"\0")[0]).replace("${ORIGIN}", "$ORIGIN")
            folders = text.replace("$ORIGIN", os.path.dirname(path)).split(":")
            found[tag] = [os.path.normpath(it) for it in folders if os.path.isdir(it)]
    return found[rpath], found[runpath]


def tensorflow_loader() -> Optional[str]:
    """The file of TensorFlow's that asks for the CUDA libraries."""
    origin = origin_of("tensorflow")
    site = os.path.dirname(os.path.dirname(origin or ""))
    return next(iter(matching(site, "tensorflow*/libtensorflow_framework.so*")), None) if origin else None


def search_order(caller: Optional[str]) -> List[Tuple[str, str]]:
    """The folders that the system searches when this file asks for a library, and why each.

    Asking through ctypes would not do: in conda it searches the environment's `lib`, and TensorFlow
    may not.
    """
    if WINDOWS:
        root = os.environ.get("SYSTEMROOT", r"C:\Windows")
        program = os.path.dirname(getattr(sys, "_base_executable", sys.executable))
        order = [(program, "run-path"), (os.path.join(root, "System32"), "system"), (root, "system")]
        return order + [(it, "search-path") for it in [os.getcwd(), *variable_folders("PATH")]]
    early, late = run_paths(caller) if caller else ([], [])
    early = [] if late else early + run_paths(os.path.realpath(sys.executable))[0]
    order = [(it, "run-path") for it in early]
    order += [(it, "search-path") for it in variable_folders("LD_LIBRARY_PATH")]
    return order + [(it, "run-path") for it in late]


def system_copies(name: str) -> List[str]:
    if WINDOWS:
        return []
    cache = b""
    with contextlib.suppress(OSError), open("/etc/ld.so.cache", "rb") as file:
        cache = file.read()
    paths = [
        os.fsdecode(it) for it in re.findall(rb"\0(/[^\0]*/" + re.escape(name.encode()) + rb")(?=\0)", cache)
    ]
    paths += [
        it for folder in ("lib64", "lib/*-linux-gnu", "lib") for it in matching("/usr", folder + "/" + name)
    ]
    return [it for it in paths if os.path.isfile(it) and not re.search("i386|lib32", it)]


def reachable_copies(name: str, order: List[Tuple[str, str]]) -> List[Tuple[str, str]]:
    paths = [(os.path.join(folder, name), how) for folder, how in order]
    return [it for it in paths if os.path.isfile(it[0])] + [(it, "system") for it in system_copies(name)]


def installed_copies(name: str) -> List[str]:
    patterns = [(sys.prefix, "lib"), (sys.prefix, "Library/bin"), ("/usr/local", "cuda*/lib64")]
    patterns += [(site, "nvidia/*/" + ("bin" if WINDOWS else "lib")) for site in site_folders()]
    patterns.append((os.environ.get("PROGRAMFILES", "/"), "NVIDIA GPU Computing Toolkit/CUDA/*/bin"))
    return [os.path.normpath(it) for root, folder in patterns for it in matching(root, folder + "/" + name)]


def mapped_files() -> List[str]:
    """NVIDIA's libraries in this process."""
    paths = []
    if sys.platform == "win32":
        import ctypes

        modules, size = (ctypes.c_void_p * 4096)(), ctypes.c_ulong()
        kernel, name = ctypes.windll.kernel32, ctypes.create_unicode_buffer(32768)
        kernel.K32EnumProcessModules(ctypes.c_void_p(-1), modules, ctypes.sizeof(modules), ctypes.byref(size))
        for module in filter(None, modules):
            if kernel.GetModuleFileNameW(ctypes.c_void_p(module), name, len(name)):
                paths.append(name.value)
    else:
        with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
            paths = [os.fsdecode(it) for it in re.findall(rb" (/.*\.so(?:\.\d+)*)$", maps.read(), re.M)]
    return sorted({it for it in paths if re.match(_NVIDIA_FILE, os.path.basename(it), re.I)})


def already_loaded(name: str) -> List[str]:
    pattern = re.escape(name) + r"(\.\d+)*$"
    return [it for it in mapped_files() if re.match(pattern, os.path.basename(it), re.I)]


def load_library(path: str) -> Any:
    import ctypes

    if sys.platform == "win32" and sys.version_info >= (3, 8):
        return ctypes.CDLL(path, winmode=8)  # as TensorFlow does: what it links to may be on PATH
    return ctypes.CDLL(path)


def library_version(library: Any, function_name: Optional[str]) -> Optional[str]:
    import ctypes

    function = getattr(library, function_name or "", None) if function_name else None
    if function is None or function_name is None:
        return None
    values = [ctypes.c_int(), ctypes.c_int(), ctypes.c_int()]
    pointers = [ctypes.byref(it) for it in values]
    if function_name.endswith("GetProperty"):
        for which, pointer in enumerate(pointers):
            function(which, pointer)
        numbers = [it.value for it in values]
    elif function_name == "cudaRuntimeGetVersion":
        function(pointers[0])
        numbers = [values[0].value // 1000, values[0].value % 1000 // 10]
    elif function_name.endswith("GetVersion"):  # cuDNN returns it, NCCL stores it; both grew a digit
        packed = function(pointers[0]) or values[0].value
        major, rest = divmod(packed, 10000 if packed >= 10000 else 1000)
        numbers = [major, *divmod(rest, 100)]
    else:
        function(*pointers[:2])
        numbers = [it.value for it in values[:2]]
    return ".".join(map(str, numbers)) if numbers[0] > 0 else None


def version_on_disk(path: str, name: str) -> Optional[str]:
    """For a library that will not say, as the CUDA runtime will not without a driver."""
    real = os.path.basename(os.path.realpath(path))
    wheel = re.match(r"(.*)[/\\]nvidia[/\\](\w+)[/\\](lib|bin)[/\\][^/\\]+$", path)
    records = matching(wheel.group(1), "nvidia_{}_cu*.dist-info".format(wheel.group(2))) if wheel else []
    if len(records) == 1:
        return os.path.basename(records[0])[: -len(".dist-info")].partition("-")[2]
    # The number in the name that the loader asks for is that of the interface.
    return None if real == name else real.partition(".so.")[2] or None


def wiring() -> Any:
    """The hook that `import tensorflow` would call in an environment wired by tfenv."""
    if any(type(finder).__name__ == "TfenvWiring" for finder in sys.meta_path):
        with contextlib.suppress(ImportError, SyntaxError):
            return __import__("_tfenv_wiring")
    return None


def xla_tools() -> Facts:
    """The ptxas and libdevice that XLA would take."""
    import shlex
    import subprocess

    flags = os.environ.get("XLA_FLAGS", "")
    flag = re.search(r"""--xla_gpu_cuda_data_dir=("(?:\\.|[^"\\])*"|'[^']*'|\S*)""", flags)
    chosen = flag.group(1) if flag else ""
    with contextlib.suppress(ValueError):
        chosen = shlex.split(chosen)[0] if chosen[:1] in ("'", '"') else chosen
    roots = [(chosen, "xla-flags")] if chosen else []
    # A wheel whose run path names NVIDIA's wheels also looks there for these.
    if any(os.sep + "nvidia" + os.sep in it for it, _ in search_order(tensorflow_loader())):
        roots += [(os.path.join(site, "nvidia", "cuda_nvcc"), "wheel") for site in site_folders()]
    system = [(it, "system") for it in matching("/usr/local", "cuda*")]
    if WINDOWS:
        system = [(it, "system") for it in variable_folders("CUDA_PATH")]

    programs = [(os.path.join(root, "bin"), how) for root, how in roots]
    programs += [(it, "path") for it in variable_folders("PATH")]
    programs += [(os.path.join(root, "bin"), how) for root, how in system]
    ptxas: Optional[Facts] = None
    for folder, how in programs:
        path = os.path.join(folder, "ptxas.exe" if WINDOWS else "ptxas")
        if os.path.isfile(path):
            ptxas = {"path": path, "version": None, "source": how}
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                said = subprocess.check_output([path, "--version"], stdin=subprocess.DEVNULL, timeout=30)
                found = re.search(r"\bV(\d+(\.\d+)+)", said.decode(errors="replace"))
                ptxas["version"] = found and found.group(1)
            break

    files = [(os.path.join(root, "nvvm", "libdevice"), how) for root, how in roots + system]
    libdevice = [
        {"path": path, "source": how}
        for folder, how in [*files, (os.getcwd(), "cwd")]
        for path in matching(folder, "libdevice.10.bc")
    ]
    return {"ptxas": ptxas, "libdevice": libdevice[0] if libdevice else None}


# The CPU's answers, by NumPy alone ------------------------------------------------------------------


def windows_of(images: Any, size: int) -> Any:
    """Each size-by-size patch: [image, row, column, patch row, patch column, channel]."""
    import numpy as np

    rows, columns = images.shape[1] - size + 1, images.shape[2] - size + 1
    patches = [[images[:, i : i + rows, j : j + columns] for j in range(size)] for i in range(size)]
    return np.array(patches, "float64").transpose(2, 3, 4, 0, 1, 5)


def convolve(images: Any, kernel: Any) -> Any:
    import numpy as np

    return np.tensordot(windows_of(images, len(kernel)), kernel, 3)


def predict(weights: List[Any], images: Any) -> Any:
    """What the model of `Probe.build_model` gives with these weights."""
    import numpy as np

    kernel, kernel_bias, dense, dense_bias = weights
    features = np.maximum(convolve(images, kernel) + kernel_bias, 0)
    count, rows, columns, channels = features.shape
    pooled = features.reshape(count, rows // 2, 2, columns // 2, 2, channels).max(axis=(2, 4))
    scores = np.dot(pooled.reshape(count, -1), dense) + dense_bias
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def relative_error(actual: Any, expected: Any) -> Optional[float]:
    """None if the answer is not even a number."""
    import numpy as np

    if np.shape(actual) != np.shape(expected):
        return None
    error = float(np.abs(actual - expected).max() / np.abs(expected).max())
    return error if np.isfinite(error) else None


def device_label(name: str) -> str:
    found = re.search(r"([CG]PU):(\d+)$", name.upper())
    return found.group(0) if found else name


# The stages -----------------------------------------------------------------------------------------


class Probe:
    def __init__(self, settings: Facts, send: Callable[[Facts], None]) -> None:
        self.settings, self.send = settings, send
        self.tf: Any = None
        self.devices: List[str] = []  # those under test
        self.config: Any = None  # the sessions' settings, in graph mode alone
        self.trained: Any = None

    def note(self, **facts: Any) -> None:
        """Facts go out at once, so that a crash does not lose them."""
        self.send({"facts": facts})

    def run(self, name: str) -> None:
        try:
            status, detail = "passed", getattr(self, "stage_" + name.replace("-", "_"))()
        except Skipped as reason:
            status, detail = "skipped", str(reason)
        except Failed as reason:
            status, detail = "failed", str(reason)
        except (Exception, SystemExit) as error:
            import traceback

            traceback.print_exc()
            frames = [it.filename for it in traceback.extract_tb(error.__traceback__)]
            file = next((it for it in reversed(frames) if not it.startswith("<")), None)
            self.note(error={"type": type(error).__name__, "message": str(error)[:8000], "file": file})
            lines = [it.strip() for it in str(error).splitlines() if it.strip()]
            # Some errors quote the traceback of their cause.
            quoted = [
                it for it in lines if re.match(r"[\w.]+Error: ", it) and lines[0].startswith("Traceback")
            ]
            status, detail = "failed", (quoted or [": ".join([type(error).__name__, *lines[:1]])])[-1][:300]
        sys.stdout.flush()
        sys.stderr.flush()
        self.send({"status": status, "detail": detail, "facts": {}})

    def stage_interpreter(self) -> str:
        site, hook = sys.modules.get("site"), wiring()
        version = ".".join(map(str, sys.version_info[:3]))
        self.note(
            executable=sys.executable,
            prefix=sys.prefix,
            base_prefix=getattr(sys, "real_prefix", sys.base_prefix),
            version=version,
            bits=struct.calcsize("P") * 8,
            platform=sys.platform,
            cwd=os.getcwd(),
            path=[os.path.abspath(it) for it in sys.path],
            user_site=site.USER_SITE if site and site.ENABLE_USER_SITE else None,
            site_packages=site_folders(),
            variables={name: value for name, value in os.environ.items() if re.match(_VARIABLES, name)},
            wiring="absent" if hook is None else "on" if hook.enabled() else "off",
            origins={name: origin_of(name) for name in _MODULES},
        )
        return "Python {} at {}".format(version, sys.executable)

    def stage_libraries(self) -> str:
        wanted = self.settings["libraries"].get({"win32": "win"}.get(sys.platform, sys.platform))
        if not wanted:
            known = self.settings["cuda"]
            raise Skipped(
                "no list of libraries for CUDA {} here".format(known) if known else "no CUDA is needed"
            )
        preloaded = mapped_files()
        hook = wiring()
        if hook:
            hook.apply(lambda path: self.note(loading=path))
        order = search_order(tensorflow_loader())
        self.note(loading=None, search_path=unique([folder for folder, _ in order]), **xla_tools())

        reports: Dict[str, Facts] = {}
        # Any library may link to one that is cut off, and on Linux that is fatal.
        safe = WINDOWS or not any(
            "cut off" in (it["error"] or "") for it in getattr(hook, "outcomes", {}).values()
        )
        cudnn: Optional[Facts] = None
        # What is optional comes last: the others may bring their own copy of it.
        for library in sorted(wanted, key=lambda it: not it["required"]):
            report = {key: library[key] for key in ("name", "component", "part", "required")}
            report.update(path=None, version=None, error=None, problem=None, found_by=None)
            # cuDNN fetches its parts itself, so its own run path counts and TensorFlow's does not.
            front = cudnn["path"] if cudnn and library["part"] else None
            self.locate(report, search_order(front) if front else order, hook, preloaded)
            if library["part"] and (not cudnn or cudnn["problem"]):
                continue
            reports[library["name"]] = report
            self.note(libraries=list(reports.values()), loading=report["path"])
            safe = safe and (WINDOWS or report["problem"] != "cut-off")
            if safe and not report["problem"]:
                broken = any(it["problem"] for it in reports.values() if it["part"])
                self.load(report, library, None if broken else cudnn)
            cudnn = report if library["component"] == "cudnn" else cudnn
        listed = [it for it in reports.values() if it["required"] or it["path"]]
        self.note(libraries=listed, loading=None)

        faults = ["{name} {error}".format(**it) for it in listed if it["required"] and it["problem"]]
        if faults:
            raise Failed(
                "; ".join(faults[:3]) + ("; and {} more".format(len(faults) - 3) if faults[3:] else "")
            )
        versions = {it["component"]: it["version"] for it in listed}
        return "{} loaded, with CUDA {} and cuDNN {}".format(
            sum(not it["problem"] for it in listed),
            versions.get("cudart") or self.settings["cuda"],
            versions.get("cudnn") or "of unknown version",
        )

    def locate(self, report: Facts, order: List[Tuple[str, str]], hook: Any, preloaded: List[str]) -> None:
        name = report["name"]
        reachable = reachable_copies(name, order)
        wired = hook.outcomes.get(name, {}).get("path") if hook else None
        loaded = already_loaded(name)
        candidates = [(it, "loaded") for it in loaded if it in preloaded]
        candidates += [(wired, "wiring")] if wired else []
        candidates += [it for it in reachable if os.path.realpath(it[0]) in loaded]
        candidates += [(it, "loaded") for it in loaded] + reachable
        if candidates:
            report["path"], report["found_by"] = candidates[0]
        copies = {os.path.realpath(it): it for it in installed_copies(name) + [path for path, _ in reachable]}
        taken = report["path"] and os.path.realpath(report["path"])
        report["copies"] = [path for real, path in copies.items() if real != taken and os.path.isfile(real)]
        if not candidates:
            report.update(
                problem="missing", error="is not where the loader searches" if copies else "is missing"
            )
        elif is_cut_off(report["path"]):
            report.update(problem="cut-off", error="is cut off: " + report["path"])

    def load(self, report: Facts, library: Facts, cudnn: Optional[Facts]) -> None:
        try:
            loaded = load_library(report["path"])
        except OSError as error:
            report.update(problem="unloadable", error="does not load: {}".format(error))
            return
        if not library["part"]:
            version = library_version(loaded, library["version_function"])
            report["version"] = version or version_on_disk(report["path"], report["name"])
        if not (library["part"] and cudnn):
            return
        check = getattr(load_library(cudnn["path"]), library["check_function"] or "none", None)
        if check and check() != 0:
            report.update(problem="mismatch", error="is not of the same version as " + cudnn["path"])
        else:
            report["version"] = cudnn["version"]

    def no_driver(self, reason: str) -> Skipped:
        """Whether that is a failure depends on the machine's card, which the runner knows."""
        self.note(no_gpu=True)
        return Skipped(reason)

    def stage_driver(self) -> str:
        import ctypes

        if sys.platform == "darwin":
            raise Skipped("macOS has no CUDA driver")
        name = "nvcuda.dll" if WINDOWS else "libcuda.so.1"
        paths = already_loaded(name) + [
            it for it, _ in reachable_copies(name, search_order(tensorflow_loader()))
        ]
        self.note(library=paths[0] if paths else None)
        if not paths:
            self.note(load_error=name + " was not found")
            raise self.no_driver("no NVIDIA driver: {} was not found".format(name))
        if not self.settings["expect_gpu"] and not self.settings["cuda"]:
            raise Skipped("no NVIDIA driver is needed")
        try:
            cuda = load_library(paths[0])
        except OSError as error:
            self.note(load_error=str(error))
            raise self.no_driver("{} does not load: {}".format(name, error)) from error
        version, count, text = ctypes.c_int(), ctypes.c_int(), ctypes.c_char_p()
        cuda.cuDriverGetVersion(ctypes.byref(version))
        ceiling = "{}.{}".format(version.value // 1000, version.value % 1000 // 10) if version.value else None
        self.note(cuda=ceiling)
        code = cuda.cuInit(0)
        if code != 0:
            cuda.cuGetErrorName(code, ctypes.byref(text))
            self.note(init=code, init_name=(text.value or b"").decode() or None, count=0)
            raise self.no_driver("cuInit returned {} {}".format(code, (text.value or b"").decode()).strip())
        cuda.cuDeviceGetCount(ctypes.byref(count))
        self.note(init=0, init_name="CUDA_SUCCESS", count=count.value)
        return "{} card(s); the driver runs CUDA up to {}".format(count.value, ceiling)

    def note_modules(self) -> None:
        modules = {name: vars(sys.modules[name]) for name in _MODULES if sys.modules.get(name)}
        self.note(
            modules={
                name: {
                    "version": it.get("__version__") and str(it["__version__"]),
                    "file": it.get("__file__"),
                }
                for name, it in modules.items()
            },
            mapped=mapped_files(),
        )

    def stage_import(self) -> str:
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"  # the loader's complaints are evidence
        os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
        os.environ["KERAS_BACKEND"] = "tensorflow"
        self.note(file=origin_of("tensorflow"))
        try:
            import tensorflow as tf
        finally:
            self.note_modules()
        if not hasattr(tf, "executing_eagerly") or not hasattr(tf, "test"):
            raise Failed(
                "`import tensorflow` gave {}, which is not TensorFlow".format(origin_of("tensorflow"))
            )
        build = sys.modules.get("tensorflow.python.platform.build_info")
        stated = getattr(build, "build_info", None) or getattr(build, "__dict__", {})
        self.note(
            version=tf.__version__,
            built_with_cuda=bool(tf.test.is_built_with_cuda()),
            build={key: it for key, it in stated.items() if re.match("(is_)?cud", key)},
        )
        self.tf = tf
        return "TensorFlow {}".format(tf.__version__)

    def stage_devices(self) -> str:
        tf = self.tf
        if tf is None:
            raise Skipped("TensorFlow did not import")
        self.note(eager=tf.executing_eagerly())
        if not tf.executing_eagerly():
            self.config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
            self.config.gpu_options.allow_growth = True
        try:
            gpus = self.list_gpus()
        finally:
            self.note(mapped=mapped_files())
        self.note(gpus=gpus, no_gpu=not gpus)
        self.devices = ["GPU:{}".format(index) for index in range(len(gpus))] or ["CPU:0"]
        return ", ".join(it["name"] for it in gpus) or "TensorFlow lists no GPU; the rest runs on the CPU"

    def list_gpus(self) -> List[Facts]:
        experimental: Any = getattr(getattr(self.tf, "config", None), "experimental", None)
        can_list = hasattr(experimental, "list_physical_devices")
        cards = experimental.list_physical_devices("GPU") if can_list else []
        if hasattr(experimental, "get_device_details"):
            return [
                {
                    "name": it.get("device_name", "GPU"),
                    "capability": ".".join(map(str, it.get("compute_capability") or ())) or None,
                }
                for it in map(experimental.get_device_details, cards)
            ]
        from tensorflow.python.client import device_lib

        try:
            devices = device_lib.list_local_devices()
        except self.tf.errors.OpError:
            if not cards:
                raise
            # This call also starts each card. The first operation will meet the same fault.
            return [{"name": device_label(it.name), "capability": None} for it in cards]
        texts = [it.physical_device_desc for it in devices if it.device_type == "GPU"]
        described = [dict(re.findall(r"(\w[\w ]*): ([^,]+)", it)) for it in texts]
        return [
            {"name": it.get("name", "GPU"), "capability": it.get("compute capability")} for it in described
        ]

    def each_device(self) -> Iterator[str]:
        if not self.devices:
            raise Skipped(
                "TensorFlow could not start its devices" if self.tf else "TensorFlow did not import"
            )
        self.note(device_type=self.devices[0][:3])
        if self.config is None:
            # If TensorFlow cannot start its devices, a second try can hang: the later stages are skipped.
            devices, self.devices = self.devices, []
            self.tf.constant(0)
            self.devices = devices
        return iter(self.devices)

    def evaluate(self, device: str, compute: Any, *arrays: Any) -> List[Any]:
        """`compute`'s results as arrays, from this very device."""
        tf = self.tf
        if self.config is None:
            with tf.device("/" + device):
                results = compute(*map(tf.constant, arrays))
            self.require_placed(device, [it.device for it in results], "the result")
            return [it.numpy() for it in results]
        strict = tf.compat.v1.ConfigProto(gpu_options=self.config.gpu_options)  # no soft placement
        with tf.Graph().as_default(), tf.compat.v1.Session(config=strict) as session:
            inputs = [tf.compat.v1.placeholder(it.dtype, it.shape) for it in arrays]
            with tf.device("/device:" + device):
                results = compute(*inputs)
            return list(session.run(results, {it: arrays[index] for index, it in enumerate(inputs)}))

    def require_placed(self, device: str, actual: List[str], what: str) -> None:
        places = sorted(set(map(device_label, actual)))
        if places != [device]:
            self.note(misplaced=True)
            raise Failed("{} sat on {}, not on {}".format(what, " and ".join(places) or "no device", device))

    def compare(self, compute: Any, arrays: List[Any], expected: List[Any]) -> str:
        differences = {}
        for device in self.each_device():
            results = self.evaluate(device, compute, *arrays)
            errors = [relative_error(it, expected[index]) for index, it in enumerate(results)]
            differences[device] = None if None in errors else max(it or 0.0 for it in errors)
            self.note(differences=differences)
        self.require_close(differences)
        return "correct on " + ", ".join(self.devices)

    def require_close(self, differences: Dict[str, Optional[float]]) -> None:
        wrong = [
            "{} ({})".format(device, "not numbers" if error is None else "off by {:.3g}%".format(error * 100))
            for device, error in differences.items()
            if error is None or error > TOLERANCE
        ]
        self.note(mismatch=bool(wrong))
        if wrong:
            raise Failed("the numbers from {} differ from the CPU's".format(", ".join(wrong)))

    def random(self, *shapes: Tuple[int, ...]) -> List[Any]:
        self.each_device()
        import numpy as np

        generator = np.random.RandomState(0)
        return [generator.standard_normal(shape).astype("float32") for shape in shapes]

    def stage_matmul(self) -> str:
        left, right = self.random((64, 96), (96, 32))
        return self.compare(lambda a, b: [self.tf.matmul(a, b)], [left, right], [left.dot(right)])

    def stage_convolution(self) -> str:
        """Forwards and both ways backwards: cuDNN keeps these in different parts."""
        images, kernel, slope = self.random((4, 10, 10, 8), (3, 3, 8, 16), (4, 8, 8, 16))
        import numpy as np

        def compute(x: Any, w: Any, dy: Any) -> List[Any]:
            nn, how = self.tf.compat.v1.nn, ([1, 1, 1, 1], "VALID")
            return [
                nn.conv2d(x, w, *how),
                nn.conv2d_backprop_filter(x, kernel.shape, dy, *how),
                nn.conv2d_backprop_input(images.shape, w, dy, *how),
            ]

        padded = np.pad(slope, [(0, 0), (2, 2), (2, 2), (0, 0)], "constant")
        expected = [
            convolve(images, kernel),
            np.tensordot(windows_of(images, 3), slope, ([0, 1, 2], [0, 1, 2])),
            convolve(padded, kernel[::-1, ::-1].transpose(0, 1, 3, 2)),
        ]
        return self.compare(compute, [images, kernel, slope], expected)

    def build_model(self) -> Any:
        keras = self.tf.keras
        layer = inputs = keras.Input((10, 10, 1))
        for step in (
            keras.layers.Conv2D(8, 3, activation="relu"),
            keras.layers.MaxPooling2D(2),
            keras.layers.Flatten(),
            keras.layers.Dense(2, activation="softmax"),
        ):
            layer = step(layer)
        return keras.Model(inputs, layer)

    def stage_training(self) -> str:
        (images,) = self.random((256, 10, 10, 1))
        import numpy as np

        labels = np.arange(len(images), dtype="int32") % 2
        images[labels == 0, ::2] += 1  # stripes across, or stripes down
        images[labels == 1, :, ::2] += 1
        losses: Facts = {}
        try:
            for device in self.each_device():
                with np.errstate(all="ignore"):
                    self.train(device, images, labels, losses)
            if len(self.devices) > 1:
                self.mirrored_step()
        finally:
            self.note_modules()
        falls = ["from {:.2f} to {:.2f} on {}".format(it[0], it[1], device) for device, it in losses.items()]
        return "the loss fell " + ", ".join(falls) + ("; a mirrored step agreed" if falls[1:] else "")

    def train(self, device: str, images: Any, labels: Any, losses: Facts) -> None:
        """NumPy works out the loss from the weights: a broken device's own figure could fall by chance."""
        import numpy as np

        tf = self.tf
        self.note(keras=getattr(tf.keras, "__version__", None))
        if self.config is not None:
            tf.keras.backend.clear_session()
            tf.keras.backend.set_session(tf.compat.v1.Session(config=self.config))
        # The default device is left to TensorFlow, as in a user's script.
        with tf.device("/device:" + device) if device != self.devices[0] else contextlib.ExitStack():
            model = self.build_model()
            start = [0.1 * it for it in self.random(*(tuple(map(int, it.shape)) for it in model.weights))]
            model.set_weights(start)
            model.compile(tf.keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
            model.fit(images, labels, batch_size=32, epochs=3, shuffle=False, verbose=0)
            outputs, places = self.outputs_and_places(model, images)
        weights = model.get_weights()
        answers = [predict(it, images) for it in (start, weights)]
        before, after = (float(-np.log(it[np.arange(len(labels)), labels]).mean()) for it in answers)
        losses[device] = [it if np.isfinite(it) else None for it in (before, after)]
        self.note(losses=losses)
        self.require_placed(device, places, "the weights and outputs")
        self.require_close({device: relative_error(outputs, answers[1])})
        if not after < before / 2:
            raise Failed("the loss did not fall on {}: from {:.3g} to {:.3g}".format(device, before, after))
        self.trained = (model, images, outputs)

    def outputs_and_places(self, model: Any, images: Any) -> Tuple[Any, List[str]]:
        tf = self.tf
        if self.config is None:
            outputs = model(tf.constant(images))
            # Keras 3 wraps each variable, and `value` gives it; in Keras 2 that is a method.
            variables = [it if callable(it.value) else it.value for it in model.weights]
            return outputs.numpy(), [outputs.device] + [it.handle.device for it in variables]
        record = tf.compat.v1.RunMetadata()
        options = tf.compat.v1.RunOptions(output_partition_graphs=True)
        outputs = tf.keras.backend.get_session().run(model.output, {model.input: images}, options, record)
        nodes = [node for graph in record.partition_graphs for node in graph.node]
        return outputs, [node.device for node in nodes if re.search("VarHandleOp|Conv2D|Softmax", node.op)]

    def mirrored_step(self) -> None:
        """One step of gradient descent, whose gradient is the sum of each device's own."""
        tf = self.tf
        start, shards = self.random((64,), (len(self.devices), 64))

        def step(strategy: Any, weights: Any) -> Any:
            def gradient() -> Any:
                shard = tf.gather(shards, tf.distribute.get_replica_context().replica_id_in_sync_group)
                return tf.identity(weights) * shard

            extended = strategy.extended
            total = extended.reduce_to(
                tf.distribute.ReduceOp.SUM, extended.call_for_each_replica(gradient), weights
            )
            return extended.update(weights, lambda copy, change: copy.assign_sub(change), args=(total,))

        with contextlib.ExitStack() as stack:
            if self.config is not None:
                stack.enter_context(tf.Graph().as_default())
            # The default joins devices with NCCL, which does not exist for Windows.
            joining = {"cross_device_ops": tf.distribute.ReductionToOneDevice()} if WINDOWS else {}
            strategy = tf.distribute.MirroredStrategy(["/device:" + it for it in self.devices], **joining)
            with strategy.scope():
                weights = (
                    tf.Variable(start)
                    if self.config is None
                    else tf.compat.v1.get_variable("w", initializer=start)
                )
                update = step(strategy, weights)
            copies = list((getattr(strategy, "experimental_local_results", None) or strategy.unwrap)(weights))
            if self.config is None:
                results = [it.numpy() for it in copies]
            else:
                session = stack.enter_context(tf.compat.v1.Session(config=self.config))
                session.run([it.initializer for it in copies])
                session.run(strategy.group(update))
                results = session.run(copies)
        self.note(mirrored=len(results))
        expected = start - start * shards.sum(axis=0)
        self.require_close(
            {
                "the mirrored step on " + self.devices[i]: relative_error(it, expected)
                for i, it in enumerate(results)
            }
        )

    def stage_xla(self) -> str:
        """On a GPU the sine comes from libdevice, and ptxas assembles the result."""
        (values,) = self.random((256,))
        import numpy as np

        tf = self.tf
        if sys.platform == "darwin" and self.devices != ["CPU:0"]:
            raise Skipped("Metal has no XLA")

        def formula(x: Any) -> Any:
            return tf.sin(x) * tf.exp(x)

        def compute(x: Any) -> List[Any]:
            for option in ("jit_compile", "experimental_compile") if self.config is None else ():
                try:
                    compiled = tf.function(formula, autograph=False, **{option: True})
                except (AttributeError, TypeError):
                    continue
                return [compiled(x)]
            compiler = self.xla_compiler()
            if self.config is None:
                return list(tf.function(lambda it: compiler(formula, [it]), autograph=False)(x))
            return list(compiler(formula, [x]))

        try:
            return self.compare(compute, [values], [np.sin(values) * np.exp(values)])
        except tf.errors.OpError as error:
            if re.search(
                "support for XLA|not linked|No registered '_?Xla|Op type not registered '_?Xla", str(error)
            ):
                raise Skipped("this build has no XLA") from error
            raise

    def xla_compiler(self) -> Any:
        for name in ("tensorflow.python.compiler.xla.xla", "tensorflow.contrib.compiler.xla"):
            with contextlib.suppress(ImportError):
                return __import__(name, fromlist=["compile"]).compile
        raise Skipped("this build has no XLA")

    def stage_save_load(self) -> str:
        import tempfile

        self.each_device()
        if not self.trained:
            raise Skipped("no model was trained")
        model, images, outputs = self.trained
        self.note(format="h5")
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.h5")
            model.save(path)
            loaded = self.tf.keras.models.load_model(path, compile=False)
        error = relative_error(self.outputs_and_places(loaded, images)[0], outputs)
        if error is None or error > TOLERANCE:
            raise Failed("the model that was loaded gives other answers than the one that was saved")
        return "an .h5 file gave the same answers"


def run_stages(settings: Facts, send: Callable[[Facts], None]) -> None:
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetErrorMode(0x8003)  # a dialog box would wait for a click
    probe = Probe(settings, send)
    for name in settings["stages"]:
        probe.run(name)


def restore_startup(path: List[str], modules: Any) -> None:
    """As for a script, the working folder comes first, even before modules that the probe has imported."""
    sys.path[:] = [it or os.getcwd() for it in path]
    for name in set(sys.modules) - modules:
        if "" in path and name not in sys.builtin_module_names and os.path.isfile(name + ".py"):
            del sys.modules[name]


def main() -> None:
    import atexit
    import faulthandler

    settings = json.loads(zlib.decompress(binascii.a2b_base64(sys.argv[2])).decode())
    del sys.argv[1:]
    events, unfinished = os.dup(1), list(settings["stages"])

    def send(event: Facts) -> None:
        if "status" in event:
            unfinished.pop()
            if not unfinished:  # the process may be ended as soon as this event is read
                atexit._run_exitfuncs()  # AutoGraph deletes its temporary files
        line = ("@tfenv-event " + json.dumps(event, default=str) + "\n").encode()
        while line:
            line = line[os.write(events, line) :]

    if sys.platform != "win32":  # there it also reports exceptions that are handled
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable()
    restore_startup(*globals()["STARTUP"])
    run_stages(settings, send)
    os._exit(0)  # TensorFlow takes long to shut down


if __name__ == "__main__":
    main()
