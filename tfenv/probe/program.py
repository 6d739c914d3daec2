"""This module packs the probe's code and settings into arguments for an environment's Python."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache

from packaging.version import Version

from tfenv import standalone
from tfenv.host.packing import pack, program_arguments, shortened_text
from tfenv.probe.minify import minify
from tfenv.wiring.libraries import stack_libraries

BOOTSTRAP = standalone.FOLDER / "probe_bootstrap.py"

ProbeSettings = dict[str, object]  # JSON, which a stage reads as `probe.settings`


def probe_settings(
    stages: Sequence[str], *, cuda: Version | None, cudnn: Version | None, expect_gpu: bool | None
) -> ProbeSettings:
    """Return the settings for the one of the probe's processes that runs these stages."""
    libraries_by_system = {}
    if "libraries" in stages:
        for system in ("linux", "win"):  # a node's system may not be this machine's
            libraries = stack_libraries(cuda, cudnn, system)
            libraries_by_system[system] = [asdict(library) for library in libraries]
    return {
        "stages": list(stages),
        "cuda": str(cuda) if cuda else None,
        "expect_gpu": expect_gpu,
        "libraries": libraries_by_system,
    }


def probe_arguments(settings: ProbeSettings) -> list[str]:
    """Return the arguments that make a Python run the probe with these settings."""
    # The code is packed apart from the settings, so that its copies in a launcher's jobs compress to one.
    packed_sources = pack(json.dumps(probe_sources()).encode())
    return [*program_arguments(BOOTSTRAP, settings), packed_sources]


@cache
def probe_sources() -> dict[str, str]:
    """Return the shortened code of each of the probe's modules, by the module's name."""
    sources = {}
    for path in sorted((standalone.FOLDER / "probe").glob("*.py")):
        if path.stem != "__init__":
            sources[path.stem] = minify(shortened_text(path))
    return sources
