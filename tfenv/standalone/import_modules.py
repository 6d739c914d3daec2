"""This program imports a list of modules, one after another, and reports how each import ends.

It runs on Python 3.6 and later, with the standard library alone. Its settings come on standard input, from
tfenv/probe/imports.py. It prints the same events as the probe, with one stage for each module.

It ends at the first failure, since a half-imported package can break or hide the next import.
"""

import faulthandler
import json
import os
import sys
import traceback
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from operator import attrgetter
from typing import Any, Dict, List, Optional

_MAX_MESSAGE_LENGTH = 8000
# SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX
_NO_ERROR_DIALOGS = 0x8003


class OwnCodeError(ImportError):
    """An import has reached the user's own code, which must not run."""


def main() -> None:
    """Import the modules that standard input lists."""
    settings = json.loads(sys.stdin.buffer.read().decode())
    events_descriptor = os.dup(1)  # still works if a library redirects standard output
    del sys.argv[1:]  # some packages parse the command line as they are imported
    _make_crashes_quiet()
    refuse_own_code(settings["own_folders"])
    for module in settings["modules"]:
        event = try_import(module["module"], module["names"], module["is_member"])
        _send(events_descriptor, event)
        if event["status"] == "failed":
            break
    os._exit(0)  # TensorFlow takes long to shut down, and a package's thread may never end


def refuse_own_code(own_folders: List[str]) -> None:
    """Make Python refuse to load a module from these folders, whichever finder leads there."""
    own = [os.path.realpath(folder) for folder in own_folders]
    # The environment may lie inside the project's folder.
    environment = [os.path.realpath(folder) for folder in (sys.prefix, sys.base_prefix)]

    def guard(loader_class: Any) -> None:
        create_module = loader_class.create_module

        def create_unless_own(loader: Any, spec: Any) -> Any:
            path = os.path.realpath(loader.path)
            if _is_inside(path, own) and not _is_inside(path, environment):
                raise OwnCodeError("{} is your own code".format(spec.name))
            return create_module(loader, spec)

        loader_class.create_module = create_unless_own

    if own_folders:
        guard(SourceFileLoader)
        guard(ExtensionFileLoader)


def try_import(module: str, names: List[str], is_member: bool) -> Dict[str, Any]:
    """Import a module and look up these names in it. Return the event that ends its stage."""
    parts = module.split(".")
    facts: Dict[str, Any] = {}
    try:
        for count in range(1, len(parts) + 1):
            facts["module"] = ".".join(parts[:count])
            if is_member and count == len(parts):
                _import_member(".".join(parts[:-1]), parts[-1])
            else:
                __import__(facts["module"])
        for name in names:
            facts["name"] = name
            attrgetter(name)(sys.modules[module])
    except BaseException as error:  # a package may call `sys.exit` as it is imported
        return _describe_failure(error, facts)
    return {"status": "passed", "facts": {}}


def _import_member(parent: str, name: str) -> None:
    """Do what `from parent import name` does, but report a lacking name as a module that is not there."""
    if not hasattr(__import__(parent, fromlist=[name]), name):
        message = "cannot import name {!r} from {!r}".format(name, parent)
        raise ModuleNotFoundError(message, name="{}.{}".format(parent, name))


def _describe_failure(error: BaseException, facts: Dict[str, Any]) -> Dict[str, Any]:
    chain = _list_causes(error)
    if any(isinstance(cause, OwnCodeError) for cause in chain):
        return {"status": "skipped", "facts": {"is_own_code": True}}

    facts["errors"] = [_describe_error(cause) for cause in chain]
    facts["files"] = [
        frame.filename
        for cause in chain
        for frame in traceback.extract_tb(cause.__traceback__)
        if not frame.filename.startswith("<")
    ]
    missing = [cause.name for cause in chain if isinstance(cause, ModuleNotFoundError) and cause.name]
    facts["missing"] = missing[0] if missing else ""
    if facts["missing"] == facts["module"] and len(chain) == 1:
        # The module is simply not there. None of its code ran, so this process is still sound.
        return {"status": "skipped", "facts": facts}
    traceback.print_exception(type(error), error, error.__traceback__, file=sys.__stderr__)
    return {"status": "failed", "facts": facts}


def _list_causes(error: BaseException) -> List[BaseException]:
    """Return the error, and then each error that it was raised from."""
    chain: List[BaseException] = []
    cause: Optional[BaseException] = error
    while cause is not None and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__
    return chain


def _describe_error(error: BaseException) -> str:
    message = str(error).strip()[:_MAX_MESSAGE_LENGTH]
    name = type(error).__name__
    return "{}: {}".format(name, message) if message else name


def _is_inside(path: str, folders: List[str]) -> bool:
    prefixes = tuple(os.path.normcase(os.path.join(folder, "")) for folder in folders)
    return os.path.normcase(path).startswith(prefixes)


def _make_crashes_quiet() -> None:
    """Make a crash print its traceback, and leave no core file or dialog box."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetErrorMode(_NO_ERROR_DIALOGS)
    else:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        faulthandler.enable()


def _send(descriptor: int, event: Dict[str, Any]) -> None:
    unsent = ("@tfenv-event " + json.dumps(event) + "\n").encode()
    while unsent:
        written = os.write(descriptor, unsent)
        unsent = unsent[written:]


if __name__ == "__main__":
    main()
