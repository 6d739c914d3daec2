"""This module asks a local package's build system for its metadata. uv installs the build's own tools.

Only the first step of a build runs, so nothing is compiled: tfenv's Python need not be the environment's.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from packaging.metadata import RawMetadata, parse_email

from tfenv.lock.building.environment import BuildEnvironment
from tfenv.lock.building.metadata import read_wheel_metadata
from tfenv.lock.tool_errors import explain_folder_build_failure
from tfenv.network.settings import NetworkSettings


def build_metadata(folder: Path, shown_path: str, settings: NetworkSettings) -> RawMetadata:
    """Return the metadata that the package in a folder would have once it is installed as editable."""
    import build  # slow to import, and most packages state their metadata

    with tempfile.TemporaryDirectory(prefix="tfenv-") as scratch:
        tools = BuildEnvironment(Path(scratch, "tools"), settings)
        try:
            tools.create(sys.executable)
            builder = build.ProjectBuilder(folder, str(tools.python), runner=tools.run_hook)
            tools.install(builder.build_system_requires)
            tools.install(builder.get_requires_for_build("editable"))
            metadata_folder = builder.prepare("editable", scratch)
            if metadata_folder:
                content = Path(metadata_folder, "METADATA").read_bytes()
            else:  # a build system may leave that first step out
                content = read_wheel_metadata(Path(builder.build("editable", scratch)))
        except (build.BuildException, build.BuildBackendException, subprocess.CalledProcessError) as error:
            raise explain_folder_build_failure(shown_path, tools.describe_failure(error)) from None
    metadata, _unknown_fields = parse_email(content)
    return metadata
