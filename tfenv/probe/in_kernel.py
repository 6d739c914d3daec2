"""This module runs the probe inside a Jupyter kernel, so that it sees what a notebook sees."""

from collections.abc import Callable

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.probe.kernel_cells import cell_arguments, scratch_folder
from tfenv.probe.kernel_lookup import find_kernel
from tfenv.probe.model import ProbeRun, Stage
from tfenv.probe.program import BOOTSTRAP, ProbeSettings, probe_sources
from tfenv.probe.runner import run_probe

_PROBE_CELL = """
bootstrap = dict(__name__="tfenv_bootstrap")
with open({bootstrap_file!r}, "rb") as file:
    exec(compile(file.read(), "<tfenv>", "exec"), bootstrap)
probe = bootstrap["import_probe"]({sources!r})
probe.run_stages({settings!r}, lambda event: print(probe.format_event(event)))
"""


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
    """Run each of the probe's processes as a new kernel of this name. `run_probe` describes the options."""
    kernel = find_kernel(name)
    with scratch_folder() as scratch:

        def arguments_for(settings: ProbeSettings) -> list[str]:
            cell = _PROBE_CELL.format(
                bootstrap_file=str(BOOTSTRAP), sources=probe_sources(), settings=settings
            )
            return cell_arguments(cell, kernel_command=kernel.argv, scratch=scratch)

        return run_probe(
            kernel.python,
            cuda=cuda,
            cudnn=cudnn,
            expect_gpu=expect_gpu,
            timeout=timeout,
            env={**kernel.env, "PYTHONDONTWRITEBYTECODE": "1"},
            on_stage=on_stage,
            starts_slowly=starts_slowly,
            program=arguments_for,
        )
