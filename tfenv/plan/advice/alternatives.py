"""This module searches for the smallest edits that make a rejected request work."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.versions import series_of
from tfenv.plan.candidate import Candidate
from tfenv.plan.inputs.checked_request import CheckedRequest
from tfenv.plan.inputs.mistyped import nearest_to_typed
from tfenv.plan.rejection import PlanningStep, Rejection
from tfenv.plan.selection.search import can_plan, try_select_candidate
from tfenv.platforms import WSL, system_of
from tfenv.request import Request

# New values for some fields of a `Request`, such as {"tensorflow": "2.10"}.
RequestEdit = dict[str, Any]


class AlternativeSearch:
    """A search for requests that are near to a rejected one, and that the planner accepts."""

    def __init__(self, rejection: Rejection, checked: CheckedRequest, host: Host, matrix: Matrix) -> None:
        self._rejection = rejection
        self._checked = checked
        self._request = checked.request
        self._host = host
        self._matrix = matrix
        # Different edits often give the same request, and planning is the slow part.
        self._results: dict[Request, Candidate | Rejection] = {checked.request: rejection}

    def find_edits(self) -> list[RequestEdit]:
        """Return the nearest working edit of each kind. If there is none, return one that combines kinds."""
        edits = []
        for edits_of_one_kind in self._list_edits_by_kind():
            edit = self._first_that_works(edits_of_one_kind)
            if edit:
                edits.append(edit)
        if edits:
            return edits
        combined_edit = self._find_combined_edit()
        return [combined_edit] if combined_edit else []

    def try_edit(self, edit: RequestEdit) -> Candidate | None:
        """Return the candidate for the edited request, or None if that is rejected too."""
        request = replace(self._request, **edit)
        if request not in self._results:
            self._results[request] = try_select_candidate(request, self._host, self._matrix)
        result = self._results[request]
        return result if isinstance(result, Candidate) else None

    def _first_that_works(self, edits: Iterable[RequestEdit]) -> RequestEdit | None:
        for edit in edits:
            if self.try_edit(edit):
                return edit
        return None

    def _list_edits_by_kind(self) -> list[Iterable[RequestEdit]]:
        """Return the kinds of edit in the order in which the hint offers them.

        Each kind yields its edits nearest first, and yields none if it cannot help with this rejection.
        """
        return [
            self._other_pythons(),
            self._other_backend(),
            self._other_requested_series(),
            self._other_driver(),
            self._fewer_cards(),
            self._wsl_in_place_of_windows(),
            self._cpu_in_place_of_gpu(),
            self._without_blamed_package(),
        ]

    def _other_pythons(self) -> Iterator[RequestEdit]:
        may_help = self._rejection.step in (PlanningStep.PYTHON, PlanningStep.PACKAGES)
        if self._request.python is None or not may_help:
            return
        for python in nearest_to_typed(self._request.python, self._matrix.all_pythons):
            yield {"python": str(python)}

    def _other_backend(self) -> Iterator[RequestEdit]:
        if self._request.backend is not None and self._rejection.step >= PlanningStep.BACKEND:
            yield {"backend": "pip" if self._request.backend == "conda" else "conda"}

    def _other_requested_series(self) -> Iterator[RequestEdit]:
        # Without `--tf`, the planner has tried every series already.
        if self._request.tensorflow is not None:
            yield from self._every_series()

    def _other_driver(self) -> Iterator[RequestEdit]:
        if self._rejection.needed_driver:
            yield {"driver": self._rejection.needed_driver}

    def _fewer_cards(self) -> Iterator[RequestEdit]:
        gpus = self._checked.machine.gpus
        if self._rejection.step != PlanningStep.HARDWARE or len(gpus) < 2:
            return
        capabilities = {gpu.capability for gpu in gpus if gpu.capability}
        for capability in sorted(capabilities, reverse=True):
            yield {"gpus": (str(capability),)}

    def _wsl_in_place_of_windows(self) -> Iterator[RequestEdit]:
        if system_of(self._checked.platform) != "win":
            return
        step = self._rejection.step
        in_wsl = {"platforms": (WSL,)}
        if step in (PlanningStep.GPU_BUILD, PlanningStep.PACKAGES):
            yield in_wsl
        elif step == PlanningStep.HARDWARE and not self._some_release_suits_cards():
            yield in_wsl
            for other_series in self._every_series():
                yield {**in_wsl, **other_series}

    def _some_release_suits_cards(self) -> bool:
        """Tell whether any release can use the cards on this platform, whatever the driver and processor."""
        machine = replace(self._checked.machine, driver=None, driver_cuda=None, avx=None)
        return can_plan(Request(device="gpu"), machine, self._matrix)

    def _cpu_in_place_of_gpu(self) -> Iterator[RequestEdit]:
        step = self._rejection.step
        if step >= PlanningStep.GPU_BUILD and step != PlanningStep.PYTHON:
            yield {"device": "cpu"}

    def _without_blamed_package(self) -> Iterator[RequestEdit]:
        blamed_line = self._rejection.package
        if blamed_line:
            yield {"packages": tuple(line for line in self._request.packages if line.strip() != blamed_line)}

    def _every_series(self) -> Iterator[RequestEdit]:
        """Yield every series, going outwards from the rejected release, or else from what was typed."""
        start = str(self._rejection.tensorflow or self._request.tensorflow or "")
        known_series = {series_of(patch) for patch in self._matrix.versions}
        add_ons = [self._matrix.add_on(package.name) for package in self._checked.packages]

        def is_doubtful(series: Version) -> bool:
            return any(add_on.is_doubtful(series) for add_on in add_ons if add_on)

        # A series in which one of the user's add-ons may not work is the last to be offered.
        for series in sorted(nearest_to_typed(start, known_series), key=is_doubtful):
            yield {"tensorflow": str(series)}

    def _find_combined_edit(self) -> RequestEdit | None:
        """Give up more and more of the request until it works, and then take back all that can be."""
        edit = self._give_up_until_it_works()
        if edit is None:
            return None
        for field in reversed(list(edit)):
            smaller_edit = dict(edit)
            del smaller_edit[field]
            if self.try_edit(smaller_edit):
                edit = smaller_edit

        # The hint names the Python and the back end that work, in place of "any".
        candidate = self.try_edit(edit)
        assert candidate is not None
        if "python" in edit:
            edit["python"] = str(candidate.python)
        if "backend" in edit:
            edit["backend"] = candidate.backend
        return edit

    def _give_up_until_it_works(self) -> RequestEdit | None:
        """Add concessions one at a time, the smallest first, and try every series after each."""
        concessions: RequestEdit = {
            "python": None,
            "backend": None,
            "as_of": None,
            "packages": (),
            "device": "cpu",
        }
        if self._rejection.step != PlanningStep.HARDWARE:  # otherwise the hint offers it in its own sentence
            concessions["allow_unsupported"] = True

        given_up: RequestEdit = {}
        for field, value in concessions.items():
            given_up[field] = value
            if self.try_edit(given_up):
                return given_up
            edit = self._first_that_works({**series, **given_up} for series in self._every_series())
            if edit:
                return edit
        return None
