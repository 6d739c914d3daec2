"""What `create` and `remove` do for conda, Jupyter and editors."""

from contextlib import suppress

from tfenv.editors import conda_list, kernels
from tfenv.editors.recipe import editors_recipe
from tfenv.progress import Progress
from tfenv.store import Environment
from tfenv.util.process import quote_command

_WHERE_TO_CHOOSE = {
    "conda": "Settings > Python Interpreter > Add Interpreter > Conda > existing environment",
    "pip": "Settings > Python Interpreter > Add Interpreter > Virtualenv > existing environment",
}


def register(environment: Environment) -> None:
    """List a conda environment for conda and editors. It works unlisted too, so this never fails."""
    if environment.target.backend == "conda":
        with suppress(OSError, RuntimeError):  # RuntimeError: the account has no home folder
            conda_list.add(environment.prefix)


def unregister(environment: Environment) -> None:
    for forget in (conda_list.drop, kernels.remove_kernels):
        with suppress(OSError, RuntimeError):
            forget(environment.prefix)


def editor_packages(
    *, jupyter: bool, spyder: bool, spyder_version: str | None = None, progress: Progress | None = None
) -> tuple[str, ...]:
    """The requirement lines that editors need. The solver matches ipykernel to the rest of the lock."""
    lines = ["ipykernel"] if jupyter else []
    if spyder or spyder_version is not None:
        from tfenv.editors.spyder import kernels_requirement  # it searches the disk

        lines.append(kernels_requirement(spyder_version, progress or Progress()))
    return (*lines, *editors_recipe()["kernel"]["limits"]) if lines else ()


def install_kernel(environment: Environment) -> str:
    """Register the kernel, and return the name that Jupyter shows for it."""
    return kernels.write_kernel(environment).display_name


def usage_lines(environment: Environment) -> list[str]:
    """Where to choose the interpreter."""
    backend = environment.target.backend
    conda = [f"conda        {quote_command(['conda', 'activate', environment.prefix])}"]
    return [
        *(conda if backend == "conda" else []),
        f"PyCharm      {_WHERE_TO_CHOOSE[backend]}",
        "VS Code      Command Palette > Python: Select Interpreter > Enter interpreter path",
        "Spyder       Preferences > Python interpreter (add `--spyder` first)"
        if not any(line.startswith("spyder-kernels") for line in environment.record.extras)
        else "Spyder       Preferences > Python interpreter, then open a new console",
    ]
