"""Packs the probe's modules and settings into arguments for an environment's Python."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from packaging.version import Version

from tfenv import standalone
from tfenv.host.launch import pack, program_arguments
from tfenv.host.program_text import shortened_text
from tfenv.wiring.libraries import stack_libraries

BOOTSTRAP = standalone.FOLDER / "probe_bootstrap.py"


def probe_settings(
    stages: Sequence[str], cuda: Version | None, cudnn: Version | None, expect_gpu: bool | None
) -> dict[str, object]:
    """Return the settings for one of the probe's processes. They carry the text of its modules too."""
    return {
        "sources": _module_texts(),
        "stages": list(stages),
        "cuda": cuda and str(cuda),
        "expect_gpu": expect_gpu,
        "libraries": {
            system: [asdict(library) for library in stack_libraries(cuda, cudnn, system)]
            for system in ("linux", "win")
            if "libraries" in stages
        },
    }


def child_program(settings: dict[str, object]) -> list[str]:
    """Return the arguments that make a Python run the probe with these settings."""
    # The modules are packed apart, so that the copies in a launcher's several jobs compress to one.
    sources = pack(json.dumps(settings["sources"]).encode())
    return [*program_arguments(BOOTSTRAP, {**settings, "sources": None}), sources]


def _module_texts() -> dict[str, str]:
    modules = sorted((standalone.FOLDER / "probe").glob("[a-z]*.py"))
    return {path.stem: shortened_text(path) for path in modules}
