"""This module finds the two special folders of an unpacked wheel."""

from dataclasses import dataclass

from packaging.utils import canonicalize_name

from tfenv.cache.entries import CacheEntry
from tfenv.cache.tree import SealedTree
from tfenv.errors import TfenvError

# The parts of a wheel's `.data` folder that are installed into site-packages.
SITE_PACKAGES_SCHEMES = ("purelib", "platlib")


@dataclass(frozen=True)
class WheelFolders:
    """The names of a wheel's special folders."""

    dist_info: str  # such as `six-1.17.0.dist-info`
    data: str  # such as `six-1.17.0.data`; most wheels do not have it

    def path_in_site_packages(self, name: str) -> str | None:
        """Return where one of the wheel's files goes in site-packages, or None if it goes elsewhere."""
        top_folder, _, rest = name.partition("/")
        if top_folder != self.data:
            return name
        scheme, _, path = rest.partition("/")
        return path if scheme in SITE_PACKAGES_SCHEMES else None


def find_wheel_folders(entry: CacheEntry, tree: SealedTree) -> WheelFolders:
    """Return the special folders of an unpacked wheel, or raise an error if it is not a wheel."""
    names = sorted(tree.top_level_names)
    dist_infos = [name for name in names if name.endswith(".dist-info") and f"{name}/METADATA" in tree.files]
    if len(dist_infos) != 1:
        raise TfenvError(
            f"{entry.package.filename} is not a wheel: it has {len(dist_infos)} .dist-info folders",
            hint=f"Choose another version of {entry.package.name}.",
        )
    dist_info = dist_infos[0]
    data = dist_info.removesuffix(".dist-info") + ".data"
    if data not in names:
        # A wheel may spell the two differently, as in `my_tool-1.0.dist-info` and `My.Tool-1.0.data`.
        for name in names:
            if name.endswith(".data") and canonicalize_name(name) == canonicalize_name(data):
                return WheelFolders(dist_info, name)
    return WheelFolders(dist_info, data)
