"""This module imports the user's packages while the probe trains, and adds the result to the report."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from tfenv.diagnose.finding import sort_by_severity
from tfenv.diagnose.verify.report import NodeReport
from tfenv.diagnose.verify.under_test import EnvironmentUnderTest
from tfenv.probe.model import ProbeRun, Stage

if TYPE_CHECKING:
    from tfenv.diagnose.verify.imports.check import ImportCheck


class PackagesStage:
    """This is the `packages` stage, which runs in another thread."""

    def __init__(self, pending: "Future[ImportCheck | None]") -> None:
        self._pending = pending
        self._check: ImportCheck | None = None

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stage that has ended, or none if there was nothing to import."""
        return (self._check.stage,) if self._check else ()

    def wait(self, runs: Sequence[ProbeRun]) -> None:
        """Wait for the imports, unless TensorFlow is broken. Then each add-on would only repeat that."""
        if any(run.stage("import").status == "passed" for run in runs):
            self._check = self._pending.result()

    def add_to(self, node: NodeReport) -> NodeReport:
        """Return a machine's result with this stage in it. A fault of TensorFlow's own still comes first."""
        check = self._check
        if check is None:
            return node
        return replace(
            node,
            run=replace(node.run, stages=(*node.run.stages, check.stage)),
            verdict="failed" if check.blocking else node.verdict,
            findings=tuple(sort_by_severity([*node.findings, *check.findings])),
            imports=check.outcomes,
        )


@contextmanager
def importing_packages(
    under_test: EnvironmentUnderTest, variables: Mapping[str, str], *, timeout: float, runs_elsewhere: bool
) -> Iterator[PackagesStage]:
    """Start the imports. Leaving the block ends them, if they are still running."""
    stop = threading.Event()

    def run() -> "ImportCheck | None":
        if under_test.environment is None:
            return None  # another tool made it, so tfenv does not know what the user asked for
        # This is slow to import, and the probe should not wait for that.
        from tfenv.diagnose.verify.imports.check import ImportOptions, check_imports

        options = ImportOptions(
            variables=variables, timeout=timeout, runs_elsewhere=runs_elsewhere, stop=stop
        )
        return check_imports(under_test.environment, under_test.installation, options)

    with ThreadPoolExecutor(max_workers=1) as pool:
        try:
            yield PackagesStage(pool.submit(run))
        finally:
            stop.set()
