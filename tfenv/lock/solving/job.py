"""This module defines what the platforms of one solve have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from tfenv.lock.conda_specs import CondaSpec
from tfenv.lock.solving.by_date.releases import ReleaseIndex
from tfenv.lock.solving.earlier_pins import PreviousLock
from tfenv.lock.solving.folder_metadata import FolderMetadata
from tfenv.network.settings import NetworkSettings
from tfenv.progress import Progress
from tfenv.request import Request


@dataclass(frozen=True)
class SolveJob:
    """A request, with the parts of it that are read once for all platforms."""

    request: Request
    conda_specs: Sequence[CondaSpec]
    folders: Sequence[FolderMetadata]
    previous: PreviousLock
    settings: NetworkSettings
    progress: Progress
    index: ReleaseIndex

    @property
    def is_team_lock(self) -> bool:
        return len(self.request.platforms) > 1
