"""This package has one frozen record for each kind of row in `matrices/` and `recipes/`.

Each module is named after the file that its rows come from. Each record's `from_row` reads the row's keys.
"""

from tfenv.matrix.distributions import PLAIN_DISTRIBUTION as PLAIN_DISTRIBUTION  # FORWARD
from tfenv.matrix.records.caps import Cap, Defaults
from tfenv.matrix.records.companions import Companion, CompanionNeed
from tfenv.matrix.records.drivers import DriverRequirement
from tfenv.matrix.records.gpus import AmbiguousCard, CardPattern, GpuFamily, OtherBuild, OtherVendor
from tfenv.matrix.records.limits import Limitation
from tfenv.matrix.records.releases import Release
from tfenv.matrix.records.stacks import CudaStack, DefaultBackend, OsVersions
from tfenv.matrix.records.wheels import PlatformWheels, WheelSet
from tfenv.matrix.versions import series_of as series_of  # FORWARD

__all__ = [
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

Stack = CudaStack  # FORWARD
Family = GpuFamily  # FORWARD
Card = CardPattern  # FORWARD
Build = PlatformWheels  # FORWARD
Wheels = WheelSet  # FORWARD
Need = CompanionNeed  # FORWARD
Limit = Limitation  # FORWARD
System = OsVersions  # FORWARD
Driver = DriverRequirement  # FORWARD
__all__ += ["Build", "Card", "Driver", "Family", "Limit", "Need", "Stack", "System", "Wheels"]  # FORWARD
