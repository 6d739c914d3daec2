"""This module renders an Lmod module file, so that `module load` activates an environment on a cluster."""

from tfenv.errors import BadRequest
from tfenv.export.layout import describe_target, header_comment, join_lines
from tfenv.export.model import ExportInput
from tfenv.platforms import WINDOWS, system_of
from tfenv.wiring.conda_hook import list_path_variables, list_program_dirs


def render_module_file(export: ExportInput) -> str:
    """Return Lua that puts the environment on PATH. It installs nothing: `tfenv create` does that."""
    target = export.platform_lock.target
    prefix = export.prefix
    if prefix is None:
        raise BadRequest(
            "A module file needs the folder of the environment",
            hint="Name the environment, or add `--prefix DIR` for where it will be built.",
        )
    if system_of(target.platform) == WINDOWS.name:
        raise BadRequest(
            "Lmod does not run on Windows", hint="Add `--platform linux-64` to export for Linux."
        )
    if not prefix.startswith("/") or ":" in prefix or not prefix.isprintable():
        raise BadRequest(
            f"{prefix!r} cannot go on PATH",
            hint="Give `--prefix` the environment's absolute path, with no colon or line break in it.",
        )

    description = describe_target(target)
    prefix_variable = "VIRTUAL_ENV" if target.backend == "pip" else "CONDA_PREFIX"
    instruction = f"Save it as NAME/{target.tensorflow}.lua under a folder on MODULEPATH."
    lines = header_comment(target, instruction, comment_mark="--")
    lines += [
        f"local prefix = {_lua_string(prefix)}",
        "",
        _lua_call("whatis", f"Name: {export.name}"),
        _lua_call("whatis", f"Version: {target.tensorflow}"),
        _lua_call("whatis", f"Description: {description}"),
        _lua_call("help", f"{description}. It brings its own libraries: load no CUDA module."),
        'family("tfenv")',
        "",
        'if mode() == "load" and not isFile(prefix .. "/bin/python") then',
        '    LmodError("This module\'s environment is missing. Build it with tfenv create.")',
        "end",
        "",
        *_conda_lines(export),
        'prepend_path("PATH", prefix .. "/bin")',
        f'pushenv("{prefix_variable}", prefix)',
        'pushenv("PYTHONNOUSERSITE", "1")',
        'pushenv("PYTHONHOME", false)',
    ]
    return join_lines(lines)


def _conda_lines(export: ExportInput) -> list[str]:
    """Return the Lua that finds the programs and the data of the conda packages that the user asked for."""
    if not export.asked_conda_packages:
        return []
    target = export.platform_lock.target
    lines = []
    for name, path in list_path_variables(target).items():
        lines.append(f'if isDir(prefix .. "/{path}") then pushenv("{name}", prefix .. "/{path}") end')
    _own_programs, *conda_programs = list_program_dirs(target)
    lines += [f'prepend_path("PATH", prefix .. "/{folder}")' for folder in conda_programs]
    return lines


def _lua_call(function: str, argument: str) -> str:
    return f"{function}({_lua_string(argument)})"


def _lua_string(text: str) -> str:
    """Quote text for Lua. A quote, a backslash or a byte that is not printable ASCII becomes its number."""
    escaped = ""
    for byte in text.encode(errors="replace"):
        character = chr(byte)
        is_plain = character.isascii() and character.isprintable() and character not in '"\\'
        escaped += character if is_plain else f"\\{byte:03d}"
    return f'"{escaped}"'
