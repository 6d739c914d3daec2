"""Makes `import tensorflow` find this environment's CUDA. Set TFENV_NO_WIRING=1 to turn it off.

tfenv copies this file into site-packages, beside its settings and the `.pth` file that calls
`find_spec`. It runs on Python 3.6 and later, with the standard library alone.
"""

import glob
import json
import os
import re
import struct
import sys
from typing import Any, Dict, List, Optional

_SITE = os.path.dirname(os.path.abspath(__file__))
_XLA_FLAG = "--xla_gpu_cuda_data_dir"
_INHERITED = "TFENV_WIRED_XLA_FLAG"  # tells a child in another environment that the flag is not the user's
_MEMORY_GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"

# The outcome for each library's name: {"path": ..., "error": ...}. The probe reads it.
outcomes: Dict[str, Dict[str, Optional[str]]] = {}
_applied = False
_defaulted: List[str] = []  # the variables that the wiring has set, because the user had not


def enabled() -> bool:
    return os.environ.get("TFENV_NO_WIRING", "") in ("", "0")


def find_spec(name: str, path: Any, target: Any) -> Any:
    """TensorFlow's usual spec. The work waits for the import: many packages only ask if it is there."""
    if _applied or not enabled():
        return None
    for finder in sys.meta_path:
        if type(finder).__name__ == "TfenvWiring" or not hasattr(finder, "find_spec"):
            continue
        spec = _ask(finder, name, path, target)
        if spec is not None:
            break
    else:
        return None
    loader: Any = spec.loader
    if not hasattr(loader, "__dict__") or not hasattr(loader, "exec_module"):
        return spec
    execute = loader.exec_module

    def exec_module(module: Any) -> None:
        loader.exec_module = execute
        apply()
        execute(module)
        if _MEMORY_GROWTH in _defaulted:
            _let_scripts_turn_growth_off()

    loader.exec_module = exec_module
    return spec


_asking: List[Any] = []


def _ask(finder: Any, name: str, path: Any, target: Any) -> Any:
    # Other import hooks, such as wrapt's, search again from the top.
    if finder in _asking:
        return None
    _asking.append(finder)
    try:
        return finder.find_spec(name, path, target)
    finally:
        _asking.remove(finder)


def apply(before_load: Any = None) -> None:
    """Wire this process, once. A fault is told on standard error, and the import goes on."""
    global _applied
    if _applied or not enabled():
        return
    _applied = True
    try:
        with open(os.path.join(_SITE, "_tfenv_wiring.json"), encoding="utf-8") as file:
            settings = json.load(file)
        _set_defaults(settings["variables"])
        _wire_xla([_plainly_spelt(folder) for folder in _folders(settings["xla_dirs"])])
        folders = _folders(settings["library_dirs"])
        if os.name == "nt":
            _wire_windows(folders)
            _use_ascii_temporary_folder()
        else:
            _preload(settings["libraries"], folders, before_load)
    except Exception as error:
        _warn("cannot set up this environment's CUDA: {!r}".format(error))


def _set_defaults(variables: Dict[str, str]) -> None:
    for name, value in variables.items():
        if name not in os.environ:
            os.environ[name] = value
            _defaulted.append(name)


def _let_scripts_turn_growth_off() -> None:
    """Take our default back when a script calls `set_memory_growth(gpu, False)`: it would overrule that."""
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "Context", None)
    if context is None or not hasattr(context, "set_memory_growth"):
        return
    original = context.set_memory_growth

    def set_memory_growth(self: Any, device: Any, enable: bool) -> None:
        original(self, device, enable)
        if not enable:
            os.environ.pop(_MEMORY_GROWTH, None)

    context.set_memory_growth = set_memory_growth


def _folders(patterns: List[str]) -> List[str]:
    found = (sorted(glob.glob(os.path.join(glob.escape(_SITE), pattern))) for pattern in patterns)
    return [os.path.normpath(folder) for folders in found for folder in folders]


def _wire_windows(folders: List[str]) -> None:
    # Only PATH reaches both TensorFlow's loader and cuDNN's, which fetches its late parts by name.
    _add_to_path(folders)
    if sys.platform == "win32" and hasattr(os, "add_dll_directory"):
        for folder in folders:  # for DLLs that an extension module links to
            os.add_dll_directory(folder)


def _use_ascii_temporary_folder() -> None:
    """Give XLA a temporary folder whose name it can read. It passes files to ptxas through that folder."""
    # This is the order in which Windows looks for it.
    folder = os.environ.get("TMP") or os.environ.get("TEMP") or os.environ.get("USERPROFILE", "")
    if _is_ascii(folder):
        return
    # A disk may keep no short names. Every user can write in the system's own folder.
    choices = [_plainly_spelt(folder), os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "Temp")]
    for choice in choices:
        if _is_ascii(choice):
            os.environ["TMP"] = choice
            return


def _is_ascii(text: str) -> bool:
    return not re.search(r"[^ -~]", text)


def _preload(libraries: List[Dict[str, Any]], folders: List[str], before_load: Any) -> None:
    """Asked for a name, the loader takes a library that is already loaded before it searches."""
    import ctypes

    foreign_cudnn = damaged = False
    for library in libraries:
        name = library["name"]
        paths = (os.path.join(folder, name) for folder in folders)
        path = next(filter(os.path.exists, paths), None)
        if _loaded_from_elsewhere(name, path):
            # As by PyTorch. A second copy would go unused, and cuDNN's parts must match its front.
            foreign_cudnn = foreign_cudnn or ("cudnn" in name and not library["part"])
            continue
        if library["part"] and foreign_cudnn:
            continue
        error = None
        if path is None:
            error = "is missing from this environment"
        elif _is_cut_off(path):
            error, damaged = "is cut off: " + path, True
        elif not damaged:  # what comes later may link to the damaged file
            if before_load:
                before_load(path)
            try:
                ctypes.CDLL(path)
            except OSError as failure:
                error = "does not load: {}".format(failure)
        outcomes[name] = {"path": path, "error": error}
        if error and (path or library["required"]):
            _warn("{} {}".format(name, error))


def _loaded_from_elsewhere(name: str, own: Optional[str]) -> bool:
    # Not RTLD_NOLOAD: it searches, and would open a stray or damaged file of that name.
    try:
        with open("/proc/self/maps", "rb") as maps:
            mapped = re.findall(rb" (/.*/" + re.escape(name.encode()) + rb"(?:\.\d+)*)$", maps.read(), re.M)
    except OSError:
        return False
    return any(own is None or os.fsdecode(path) != os.path.realpath(own) for path in mapped)


def _is_cut_off(path: str) -> bool:
    """Loading a file that is shorter than its ELF header says kills the process with SIGBUS."""
    try:
        with open(path, "rb") as file:
            header = file.read(64)
            if len(header) < 64 or header[:5] != b"\x7fELF\x02":
                return len(header) < 64
            segments_at, sections_at = struct.unpack_from("<QQ", header, 32)
            file.seek(segments_at)
            table = file.read(56 * struct.unpack_from("<H", header, 56)[0])
        ends = [start + size for start, size in struct.iter_unpack("<8xQ16xQ16x", table)]
        return bool(max([sections_at, *ends]) > os.path.getsize(path))
    except struct.error:
        return True
    except (OSError, ValueError):
        return False  # the loader's own message will say more


def _wire_xla(roots: List[str]) -> None:
    flags = os.environ.get("XLA_FLAGS", "")
    if os.environ.get(_INHERITED):
        flags = flags.replace(os.environ[_INHERITED], "")
    flags = flags.strip()
    # A value that is not a flag names a file of flags.
    users_choice = _XLA_FLAG in flags or (flags != "" and not flags.startswith("-"))
    data_dirs = [root for root in roots if os.path.isdir(os.path.join(root, "nvvm", "libdevice"))]
    if data_dirs and not users_choice:
        os.environ[_INHERITED] = "{}={}".format(_XLA_FLAG, _quoted(data_dirs[0]))
        os.environ["XLA_FLAGS"] = "{} {}".format(flags, os.environ[_INHERITED]).strip()
    # The convolution autotuner ignores the flag, and takes ptxas from PATH.
    ptxas = "ptxas.exe" if os.name == "nt" else "ptxas"
    theirs = [it.strip("'\"") for it in re.findall(_XLA_FLAG + r"""=("[^"]*"|'[^']*'|\S+)""", flags)]
    programs = [os.path.join(root, "bin") for root in theirs[-1:] + roots]
    _add_to_path([it for it in programs if os.path.isfile(os.path.join(it, ptxas))][:1])


def _plainly_spelt(folder: str) -> str:
    """On Windows, XLA reads a variable in the ANSI code page and takes it for UTF-8: only ASCII survives."""
    if sys.platform == "win32" and not _is_ascii(folder):
        import ctypes

        short = ctypes.create_unicode_buffer(32768)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, short, len(short)):
            return short.value
    return folder


def _quoted(folder: str) -> str:
    """As XLA's own parser reads it: a backslash escapes only within double quotes."""
    if not re.search(r"[\s'\"]", folder):
        return folder
    return '"{}"'.format(folder.replace("\\", "\\\\").replace('"', '\\"'))


def _add_to_path(folders: List[str]) -> None:
    if folders:
        others = [it for it in os.environ.get("PATH", os.defpath).split(os.pathsep) if it not in folders]
        os.environ["PATH"] = os.pathsep.join(folders + others)


def _warn(text: str) -> None:
    if sys.stderr is not None:  # pythonw.exe has none
        sys.stderr.write("tfenv: {}. `tfenv repair` restores the environment.\n".format(text))
