"""This package is `tfenv verify`: it runs the probe in an environment, and reports what that shows.

Enter at `verify`, in `run`. It goes through these modules in turn:

- `under_test` decides what the environment is meant to do.
- `probe_setup` runs the probe, with the variables that `activation` says an editor would give it.
- `drift` reports how an environment that tfenv made differs from its lock, using `lock_comparison`.
- `packages_stage` meanwhile runs `imports`, which imports the user's packages and explains each failure.
- `evidence` holds all that is then known of the environment on one machine.
- `verdict` decides whether it passed.
- `causes` runs the `checks` on the evidence, and `symptoms` says how the failure showed.
- `second_runs` proves a cause by running the probe again with one thing changed.
- `report` holds the result. `summary` and `markdown` put it into words.
- `anonymize` makes the Markdown safe to post.
"""

from tfenv.diagnose.verify.report import Report
from tfenv.diagnose.verify.run import verify

__all__ = ["Report", "verify"]
