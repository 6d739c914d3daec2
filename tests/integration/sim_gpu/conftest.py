import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sim_gpu import gpu_variables

PROGRAMS = Path(__file__).with_name("programs.py")


@pytest.fixture
def run_program(sim_gpu):
    """Run a function of programs.py on the simulated GPU, and return its result."""

    def run(program, *arguments, variables=None, timeout=120, **settings):
        command = [sys.executable, "-S", PROGRAMS, program, *map(str, arguments)]
        variables = {**gpu_variables(sim_gpu, **settings), **(variables or {})}
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=timeout)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    return run
