"""This package has one frozen record for each kind of row in `matrices/` and `recipes/`.

Each module is named after the file that its rows come from. Each record's `from_row` reads the row's keys.
"""

from tfenv.matrix.records.add_ons import AddOnHistory, AddOnNeeds, AddOnResult
from tfenv.matrix.records.caps import Cap, Defaults
from tfenv.matrix.records.companions import Companion, CompanionNeed
from tfenv.matrix.records.drivers import DriverRequirement
from tfenv.matrix.records.gpus import AmbiguousCard, CardPattern, GpuFamily, OtherBuild, OtherVendor
from tfenv.matrix.records.limits import Limitation
from tfenv.matrix.records.releases import Release
from tfenv.matrix.records.stacks import CudaStack, DefaultBackend, OsVersions
from tfenv.matrix.records.wheels import PlatformWheels, WheelSet

__all__ = [
    "AddOnHistory",
    "AddOnNeeds",
    "AddOnResult",
    "AmbiguousCard",
    "Cap",
    "CardPattern",
    "Companion",
    "CompanionNeed",
    "CudaStack",
    "DefaultBackend",
    "Defaults",
    "DriverRequirement",
    "GpuFamily",
    "Limitation",
    "OsVersions",
    "OtherBuild",
    "OtherVendor",
    "PlatformWheels",
    "Release",
    "WheelSet",
]
