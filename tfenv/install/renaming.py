"""This module records an installed wheel under another package's name.

`tensorflow-cpu` is recorded as `tensorflow`. pip and uv then see one TensorFlow: it meets the requirement of
every package that needs it, and they remove all of its files before they install another version.
"""

import re
from dataclasses import replace

from tfenv.install.wheel_destination import WheelPlan
from tfenv.util.wheel_records import with_new_content

_NAME_FIELD = re.compile(rb"^Name:[^\r\n]*", re.MULTILINE)


def rename_wheel(plan: WheelPlan, name: str) -> WheelPlan:
    """Return the plan with this name in its METADATA, and in the name of its `.dist-info` folder."""
    dist_info = plan.dist_info
    new_dist_info = f"{name.replace('-', '_')}-{dist_info.partition('-')[2]}"

    def move(path: str) -> str:
        return path.replace(f"{dist_info}/", f"{new_dist_info}/")

    module_links = {cached: move(installed) for cached, installed in plan.module_links.items()}
    metadata_files = {move(installed): content for installed, content in plan.metadata_files.items()}

    cached_metadata = f"{dist_info}/METADATA"
    original = (plan.entry.unpacked_folder / cached_metadata).read_bytes()
    metadata = _NAME_FIELD.sub(f"Name: {name}".encode(), original, count=1)
    installed_metadata = module_links.pop(cached_metadata)
    metadata_files[installed_metadata] = metadata

    installed_record = installed_metadata.removesuffix("METADATA") + "RECORD"
    record = move(metadata_files[installed_record].decode())
    metadata_files[installed_record] = with_new_content(record, move(cached_metadata), metadata).encode()
    return replace(plan, module_links=module_links, metadata_files=metadata_files)
