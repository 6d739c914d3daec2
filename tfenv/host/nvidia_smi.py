"""This module parses what `nvidia-smi` prints about a machine's cards.

tfenv prefers to ask NVML, the library behind that program. But where the driver is installed in an unusual
place, the program may be on PATH although the library cannot be found.
"""

import re

from tfenv.host.driver_problems import NVML_VERSION_MISMATCH, SUCCESS
from tfenv.standalone.read_host import Reading

SMI_PROGRAM = "nvidia-smi"
SMI_CARDS_COMMAND = (
    SMI_PROGRAM,
    "--query-gpu=name,driver_version,memory.total,uuid",
    "--format=csv,noheader,nounits",
)
# This is a query of its own, because drivers before 510 reject any query that names this field.
SMI_CAPABILITY_COMMAND = (SMI_PROGRAM, "--query-gpu=compute_cap", "--format=csv,noheader")

# Each command prints a line for each card. A field that is not known reads `[N/A]` or the like.
# Tesla T4, 470.82.01, 15360, GPU-8932f937-d72c-4106-c12f-20bd9faed9f6
_CARD_LINE = re.compile(
    r"^(?P<name>.+)"
    r", *(?P<driver>\d{3,4}(?:\.\d{1,4})+)"
    r", *(?:(?P<memory_mib>\d{1,9})|\[.*?\])"
    r"(?:, *(?:(?P<uuid>GPU-[\w-]+)|\[.*\]))? *$",
    re.MULTILINE,
)
_CAPABILITY_LINE = re.compile(r"^(?:(?P<major>\d{1,2})\.(?P<minor>\d)|\[.*\]) *$", re.MULTILINE)  # 7.5

_UNKNOWN = 0  # in a reading, this stands for any number that is not known


def parse_smi(cards_output: str, capabilities_output: str) -> Reading:
    """Turn the output of the two commands into a reading like NVML's. It is empty if they listed no card."""
    if "version mismatch" in cards_output:
        return {"code": NVML_VERSION_MISMATCH, "error": "Driver/library version mismatch"}
    cards = list(_CARD_LINE.finditer(cards_output))
    if not cards:
        return {}

    capabilities = iter(_parse_capabilities(capabilities_output))
    gpus = []
    for card in cards:
        major, minor = next(capabilities, (_UNKNOWN, _UNKNOWN))
        gpu = [card["name"], major, minor, _parse_number(card["memory_mib"])]
        if card["uuid"]:
            gpu.append(card["uuid"])
        gpus.append(gpu)
    return {"code": SUCCESS, "driver": cards[0]["driver"], "gpus": gpus}


def _parse_capabilities(output: str) -> list[tuple[int, int]]:
    lines = _CAPABILITY_LINE.finditer(output)
    return [(_parse_number(line["major"]), _parse_number(line["minor"])) for line in lines]


def _parse_number(digits: str | None) -> int:
    return int(digits) if digits else _UNKNOWN
