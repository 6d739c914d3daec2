"""`tfenv verify`: from a run of the probe to a report."""

from tfenv.diagnose.verify.report import Report
from tfenv.diagnose.verify.run import verify

__all__ = ["Report", "verify"]
