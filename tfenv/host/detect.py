"""Read this machine, or the nodes that a launcher gives."""

import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfenv.host.model import Host
from tfenv.host.readings import (
    SMI_CAPABILITY_COMMAND,
    SMI_COMMAND,
    Readings,
    driver_failure,
    host_from_readings,
    least_capable,
    parse_child_output,
    parse_smi,
)
from tfenv.standalone import read_host

if TYPE_CHECKING:
    from tfenv.util.process import Finished

DRIVER_SECONDS = 20.0  # a server with no persistence daemon takes seconds to wake each card


def detect_host(
    via: Sequence[str] = (),
    *,
    timeout: float = DRIVER_SECONDS,
    on_message: Callable[[str], None] | None = None,
) -> Host:
    """With several nodes, the answer has all their cards and the oldest driver and glibc."""
    if via:
        from tfenv.host.nodes import read_nodes

        return least_capable(list(read_nodes(via, timeout, on_message).values()))

    system = read_host.read_system()
    readings: dict[str, Readings] = {"system": system}
    failure = None
    if system.get("libcuda") or system.get("nvml"):
        answer = _run((sys.executable, "-I", "-S", Path(read_host.__file__)), timeout)
        readings |= parse_child_output(answer.stdout)
        failure = driver_failure(None if answer.timed_out else answer.returncode, timeout)
        if answer.timed_out:
            return host_from_readings(readings, failure)  # nvidia-smi would hang alike
    if readings.get("nvml", {}).get("code") is None and shutil.which(SMI_COMMAND[0]):
        cards = _run(SMI_COMMAND, timeout)
        capabilities = "" if cards.returncode else _run(SMI_CAPABILITY_COMMAND, timeout).stdout
        readings["smi"] = parse_smi(cards.stdout, capabilities)
    return host_from_readings(readings, failure)


def _run(argv: Sequence[str | Path], timeout: float) -> "Finished":
    from tfenv.util.process import Finished, run_child  # a machine with no driver starts no child

    try:
        return run_child(argv, timeout=timeout)
    except OSError as error:
        return Finished(127, "", str(error))
