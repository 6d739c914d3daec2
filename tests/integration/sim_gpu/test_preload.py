"""preload.so sends a program's calls to the simulator, however the program reaches NVIDIA's libraries."""

import subprocess
import sys

import pytest

from tests.shared_libraries import compile_library
from tests.sim_gpu import gpu_variables

# This stands for NVIDIA's own runtime, which finds no card and has a version of its own.
RUNTIME = """
int cudaGetDeviceCount(int *out) { *out = 0; return 100; }
int cudaRuntimeGetVersion(int *out) { *out = 10000; return 0; }
int cudaUnheardOf(int *out) { return 0; }
"""
ASK = "int ask() { int answer; CALL(&answer); return answer; }"
PROGRAMS = {
    "looked up": """
        #include <dlfcn.h>
        #define TEXT(name) #name
        #define LOOK_UP(name) dlsym(dlopen("libcudart.so.10.0", RTLD_NOW), TEXT(name))
        int ask() { int answer, (*call)(int *) = LOOK_UP(CALL); call(&answer); return answer; }
    """,
    "linked": f"int CALL(int *); {ASK}",
    "built in": f"""
        __attribute__((section(".nv_fatbin"))) char kernels[1];
        int _ZN6cudart11globalStateE;
        {RUNTIME} {ASK}
    """,
}


@pytest.fixture(params=PROGRAMS)
def ask_runtime(request, sim_gpu, tmp_path):
    """Build a library that reaches the runtime in one of the ways, and run one call from it."""
    runtime = compile_library(tmp_path / "libcudart.so.10.0", RUNTIME)

    def ask(call):
        options = [f"-DCALL={call}", f"-Wl,-rpath,{tmp_path}"]
        if request.param == "linked":
            options += ["-x", "none", runtime]
        program = compile_library(tmp_path / "program.so", PROGRAMS[request.param], *options)
        script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).ask())"
        command = [sys.executable, "-S", "-c", script, program]
        return subprocess.run(command, env=gpu_variables(sim_gpu, count=3), capture_output=True, text=True)

    return ask


def test_a_call_reaches_the_simulator(ask_runtime):
    assert ask_runtime("cudaGetDeviceCount").stdout == "3\n"


def test_the_real_library_states_its_own_version(ask_runtime):
    assert ask_runtime("cudaRuntimeGetVersion").stdout == "10000\n"


def test_a_call_that_is_not_simulated_aborts_with_its_name(ask_runtime):
    done = ask_runtime("cudaUnheardOf")
    assert done.returncode != 0
    assert "SIMULATED GPU: the call cudaUnheardOf is not simulated" in done.stderr
