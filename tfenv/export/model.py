"""This module defines what every format is rendered from."""

from dataclasses import dataclass

from tfenv.lock.model import PlatformLock

# From micromamba's makers. Any image will do that has micromamba, glibc and the usual certificates.
DEFAULT_BASE_IMAGE = "mambaorg/micromamba:2.3.2"


@dataclass(frozen=True)
class ExportInput:
    """The lock to export, with the settings that some formats need."""

    platform_lock: PlatformLock  # with only the groups to export
    name: str  # the environment's, for environment.yml and Lmod
    prefix: str | None = None  # where the environment is or will be, for Lmod
    base_image: str = DEFAULT_BASE_IMAGE  # the image that a container is built on
    asked_conda_packages: tuple[str, ...] = ()  # those of the user's request, such as "ffmpeg"
    project_path: str = "."  # leads from the exported file's folder to the project's, for environment.yml
