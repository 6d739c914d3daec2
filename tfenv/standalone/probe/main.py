"""This module runs the stages that the runner asks for, and sends an event as each one ends."""

import atexit
import faulthandler
import json
import os
import re
import sys
from importlib import import_module
from typing import List, Set

# Imported now, before a file in the working folder can take the place of a module that they need.
from . import importing, interpreter  # noqa: F401
from .state import JsonObject, Probe, SendEvent, StageFailed, StageSkipped

# The module and the function of each stage. The function returns one line for the user, or raises.
# A module is imported only when its stage runs, because most of them import TensorFlow.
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
STAGES = {**_STAGES_WITHOUT_TENSORFLOW, **_STAGES_WITH_TENSORFLOW}

# The line of a traceback that names the error, such as "ImportError: libcuda.so.1: cannot open".
_ERROR_LINE = r"[\w.]+Error: "
_MAX_MESSAGE_LENGTH = 8000
_MAX_SUMMARY_LENGTH = 300
# SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX
_NO_ERROR_DIALOGS = 0x8003


def main(settings: JsonObject, startup_path: List[str], startup_modules: Set[str]) -> None:
    """Run the probe as a process of its own, with its events on standard output."""
    del sys.argv[1:]
    events_descriptor = os.dup(1)  # still works if a library redirects standard output
    unfinished_stages = list(settings["stages"])

    def send(event: JsonObject) -> None:
        if "status" in event:
            unfinished_stages.pop()
            if not unfinished_stages:  # the process may be ended as soon as this event is read
                atexit._run_exitfuncs()  # AutoGraph deletes its temporary files
        unsent = (format_event(event) + "\n").encode()
        while unsent:
            written = os.write(events_descriptor, unsent)
            unsent = unsent[written:]

    if sys.platform != "win32":  # there faulthandler also reports exceptions that are handled
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable()
    restore_startup(startup_path, startup_modules)
    run_stages(settings, send)
    os._exit(0)  # TensorFlow takes long to shut down


def format_event(event: JsonObject) -> str:
    """Return an event as the line that `tfenv/probe/recorder.py` reads."""
    return "@tfenv-event " + json.dumps(event, default=str)


def restore_startup(startup_path: List[str], startup_modules: Set[str]) -> None:
    """Put the working folder back on `sys.path`, so that imports behave as they do in a user's script."""
    sys.path[:] = [folder or os.getcwd() for folder in startup_path]
    if "" not in startup_path:
        return
    # A file such as `json.py` in the working folder must also win over what the probe has imported.
    for name in set(sys.modules) - startup_modules:
        if name not in sys.builtin_module_names and os.path.isfile(name + ".py"):
            del sys.modules[name]


def run_stages(settings: JsonObject, send: SendEvent) -> None:
    """Run the stages that the settings name, in order. A Jupyter kernel enters the probe here."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)  # a dialog box would wait for a click
    probe = Probe(settings, send)
    for name in settings["stages"]:
        run_stage(probe, name)


def run_stage(probe: Probe, name: str) -> None:
    """Run one stage, and send its result. A failure does not stop the later stages."""
    try:
        if name in _STAGES_WITH_TENSORFLOW and not probe.has_tensorflow:
            raise StageSkipped("TensorFlow did not import")
        module_name, function_name = STAGES[name]
        module = import_module("." + module_name, __package__)
        detail = getattr(module, function_name)(probe)
        status = "passed"
    except StageSkipped as reason:
        status, detail = "skipped", str(reason)
    except StageFailed as reason:
        status, detail = "failed", str(reason)
    except (Exception, SystemExit) as error:
        report_error(probe, error)
        status, detail = "failed", summarize_error(error)[:_MAX_SUMMARY_LENGTH]
    sys.stdout.flush()
    sys.stderr.flush()
    probe.send({"status": status, "detail": detail, "facts": {}})


def report_error(probe: Probe, error: BaseException) -> None:
    """Print the traceback, and report the error with the last real file that it passed through."""
    import traceback  # slow to import, and seldom needed

    traceback.print_exc()
    last_file = None
    for frame in traceback.extract_tb(error.__traceback__):
        if not frame.filename.startswith("<"):
            last_file = frame.filename
    message = str(error)[:_MAX_MESSAGE_LENGTH]
    probe.report(error={"type": type(error).__name__, "message": message, "file": last_file})


def summarize_error(error: BaseException) -> str:
    """Return one line for an error. If it quotes the traceback of its cause, return the cause's line."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if not lines:
        return type(error).__name__
    causes = [line for line in lines if re.match(_ERROR_LINE, line)]
    if causes and lines[0].startswith("Traceback"):
        return causes[-1]
    return "{}: {}".format(type(error).__name__, lines[0])
