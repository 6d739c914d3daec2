"""The pins that cannot hold beside a given TensorFlow and Python, as far as that is known offline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.entry import Entry
from tfenv.importer.markers import applies
from tfenv.importer.rules import load_rules, matches
from tfenv.matrix.frameworks import TITLES
from tfenv.matrix.model import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import bounds, overlap
from tfenv.plan.model import Plan
from tfenv.request import Request

Planner = Callable[[Request], Sequence[Plan]]  # a plan for each platform

_FAR_FUTURE = Version("99999")


def ceilings_over(entry: Entry) -> list[SpecifierSet]:
    """The breaks in NumPy that this line keeps below, lowest first."""
    ceilings = load_rules().numpy_ceilings if entry.name == "numpy" and not entry.dropped else ()
    return [it for it in ceilings if not overlap(entry.specifier, SpecifierSet(f">={bounds(it)[0]}"))]


@dataclass(frozen=True)
class Candidate:
    """A TensorFlow and a Python that the project might get."""

    request: Request  # with none of the project's packages
    plans: Sequence[Plan]
    planner: Planner
    matrix: Matrix
    is_other_series: bool  # than any that the project allows

    @property
    def tensorflow(self) -> Version:
        return self.plans[0].target.tensorflow

    @property
    def python(self) -> Version:
        return self.plans[0].target.python

    def fitted(self, entries: Sequence[Entry]) -> tuple[Entry, ...]:
        result = tuple(map(self._fitted, entries))
        if all(
            len(ceilings_over(old)) <= len(ceilings_over(new))
            for old, new in zip(entries, result, strict=True)
        ):
            return result
        return tuple(
            entry.unpinned("that version does not work with the newer NumPy")
            if matches(entry.name, load_rules().numpy_dependents) and _is_held_back(entry)
            else entry
            for entry in result
        )

    def _fitted(self, entry: Entry) -> Entry:
        targets = (plan.target for plan in self.plans)
        if entry.dropped or entry.url or not any(applies(entry, it.platform, it.python) for it in targets):
            return entry
        for rule in (
            self._limited,
            self._let_go,
            self._capped,
            self._with_wheel,
            self._as_companion,
            self._sharing_cuda,
        ):
            if (changed := rule(entry)) is not entry:
                return self._capped(changed)
        return entry

    def _limited(self, entry: Entry) -> Entry:
        for limit in load_rules().limits:
            if limit.name == entry.name and self.tensorflow in limit.tensorflow:
                versions = SpecifierSet(limit.versions.format(series=series_of(self.tensorflow)))
                if not overlap(entry.specifier, versions):
                    return entry.changed(limit.reason, specifier=versions)
                if _FAR_FUTURE in entry.specifier and _FAR_FUTURE not in versions:
                    return entry.changed(limit.reason, specifier=entry.specifier & versions)
        return entry

    def _let_go(self, entry: Entry) -> Entry:
        if not self.is_other_series or not _is_held_back(entry):
            return entry
        reason = f"it was pinned for another TensorFlow, and {self.tensorflow} asks for its own"
        return self._relaxed(entry, reason) if entry.name in load_rules().dependencies else entry

    def _capped(self, entry: Entry) -> Entry:
        for cap in self.matrix.caps_for(self.tensorflow, tools=True):
            if cap.name == entry.name and not overlap(entry.specifier, cap.requirement.specifier):
                reason = f"TensorFlow {self.tensorflow} works only with {cap.line}"
                return entry.changed(reason, specifier=cap.requirement.specifier)
        return entry

    def _with_wheel(self, entry: Entry) -> Entry:
        if overlap(entry.specifier, self._with_wheels(entry.name)):
            return entry
        return self._relaxed(entry, f"that version has no wheel for Python {self.python}")

    def _as_companion(self, entry: Entry) -> Entry:
        companion = self.matrix.companion(entry.name)
        if companion is None:
            return entry
        own = companion.specifier_for(self.tensorflow)
        is_outgrown = self.is_other_series and not (own and overlap(entry.specifier, own))
        if not is_outgrown and self._refusal(entry) is None:
            return entry
        loose = entry.unpinned("its version must follow TensorFlow's") if entry.specifier else entry
        refusal = self._refusal(loose)
        return loose if refusal is None else entry.drop(str(refusal))

    def _sharing_cuda(self, entry: Entry) -> Entry:
        """Unpin a PyTorch or JAX whose CUDA this TensorFlow cannot share, if another version's will do."""
        if entry.name not in TITLES or not entry.specifier or self._refusal(entry) is None:
            return entry
        loose = entry.unpinned(f"that version cannot share CUDA with TensorFlow {self.tensorflow}")
        return loose if self._refusal(loose) is None else entry

    def _relaxed(self, entry: Entry, reason: str) -> Entry:
        for ceiling in ceilings_over(entry):
            is_borne = self.tensorflow in load_rules().numpy_ceilings[ceiling]
            if is_borne and overlap(ceiling, self._with_wheels(entry.name)):
                return entry if entry.specifier == ceiling else entry.changed(reason, specifier=ceiling)
        return entry.unpinned(reason)

    def _with_wheels(self, name: str) -> SpecifierSet:
        """A Python that is newer than the table has no older wheels than the table's newest."""
        firsts = load_rules().first_wheel.get(name, {})
        first = max((first for python, first in firsts.items() if python <= self.python), default=0)
        return SpecifierSet(f">={first}")

    def _refusal(self, entry: Entry) -> BadRequest | None:
        try:
            self.planner(replace(self.request, packages=(entry.line,)))
        except BadRequest as refusal:
            return refusal
        return None


def _is_held_back(entry: Entry) -> bool:
    return not entry.dropped and not entry.url and _FAR_FUTURE not in entry.specifier
