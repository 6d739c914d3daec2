"""The probe inside a Jupyter kernel, so that it sees what a notebook sees."""

import difflib
import json
import os
import re
import shutil
import string
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from tfenv import standalone, store
from tfenv.editors import kernels
from tfenv.errors import BadRequest, TfenvError
from tfenv.host.launch import program_arguments
from tfenv.host.model import Host
from tfenv.platforms import interpreter_in
from tfenv.probe.model import ProbeRun, Stage
from tfenv.probe.program import BOOTSTRAP
from tfenv.probe.runner import run_probe
from tfenv.util.files import delete_tree
from tfenv.util.process import run_child

_PYTHON = re.compile(r"python[\d.]*w?(\.exe)?", re.IGNORECASE)
_START_SECONDS = 120

_PROBE_CELL = """
import json
bootstrap = {{"__name__": "tfenv_bootstrap"}}
with open({source!r}, "rb") as file:
    exec(compile(file.read(), "<tfenv>", "exec"), bootstrap)
settings = {settings!r}
probe = bootstrap["import_probe"](settings["sources"])
probe.run_stages(settings, lambda event: print("@tfenv-event " + json.dumps(event, default=str)))
"""
_NAMING_CELL = "import json; print('@tfenv-python ' + json.dumps(sys.executable))"


@dataclass(frozen=True)
class Kernel:
    name: str
    python: Path
    env: Mapping[str, str]  # every variable that it starts with
    argv: tuple[str, ...]


def find_kernel(name: str) -> Kernel:
    """By its name, by the name that Jupyter shows, or by the name of its tfenv environment."""
    spec = _spec_named(name)
    if spec.language != "python":
        raise BadRequest(
            f"The kernel {spec.name} runs {spec.language}, not Python",
            hint="`jupyter kernelspec list` shows the others.",
        )
    added = {key: string.Template(value).safe_substitute(os.environ) for key, value in spec.env.items()}
    env = {**os.environ, **{key.upper() if os.name == "nt" else key: value for key, value in added.items()}}
    first, *rest = (
        os.path.expanduser(word.replace("{resource_dir}", str(spec.directory)))  # noqa: PTH111
        for word in spec.argv
    )
    # Jupyter takes a bare `python` to mean its own.
    own = _jupyters_python(spec) if _PYTHON.fullmatch(first) else None
    program = str(own) if own else shutil.which(first, path=env.get("PATH"))
    if program is None:
        raise TfenvError(
            f"The kernel {spec.name} cannot start: it runs {first}, which is not there",
            context=f"{spec.directory / kernels.SPEC_FILE} names it.",
            hint="Its environment was moved or deleted. Make another with `tfenv create --jupyter`, "
            f"and drop this kernel with `jupyter kernelspec remove {spec.name}`.",
        )
    argv = (program, *rest)
    python = Path(program) if _PYTHON.fullmatch(Path(program).name) else _ask_for_python(spec, argv, env)
    return Kernel(spec.name, python, env, argv)


def run_probe_in_kernel(
    name: str,
    *,
    cuda: Version | None,
    cudnn: Version | None,
    expect_gpu: bool | None,
    timeout: float,
    on_stage: Callable[[Stage], None] | None = None,
    starts_slowly: Callable[[Host | None], bool] = lambda node: False,
) -> tuple[ProbeRun, ...]:
    kernel = find_kernel(name)
    with _cell_runner(kernel.argv) as arguments_for:
        return run_probe(
            kernel.python,
            cuda=cuda,
            cudnn=cudnn,
            expect_gpu=expect_gpu,
            timeout=timeout,
            env={**kernel.env, "PYTHONDONTWRITEBYTECODE": "1"},
            on_stage=on_stage,
            starts_slowly=starts_slowly,
            program=lambda settings: arguments_for(
                _PROBE_CELL.format(source=str(BOOTSTRAP), settings=settings)
            ),
        )


@contextmanager
def _cell_runner(argv: tuple[str, ...]) -> Iterator[Callable[[str], list[str]]]:
    """From a cell's code to the arguments that make a Python run it in a new kernel."""
    client, scratch = standalone.FOLDER / "kernel_client.py", tempfile.mkdtemp(prefix="tfenv-")
    try:
        yield lambda code: program_arguments(client, {"argv": argv, "scratch": scratch, "code": code})
    finally:
        with suppress(OSError):  # on Windows, a kernel that is still dying holds its files
            delete_tree(Path(scratch))


def _spec_named(name: str) -> kernels.KernelSpec:
    visible = kernels.visible_kernels()
    if name.lower() in visible:
        return kernels.read_spec(visible[name.lower()])
    environment = store.find_environment(name)
    for directory in visible.values():
        with suppress(BadRequest):
            spec = kernels.read_spec(directory)
            if spec.display_name == name or (environment and spec.made_for == str(environment.prefix)):
                return spec
    nearest = difflib.get_close_matches(name.lower(), visible, n=1)
    if environment:
        hint = f"Register it with `tfenv kernel {environment.name}`."
    else:
        hint = f"Did you mean `{nearest[0]}`?" if nearest else "`tfenv kernel NAME` registers one."
    raise BadRequest(
        f"There is no Jupyter kernel named {name!r}",
        context=f"The kernels are {', '.join(sorted(visible))}." if visible else "",
        hint=hint,
    )


def _jupyters_python(spec: kernels.KernelSpec) -> Path | None:
    """That of the environment which holds this kernel's file, else that of the `jupyter` command."""
    in_prefix = spec.directory.parts[-4:-2] == ("share", "jupyter")
    prefixes = [*([spec.directory.parents[3]] if in_prefix else []), kernels.jupyter_prefix()]
    return next((python for python in map(interpreter_in, prefixes) if python.is_file()), None)


def _ask_for_python(spec: kernels.KernelSpec, argv: tuple[str, ...], env: Mapping[str, str]) -> Path:
    """A kernel that starts through a script, as on clusters, has to say which Python it ends up in."""
    with _cell_runner(argv) as arguments_for:
        client = _jupyters_python(spec) or "python"
        done = run_child([client, *arguments_for(_NAMING_CELL)], env=env, timeout=_START_SECONDS)
    if said := re.search(r'@tfenv-python (".*")', done.stdout):
        return Path(json.loads(said[1]))
    raise TfenvError(
        f"The kernel {spec.name} did not start",
        context=(done.stdout + done.stderr)[-2000:],
        hint=f"It starts through {argv[0]}. Check that script, and that `jupyter` is on PATH.",
    )
