"""Whether a project's line applies on a platform."""

from packaging.version import Version

from tfenv.importer.entry import Entry
from tfenv.util.markers import marker_holds


def applies(entry: Entry, platform: str, python: Version) -> bool:
    return marker_holds(entry.marker, platform, python)
