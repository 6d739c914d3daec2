"""This module makes `import tensorflow` find this environment's CUDA. TFENV_NO_WIRING=1 turns it off.

tfenv copies it into site-packages as `_tfenv_wiring.py`, beside its settings and the `.pth` file that calls
`find_spec`. It runs on Python 3.6 and later, with the standard library alone.

The probe of every later tfenv uses `enabled`, `apply` and `outcomes`, so those keep their names and forms.
"""

import glob
import json
import os
import re
import struct
import sys
from typing import Any, Callable, Dict, List, Optional

_SITE_PACKAGES = os.path.dirname(os.path.abspath(__file__))
_MEMORY_GROWTH = "TF_FORCE_GPU_ALLOW_GROWTH"
_CUDA_FOLDER_FLAG = "--xla_gpu_cuda_data_dir"
# This variable repeats the flag, to tell a child in another environment that the user did not set it.
_WIRED_FLAG_VARIABLE = "TFENV_WIRED_XLA_FLAG"

# For each library's name: {"path": ..., "error": ...}.
outcomes: Dict[str, Dict[str, Optional[str]]] = {}
_applied = False
_defaulted_variables: List[str] = []  # those that the wiring has set, because the user had not
_finders_being_asked: List[Any] = []


def enabled() -> bool:
    """Tell whether the user has left the wiring on."""
    return os.environ.get("TFENV_NO_WIRING", "") in ("", "0")


def find_spec(name: str, path: Any, target: Any) -> Any:
    """Return TensorFlow's usual spec, changed so that importing it first calls `apply`.

    The work waits for the import, because many packages only ask whether TensorFlow is there.
    """
    if _applied or not enabled():
        return None
    spec = _find_usual_spec(name, path, target)
    if spec is None:
        return None
    loader = spec.loader
    if not hasattr(loader, "__dict__") or not hasattr(loader, "exec_module"):
        return spec  # this loader cannot be changed
    usual_exec_module = loader.exec_module

    def exec_module(module: Any) -> None:
        loader.exec_module = usual_exec_module
        apply()
        usual_exec_module(module)
        if _MEMORY_GROWTH in _defaulted_variables:
            _let_scripts_turn_growth_off()

    loader.exec_module = exec_module
    return spec


def apply(before_load: Optional[Callable[[str], None]] = None) -> None:
    """Wire this process, once. A fault is printed on standard error, and the import goes on.

    `before_load` gets the path of each library before it is loaded, so that the probe can name a fatal one.
    """
    global _applied
    if _applied or not enabled():
        return
    _applied = True
    try:
        with open(os.path.join(_SITE_PACKAGES, "_tfenv_wiring.json"), encoding="utf-8") as file:
            settings = json.load(file)
        _set_default_variables(settings["variables"])
        _wire_xla([_ascii_spelling(folder) for folder in _find_folders(settings["xla_dirs"])])
        library_folders = _find_folders(settings["library_dirs"])
        if os.name == "nt":
            _add_dll_folders(library_folders)
            _use_ascii_temporary_folder()
        else:
            _preload_libraries(settings["libraries"], library_folders, before_load)
    except Exception as error:
        _warn("cannot set up this environment's CUDA: {!r}".format(error))


def _find_usual_spec(name: str, path: Any, target: Any) -> Any:
    """Return the spec that the other finders would give, or None."""
    for finder in sys.meta_path:
        if type(finder).__name__ == "TfenvWiring" or not hasattr(finder, "find_spec"):
            continue
        if finder in _finders_being_asked:
            continue  # some import hooks, such as wrapt's, search again from the top
        _finders_being_asked.append(finder)
        try:
            spec = finder.find_spec(name, path, target)
        finally:
            _finders_being_asked.remove(finder)
        if spec is not None:
            return spec
    return None


def _find_folders(patterns: List[str]) -> List[str]:
    """Return the folders that match these patterns, which are relative to site-packages."""
    folders: List[str] = []
    for pattern in patterns:
        folders += sorted(glob.glob(os.path.join(glob.escape(_SITE_PACKAGES), pattern)))
    return [os.path.normpath(folder) for folder in folders]


def _put_first_on_path(folders: List[str]) -> None:
    if not folders:
        return
    current = os.environ.get("PATH", os.defpath).split(os.pathsep)
    others = [folder for folder in current if folder not in folders]
    os.environ["PATH"] = os.pathsep.join(folders + others)


def _warn(text: str) -> None:
    if sys.stderr is not None:  # pythonw.exe has none
        sys.stderr.write("tfenv: {}. `tfenv repair` restores the environment.\n".format(text))


# Variables


def _set_default_variables(variables: Dict[str, str]) -> None:
    for name, value in variables.items():
        if name not in os.environ:
            os.environ[name] = value
            _defaulted_variables.append(name)


def _let_scripts_turn_growth_off() -> None:
    """Make `set_memory_growth(gpu, False)` unset the wiring's variable, which would overrule that call."""
    context_class = getattr(sys.modules.get("tensorflow.python.eager.context"), "Context", None)
    if context_class is None or not hasattr(context_class, "set_memory_growth"):
        return
    usual_method = context_class.set_memory_growth

    def set_memory_growth(self: Any, device: Any, enable: bool) -> None:
        usual_method(self, device, enable)
        if not enable:
            os.environ.pop(_MEMORY_GROWTH, None)

    context_class.set_memory_growth = set_memory_growth


# XLA, which needs libdevice and ptxas from a CUDA folder


def _wire_xla(cuda_folders: List[str]) -> None:
    """Lead XLA to libdevice and ptxas. A CUDA folder that the user has chosen comes first."""
    users_flags = _users_xla_flags()
    is_file_of_flags = users_flags != "" and not users_flags.startswith("-")
    if _CUDA_FOLDER_FLAG not in users_flags and not is_file_of_flags:
        _add_cuda_folder_flag(users_flags, cuda_folders)

    # The convolution autotuner ignores the flag, and takes ptxas from PATH.
    users_folders = re.findall(_CUDA_FOLDER_FLAG + r"""=("[^"]*"|'[^']*'|\S+)""", users_flags)
    if users_folders:
        cuda_folders = [users_folders[-1].strip("'\""), *cuda_folders]
    ptxas = "ptxas.exe" if os.name == "nt" else "ptxas"
    for folder in cuda_folders:
        if os.path.isfile(os.path.join(folder, "bin", ptxas)):
            _put_first_on_path([os.path.join(folder, "bin")])
            return


def _users_xla_flags() -> str:
    """Return XLA_FLAGS without the flag that a parent process's wiring has added."""
    flags = os.environ.get("XLA_FLAGS", "")
    inherited_flag = os.environ.get(_WIRED_FLAG_VARIABLE)
    if inherited_flag:
        flags = flags.replace(inherited_flag, "")
    return flags.strip()


def _add_cuda_folder_flag(users_flags: str, cuda_folders: List[str]) -> None:
    """Name in XLA_FLAGS the first folder that has libdevice."""
    for folder in cuda_folders:
        if os.path.isdir(os.path.join(folder, "nvvm", "libdevice")):
            flag = "{}={}".format(_CUDA_FOLDER_FLAG, _quote_for_xla(folder))
            os.environ[_WIRED_FLAG_VARIABLE] = flag
            os.environ["XLA_FLAGS"] = "{} {}".format(users_flags, flag).strip()
            return


def _quote_for_xla(folder: str) -> str:
    """Quote a folder for XLA's own parser, in which a backslash escapes only within double quotes."""
    if not re.search(r"[\s'\"]", folder):
        return folder
    return '"{}"'.format(folder.replace("\\", "\\\\").replace('"', '\\"'))


# Linux


def _preload_libraries(
    libraries: List[Dict[str, Any]], folders: List[str], before_load: Optional[Callable[[str], None]]
) -> None:
    """Load each library by its full path, and fill in `outcomes`.

    When TensorFlow asks for a name, the loader takes a library that is already loaded before it searches.
    """
    has_foreign_cudnn = False
    any_cut_off = False
    for library in libraries:
        name = library["name"]
        path = _find_library(name, folders)
        if _is_loaded_from_elsewhere(name, path):  # as by PyTorch; a second copy would go unused
            if "cudnn" in name and not library["part"]:
                has_foreign_cudnn = True
            continue
        if library["part"] and has_foreign_cudnn:
            continue  # cuDNN's parts must be of the same version as its main library

        error: Optional[str] = None
        if path is None:
            error = "is missing from this environment"
        elif _is_cut_off(path):
            error = "is cut off: " + path
            any_cut_off = True
        elif not any_cut_off:  # a later library may link to the one that is cut off
            error = _load_library(path, before_load)
        outcomes[name] = {"path": path, "error": error}
        if error and (path or library["required"]):
            _warn("{} {}".format(name, error))


def _find_library(name: str, folders: List[str]) -> Optional[str]:
    for folder in folders:
        path = os.path.join(folder, name)
        if os.path.exists(path):
            return path
    return None


def _load_library(path: str, before_load: Optional[Callable[[str], None]]) -> Optional[str]:
    """Load a library. Return the error in words, or None if there was none."""
    import ctypes  # slow to import, and not needed by a program that only asks whether TensorFlow is there

    if before_load:
        before_load(path)
    try:
        ctypes.CDLL(path)
    except OSError as error:
        return "does not load: {}".format(error)
    return None


def _is_loaded_from_elsewhere(name: str, own_path: Optional[str]) -> bool:
    """Tell whether this process holds a library of this name that is not the environment's own file."""
    # RTLD_NOLOAD would not do: it searches, and would open a stray or damaged file of that name.
    try:
        with open("/proc/self/maps", "rb") as file:
            mappings = file.read()
    except OSError:
        return False
    # Each line ends in a path, which for libcudnn.so.8 may be /usr/lib/libcudnn.so.8.1.0.
    pattern = rb" (/.*/" + re.escape(name.encode()) + rb"(?:\.\d+)*)$"
    loaded_paths = re.findall(pattern, mappings, re.MULTILINE)
    own_file = os.path.realpath(own_path) if own_path else None
    return any(os.fsdecode(path) != own_file for path in loaded_paths)


def _is_cut_off(path: str) -> bool:
    """Tell whether a file is shorter than its ELF header says. Loading it can kill the process with SIGBUS.

    `is_cut_off` in the probe's binaries.py must give the same answer.
    """
    try:
        with open(path, "rb") as file:
            header = file.read(64)
            if len(header) < 64:
                return True
            if not header.startswith(b"\x7fELF\x02"):  # the mark of a 64-bit ELF file
                return False
            segments_offset, sections_offset, segment_count = struct.unpack_from("<32xQQ8xH", header)
            stated_size: int = sections_offset
            for index in range(segment_count):
                file.seek(segments_offset + 56 * index)
                offset, size = struct.unpack("<8xQ16xQ16x", file.read(56))
                stated_size = max(stated_size, offset + size)
        return stated_size > os.path.getsize(path)
    except struct.error:  # the file ends inside its table of segments
        return True
    except (OSError, OverflowError, ValueError):
        return False  # the loader's own message will say more


# Windows


def _add_dll_folders(folders: List[str]) -> None:
    # Only PATH reaches both TensorFlow's loader and cuDNN's, which loads its parts by name.
    _put_first_on_path(folders)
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
    system_folder = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "Temp")
    for choice in (_ascii_spelling(folder), system_folder):
        if _is_ascii(choice):
            os.environ["TMP"] = choice
            return


def _ascii_spelling(folder: str) -> str:
    """Return Windows' short name for a folder whose name is not ASCII, or else the folder as it is.

    XLA reads a variable in the ANSI code page and takes it for UTF-8, so only ASCII survives.
    """
    if sys.platform == "win32" and not _is_ascii(folder):
        import ctypes  # slow to import, and seldom needed

        short_name = ctypes.create_unicode_buffer(32768)
        if ctypes.windll.kernel32.GetShortPathNameW(folder, short_name, len(short_name)):
            return short_name.value
    return folder


def _is_ascii(text: str) -> bool:
    return not re.search(r"[^ -~]", text)
