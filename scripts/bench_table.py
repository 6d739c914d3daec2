"""This module collects the benchmark's results, and writes them as a Markdown table."""

import sys
from collections.abc import Mapping, Sequence

from bench_measure import Cost

from tfenv.progress import format_size

_COLUMNS = ("Case", "tfenv: wall (CPU), memory", "Beside", "Its figures", "Result", "At most", "Met")
_VERDICTS = {True: "yes", False: "NO", None: ""}


class ResultTable:
    """The benchmark's results so far. Each row also goes to stderr at once, because a run is long."""

    def __init__(self) -> None:
        self.missed_a_target = False
        self.peak_bytes = 0  # the most memory that tfenv has taken
        self._rows: list[str] = []

    def add_measurement(
        self,
        case: str,
        *,
        result: str,
        target: str,
        met: bool | None,
        tfenv_figures: str = "",
        peer: str = "",
        peer_figures: str = "",
    ) -> None:
        """Add a row. `met` is None if there is no target."""
        if met is False:
            self.missed_a_target = True
        row = _format_row((case, tfenv_figures, peer, peer_figures, result, target, _VERDICTS[met]))
        self._rows.append(row)
        print(row, file=sys.stderr, flush=True)

    def add_comparison(
        self,
        case: str,
        costs: Mapping[str, Cost],
        *,
        peer: str,
        limit: float | None,
        ours: str = "tfenv",
        counts_memory: bool = True,
    ) -> None:
        """Add a row for the ratio of two wall times. `ours` and `peer` are keys of `costs`."""
        our_cost, peer_cost = costs[ours], costs[peer]
        if counts_memory:
            self.peak_bytes = max(self.peak_bytes, our_cost.peak_bytes)
        ratio = our_cost.seconds / peer_cost.seconds
        self.add_measurement(
            case,
            tfenv_figures=_format_cost(our_cost),
            peer=peer,
            peer_figures=_format_cost(peer_cost),
            result=f"{ratio:.2f}",
            target="" if limit is None else str(limit),
            met=None if limit is None else ratio <= limit,
        )

    def render(self) -> str:
        """Return the whole table."""
        rule = ["---"] * len(_COLUMNS)
        return "\n".join([_format_row(_COLUMNS), _format_row(rule), *self._rows])


def _format_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _format_cost(cost: Cost) -> str:
    decimals = 0 if cost.seconds >= 20 else 2
    times = f"{cost.seconds:.{decimals}f} s ({cost.cpu_seconds:.{decimals}f} s)"
    return f"{times}, {format_size(cost.peak_bytes)}"
