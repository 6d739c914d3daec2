"""Runs the stages that the runner asks for, and sends an event as each one ends."""

import atexit
import faulthandler
import json
import os
import re
import sys
from importlib import import_module
from typing import Callable, List, Set

# Imported now, before a file in the working folder can take the place of a module that they need.
from . import importing, interpreter  # noqa: F401
from .state import Facts, Failed, Probe, Skipped

# The module and the function of each stage. The function returns one line for the user, or raises.
_STAGES_WITHOUT_TENSORFLOW = {
    "interpreter": ("interpreter", "describe_interpreter"),
    "libraries": ("libraries", "load_libraries"),
    "driver": ("driver", "start_driver"),
    "import": ("importing", "import_tensorflow"),
}
_STAGES_WITH_TENSORFLOW = {
    "devices": ("devices", "list_devices"),
    "matmul": ("operations", "check_matmul"),
    "convolution": ("operations", "check_convolution"),
    "gradients": ("gradients", "check_gradients"),
    "training": ("training", "check_training"),
    "xla": ("xla", "check_xla"),
    "save-load": ("saving", "check_saving"),
    "multi-gpu": ("multi_gpu", "check_mirrored_step"),
}
_STAGES = {**_STAGES_WITHOUT_TENSORFLOW, **_STAGES_WITH_TENSORFLOW}


def main(settings: Facts, startup_path: List[str], startup_modules: Set[str]) -> None:
    """Run the probe as a process of its own, with its events on standard output."""
    del sys.argv[1:]
    events = os.dup(1)
    unfinished = list(settings["stages"])

    def send(event: Facts) -> None:
        if "status" in event:
            unfinished.pop()
            if not unfinished:  # the process may be ended as soon as this event is read
                atexit._run_exitfuncs()  # AutoGraph deletes its temporary files
        line = ("@tfenv-event " + json.dumps(event, default=str) + "\n").encode()
        while line:
            line = line[os.write(events, line) :]

    if sys.platform != "win32":  # there faulthandler also reports exceptions that are handled
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable()
    restore_startup(startup_path, startup_modules)
    run_stages(settings, send)
    os._exit(0)  # TensorFlow takes long to shut down


def restore_startup(path: List[str], modules: Set[str]) -> None:
    """Put the working folder first, as for a script, even before modules that the probe has imported."""
    sys.path[:] = [folder or os.getcwd() for folder in path]
    for name in set(sys.modules) - modules:
        if "" in path and name not in sys.builtin_module_names and os.path.isfile(name + ".py"):
            del sys.modules[name]


def run_stages(settings: Facts, send: Callable[[Facts], None]) -> None:
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetErrorMode(0x8003)  # a dialog box would wait for a click
    probe = Probe(settings, send)
    for name in settings["stages"]:
        run_stage(probe, name)


def run_stage(probe: Probe, name: str) -> None:
    """Run one stage, and send its result. A failure does not stop the later stages."""
    try:
        if name in _STAGES_WITH_TENSORFLOW and not probe.imported:
            raise Skipped("TensorFlow did not import")
        module, function = _STAGES[name]
        stage = getattr(import_module("." + module, __package__), function)
        status, detail = "passed", stage(probe)
    except Skipped as reason:
        status, detail = "skipped", str(reason)
    except Failed as reason:
        status, detail = "failed", str(reason)
    except (Exception, SystemExit) as error:
        record_error(probe, error)
        status, detail = "failed", summarize_error(error)
    sys.stdout.flush()
    sys.stderr.flush()
    probe.send({"status": status, "detail": detail, "facts": {}})


def record_error(probe: Probe, error: BaseException) -> None:
    """Print the traceback, and note the error with the last real file that it passed through."""
    import traceback

    traceback.print_exc()
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    last_file = next((file for file in reversed(files) if not file.startswith("<")), None)
    probe.note(error={"type": type(error).__name__, "message": str(error)[:8000], "file": last_file})


def summarize_error(error: BaseException) -> str:
    """Return one line for an error. One that quotes the traceback of its cause is told by that cause."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    causes = [line for line in lines if re.match(r"[\w.]+Error: ", line)]
    if causes and lines[0].startswith("Traceback"):
        return causes[-1][:300]
    return ": ".join([type(error).__name__, *lines[:1]])[:300]
