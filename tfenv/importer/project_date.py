"""This module chooses the day from which a project's unpinned packages get their versions."""

from datetime import date

from packaging.version import Version

from tfenv.matrix.model import Matrix
from tfenv.matrix.versions import series_of


def choose_project_date(
    last_change: date | None, tensorflow: Version, matrix: Matrix
) -> tuple[date | None, str]:
    """Return the day and the reason for it. A project of today gets no day, and so the newest packages."""
    series = series_of(tensorflow)
    newest = max(release.series for release in matrix.releases)
    if series >= newest or (last_change and last_change >= matrix.first_upload(newest)):
        return None, ""
    if last_change is None:
        return matrix.last_upload(series), f"that is the day of the last {series} release"
    first_day = matrix.first_upload(series)
    if last_change < first_day:
        return first_day, f"the code is older than TensorFlow {series}, which came out that day"
    return last_change, "the code was last changed on that day"
