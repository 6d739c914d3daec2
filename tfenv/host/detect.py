"""This module detects the machine that TensorFlow is to run on: this one, or the nodes of a cluster."""

import shutil
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tfenv.host.combine import combine_nodes
from tfenv.host.driver_problems import describe_reader_failure
from tfenv.host.model import Host
from tfenv.host.nvidia_smi import SMI_CAPABILITY_COMMAND, SMI_CARDS_COMMAND, SMI_PROGRAM, parse_smi
from tfenv.host.readings import host_from_readings, nvml_was_loaded, parse_readings
from tfenv.standalone import read_host
from tfenv.standalone.read_host import Reading

if TYPE_CHECKING:
    from tfenv.util.process import ChildResult

DRIVER_SECONDS = 20.0  # a server with no persistence daemon takes seconds to wake each card

_COMMAND_NOT_FOUND = 127  # the exit code that a shell gives


def detect_host(
    via: Sequence[str] = (),
    *,
    timeout: float = DRIVER_SECONDS,
    on_message: Callable[[str], None] | None = None,
) -> Host:
    """Describe this machine, or the nodes on which the launcher `via`, such as srun, runs a command.

    Several nodes become one host, with all their cards and with the oldest driver and glibc among them.
    `timeout` is how many seconds the driver has to answer. `on_message` gets each line of the launcher's own.
    """
    if not via:
        return _detect_this_machine(timeout)

    from tfenv.host.nodes import read_nodes  # imported late, to keep `plan` quick to start

    return combine_nodes(read_nodes(via, timeout, on_message))


def _detect_this_machine(timeout: float) -> Host:
    system = read_host.read_system()
    readings = {"system": system}
    failure = None

    has_driver_library = system.get("libcuda") or system.get("nvml")
    if has_driver_library:
        # A broken driver can hang or crash the process that loads it, so a child does that.
        reader = _run((sys.executable, "-I", "-S", read_host.__file__), timeout)
        readings.update(parse_readings(reader.stdout))
        exit_code = None if reader.timed_out else reader.returncode
        failure = describe_reader_failure(exit_code, timeout)
        if reader.timed_out:
            return host_from_readings(readings, failure)  # nvidia-smi would hang too

    if not nvml_was_loaded(readings) and shutil.which(SMI_PROGRAM):
        readings["smi"] = _ask_nvidia_smi(timeout)
    return host_from_readings(readings, failure)


def _ask_nvidia_smi(timeout: float) -> Reading:
    cards = _run(SMI_CARDS_COMMAND, timeout)
    if cards.returncode != 0:
        return parse_smi(cards.stdout, capabilities_output="")
    capabilities = _run(SMI_CAPABILITY_COMMAND, timeout)
    return parse_smi(cards.stdout, capabilities.stdout)


def _run(argv: Sequence[str], timeout: float) -> "ChildResult":
    """Run a command. One that cannot start counts as one that failed."""
    # This is imported late to save start-up time on a machine with no driver, which starts no child.
    from tfenv.util.process import ChildResult, run_child

    try:
        return run_child(argv, timeout=timeout)
    except OSError as error:
        return ChildResult(_COMMAND_NOT_FOUND, stdout="", stderr=str(error))
