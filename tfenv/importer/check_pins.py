"""Relaxing the pins that only the index and the resolver can show to be impossible."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from tfenv.importer.entry import ANY_VERSION, Entry
from tfenv.importer.importer import Imported
from tfenv.importer.markers import applies
from tfenv.importer.relaxing import Planner, ceilings_over
from tfenv.lock.one_cuda import resolve_with_one_cuda
from tfenv.lock.resolver import BuildFailed, NoSolution
from tfenv.lock.wheel_tags import wheel_rank
from tfenv.lock.wheels import Earlier, resolve_wheels
from tfenv.matrix.versions import bounds
from tfenv.network.index_pages import listed_files
from tfenv.network.settings import load_sources
from tfenv.network.uv import default_index
from tfenv.plan.model import Plan
from tfenv.progress import Progress
from tfenv.target import Target
from tfenv.util.requirement_lines import line_name

Failure = NoSolution | BuildFailed
Attempt = Callable[[Sequence[Entry]], Failure | None]


def settled(imported: Imported, planner: Planner, progress: Progress) -> Imported:
    """Few pins give way. A conflict that no pin causes is left for the real solve to explain."""
    if not any(not entry.dropped for entry in imported.entries):
        return imported
    sources = load_sources()
    targets = [plan.target for plan in planner(imported.request)]

    def checked(entry: Entry) -> Entry:
        applicable = [target for target in targets if applies(entry, target.platform, target.python)]
        if entry.dropped or entry.url or not applicable:
            return entry
        with sources.session(retries=3) as session:
            indexes = (*sources.extra_indexes, sources.index or default_index())
            files = [file for index in indexes for file in listed_files(session, index, entry.name)]
        return fitted_to_files(entry, files, applicable)

    def failure_of(plan: Plan) -> Failure | None:
        try:
            # The era only sets preferences, so it cannot change whether there is a solution.
            as_of, no_era = imported.base.as_of, Earlier(same_stack=True)
            resolve = partial(
                resolve_wheels, sources=sources, progress=Progress(), as_of=as_of, earlier=no_era
            )
            resolve_with_one_cuda(plan, resolve, Progress())
        except (NoSolution, BuildFailed) as failure:
            return failure
        return None

    def attempt(entries: Sequence[Entry]) -> Failure | None:
        plans = planner(replace(imported, entries=tuple(entries)).request)
        return next(filter(None, map(failure_of, plans)), None)

    with progress.step("Checking the project's pins"), ThreadPoolExecutor(8) as pool:
        entries = without_conflicts(list(pool.map(checked, imported.entries)), attempt)
    return replace(imported, entries=tuple(entries))


@dataclass
class _Files:
    """What one version of a package offers."""

    wheels: list[str]
    has_source: bool = False

    def fit(self, targets: Sequence[Target]) -> bool:
        return all(any(wheel_rank(wheel, target) is not None for wheel in self.wheels) for target in targets)


def fitted_to_files(entry: Entry, filenames: Sequence[str], targets: Sequence[Target]) -> Entry:
    """Move a pin to the nearest version that has a wheel, where its own would need a compiler or is gone."""
    offered: dict[Version, _Files] = {}
    for name in filenames:
        with suppress(ValueError):
            if name.endswith(".whl"):
                offered.setdefault(parse_wheel_filename(name)[1], _Files([])).wheels.append(name)
            else:
                offered.setdefault(parse_sdist_filename(name)[1], _Files([])).has_source = True
    allowed = [files for version, files in offered.items() if entry.specifier.contains(version, True)]
    # A release with no wheel for anyone is nearly always plain Python.
    if not offered or any(files.fit(targets) or not files.wheels for files in allowed):
        return entry
    where = f"Python {targets[0].python} on {', '.join(target.platform for target in targets)}"
    if not any(files.has_source or files.fit([target]) for files in offered.values() for target in targets):
        return entry.drop(f"the index has no file of it for {where}")
    usable = [version for version, files in offered.items() if files.fit(targets)]
    usable = [version for version in usable if not version.is_prerelease and not version.local]
    if not usable or not entry.specifier:
        return entry
    pinned = max(bounds(entry.specifier))
    nearest = min((version for version in usable if version >= pinned), default=max(usable))
    if not allowed:
        return entry.changed("the index lacks that version", specifier=SpecifierSet(f"=={nearest}"))
    return entry.changed(f"that version has no wheel for {where}", specifier=SpecifierSet(f"=={nearest}"))


def without_conflicts(entries: list[Entry], attempt: Attempt) -> list[Entry]:
    """Unpin whatever the resolver blames until it succeeds, then pin again each that it will bear."""
    current = list(entries)
    loosened: list[int] = []
    while failure := attempt(current):
        account = _account(failure)
        blamed = [
            at for at, entry in enumerate(current) if not entry.dropped and _mentions(account, entry.name)
        ]
        missing = [at for at in blamed if _mentions(account, f"{current[at].name} was not found")]
        pinned = [at for at in blamed if current[at].specifier and not current[at].url]
        if missing:
            for at in missing:
                current[at] = current[at].drop("the index has no package of that name")
        elif pinned:
            for at in pinned:
                reason = _reason(failure, current[at], current)
                higher = (it for it in ceilings_over(current[at]) if it != current[at].specifier)
                current[at] = entries[at].changed(reason, specifier=next(higher, ANY_VERSION))
            loosened += [at for at in pinned if at not in loosened]
        else:
            return current
    for at in loosened if len(loosened) > 1 else ():
        if current[at].dropped:
            continue
        trial = [*current[:at], entries[at], *current[at + 1 :]]
        if failure := attempt(trial):
            current[at] = entries[at].changed(
                _reason(failure, entries[at], trial), specifier=current[at].specifier
            )
        else:
            current = trial
    return current


def _account(failure: Failure) -> str:
    if isinstance(failure, BuildFailed):
        return line_name(failure.requirement)
    return " ".join(failure.explanation.split())


def _mentions(account: str, words: str) -> bool:
    return bool(words and re.search(rf"(?<![\w.-]){re.escape(words)}(?![\w-])", account))


def _reason(failure: Failure, entry: Entry, entries: Sequence[Entry]) -> str:
    if isinstance(failure, BuildFailed):
        return "that version has no wheel, and does not build from source"
    account = _account(failure)
    others = (other for other in entries if not other.dropped and other.name != entry.name)
    rivals = [other.line for other in others if _mentions(account, other.name)][:3]
    if re.search(r"\btensorflow(-(gpu|cpu|intel|macos))?==", account):
        rivals.insert(0, "this TensorFlow")
    return f"it conflicts with {', '.join(rivals)}" if rivals else "it does not resolve for this stack"
