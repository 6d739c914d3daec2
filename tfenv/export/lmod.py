"""An Lmod module file for an environment that was built from a lock."""

from tfenv.errors import BadRequest
from tfenv.export.text import describe, heading, joined
from tfenv.lock.model import PlatformLock


def module_file(locked: PlatformLock, name: str, prefix: str) -> str:
    target = locked.target
    if target.platform.startswith("win"):
        raise BadRequest("Lmod does not run on Windows", hint="Export the lock's `--platform linux-64`.")
    if not prefix.startswith("/") or ":" in prefix or not prefix.isprintable():
        raise BadRequest(
            f"{prefix!r} cannot go on PATH",
            hint="Give `--prefix` the environment's absolute path, with no colon or line break in it.",
        )
    activation = "VIRTUAL_ENV" if target.backend == "pip" else "CONDA_PREFIX"
    return joined(
        [
            *heading(
                target, f"Save it as NAME/{target.tensorflow}.lua under a folder on MODULEPATH.", comment="--"
            ),
            f"local prefix = {_lua(prefix)}",
            "",
            f"whatis({_lua(f'Name: {name}')})",
            f"whatis({_lua(f'Version: {target.tensorflow}')})",
            f"whatis({_lua(f'Description: {describe(target)}')})",
            f"help({_lua(f'{describe(target)}. It brings its own libraries: load no CUDA module.')})",
            'family("tfenv")',
            "",
            'if mode() == "load" and not isFile(prefix .. "/bin/python") then',
            '    LmodError("This module\'s environment is missing. Build it with tfenv create.")',
            "end",
            "",
            'prepend_path("PATH", prefix .. "/bin")',
            f'pushenv("{activation}", prefix)',
            'pushenv("PYTHONNOUSERSITE", "1")',
            'pushenv("PYTHONHOME", false)',
        ]
    )


def _lua(text: str) -> str:
    """A Lua string. Anything but plain ASCII is written as its bytes' numbers."""
    spelt = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:03d}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(spelt)}"'
