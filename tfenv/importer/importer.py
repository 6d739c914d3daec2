"""`--from`: an old project's file as a request, with each line that had to change."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.importer.choice import Wishes, best_candidate
from tfenv.importer.discovery import find_listing
from tfenv.importer.entry import ANY_VERSION, Change, Entry, Listing, shortened
from tfenv.importer.markers import applies
from tfenv.importer.normalize import tidied
from tfenv.importer.relaxing import Planner
from tfenv.importer.rules import load_rules
from tfenv.matrix.model import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import allows_series, bounds, overlap
from tfenv.plan.model import Plan
from tfenv.request import Request
from tfenv.target import Target
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import line_name


@dataclass(frozen=True)
class Imported:
    path: Path  # the file that was read
    base: Request  # with none of the project's packages
    stack_changes: tuple[Change, ...]  # to the lines that name TensorFlow and Python
    entries: tuple[Entry, ...]  # the other lines

    @property
    def request(self) -> Request:
        lines = (entry.line for entry in self.entries if not entry.dropped)
        return replace(self.base, packages=tuple(dict.fromkeys((*lines, *self.base.packages))))

    @property
    def changes(self) -> tuple[Change, ...]:
        return (*self.stack_changes, *(Change.of(entry) for entry in self.entries if entry.reasons))


def import_project(
    path: Path, flags: Request, matrix: Matrix, planner: Planner, *, platform: str
) -> Imported:
    """Whatever `flags` sets wins over the file. `platform` decides which of its TensorFlow lines count."""
    rules = load_rules()
    listing = find_listing(path, rules)
    of_python = [entry for entry in listing.entries if entry.name == "python"]
    of_tensorflow = [entry for entry in listing.entries if entry.name in rules.tensorflow_names]
    others = [entry for entry in listing.entries if entry.name not in ("python", *rules.tensorflow_names)]
    python = _agreed([entry for entry in of_python if not entry.dropped], patch_matters=False)
    deciding = _deciding(of_tensorflow, platform, python, matrix)
    if not deciding and not flags.tensorflow:
        _check_is_implied(listing)
    built_for = Counter(entry.built_for for entry in listing.entries if entry.built_for)
    wishes = Wishes(
        tensorflow=_agreed(deciding, patch_matters=True) if deciding else _implied(others),
        python=python,
        cuda=_agreed([entry for entry in others if entry.name in rules.cuda_names], patch_matters=False),
        built_for=max(built_for, key=built_for.__getitem__, default=None),
        packages=[_unless_given(entry, flags) for entry in tidied(others, rules)],
    )
    is_for_cpu = bool(deciding) and all(entry.name in rules.cpu_only_names for entry in deciding)
    asked = replace(
        flags,
        tensorflow=flags.tensorflow or _as_request(wishes.tensorflow, matrix),
        device="cpu" if is_for_cpu and flags.device == "auto" else flags.device,
    )
    try:
        chosen = best_candidate(asked, wishes, matrix, planner)
    except BadRequest as refusal:
        raise _as_advice_for(path, listing.path, refusal) from None
    target = chosen.plans[0].target
    return Imported(
        listing.path,
        _narrowed(asked, chosen.plans, matrix),
        (
            *_tensorflow_changes(of_tensorflow, deciding, target, flags),
            *_python_changes(of_python, target, flags),
        ),
        chosen.fitted(wishes.packages),
    )


def _narrowed(asked: Request, plans: Sequence[Plan], matrix: Matrix) -> Request:
    """The pins were fitted to these plans, so the request must lead to them again."""
    version, python = plans[0].target.tensorflow, plans[0].target.python
    if all(plan.target.tensorflow == version for plan in plans) and asked.tensorflow != str(version):
        is_last = all(it <= version for it in matrix.versions if series_of(it) == series_of(version))
        asked = replace(asked, tensorflow=str(series_of(version) if is_last else version))
    return replace(asked, python=str(python)) if all(it.target.python == python for it in plans) else asked


def _deciding(entries: Sequence[Entry], platform: str, python: SpecifierSet, matrix: Matrix) -> list[Entry]:
    """The lines that say which TensorFlow this platform gets, the weightiest first."""
    names = load_rules().tensorflow_names
    offered = sorted({it for version in matrix.versions for it in matrix.pythons(version, "linux-64")})
    newest = max((it for it in offered if allows_series(python, it)), default=offered[0])
    here = [entry for entry in entries if applies(entry, platform, newest)] or entries
    required = [entry for entry in here if not entry.optional] or here
    return sorted(required, key=lambda entry: names.index(entry.name))


def _agreed(entries: Sequence[Entry], *, patch_matters: bool) -> SpecifierSet:
    """What they all allow. A line that contradicts an earlier one is passed over."""
    agreed = ANY_VERSION
    for entry in entries:
        clauses = (_widened(str(clause), patch_matters) for clause in entry.specifier)
        if overlap(agreed, specifier := SpecifierSet(",".join(clauses))):
            agreed &= specifier
    return agreed


def _widened(clause: str, patch_matters: bool) -> str:
    """People write `==1.15` for the series; and no index has their nightly or their local build."""
    if not clause.startswith("==") or clause.endswith("*"):
        return clause.partition("+")[0]
    version = Version(clause.lstrip("="))
    if patch_matters and len(version.release) > 2 and not version.is_prerelease:
        return f"=={version.base_version}"
    return f"=={'.'.join(map(str, version.release[:2]))}.*"


def _implied(entries: Sequence[Entry]) -> SpecifierSet:
    """A list that lost its TensorFlow line may still pin a package that only one series uses."""
    rules = load_rules()
    for entry in entries:
        if entry.name in rules.witnesses and any(clause.operator == "==" for clause in entry.specifier):
            return SpecifierSet(f"=={series_of(bounds(entry.specifier)[0])}.*")
    return ANY_VERSION


def _check_is_implied(listing: Listing) -> None:
    if _implied(listing.entries):
        return
    unread = [it.written for it in listing.entries if not it.name and "tensorflow" in it.written.lower()]
    raise BadRequest(
        f"{listing.path} does not say which TensorFlow the project needs",
        context="\n".join(f"tfenv cannot read this line: {shortened(line)}" for line in unread[:3]),
        hint="Add the release, as in `--tf 2.10`, or `--tf latest`.",
    )


def _as_request(specifier: SpecifierSet, matrix: Matrix) -> str | None:
    """In the words of `--tf`. A patch that was withdrawn, or that only conda had, stands for its series."""
    exact = [clause.version for clause in specifier if clause.operator == "=="]
    if len(specifier) == 1 and exact:
        version = Version(exact[0].removesuffix(".*"))
        if len(version.release) > 1:
            patches = [
                it for it in matrix.versions if len(version.release) > 2 and it.base_version == str(version)
            ]
            return str(max(patches, default=series_of(version)))
    if patch := next((version for version in exact if not version.endswith("*")), None):
        return _as_request(SpecifierSet(f"=={patch}"), matrix)
    return str(specifier) or None


def _unless_given(entry: Entry, flags: Request) -> Entry:
    given = next((line for line in flags.packages if line_name(line) == entry.name), None)
    return entry.drop(f"`--with {given}` takes its place") if given and not entry.dropped else entry


def _tensorflow_changes(
    entries: Sequence[Entry], deciding: Sequence[Entry], target: Target, flags: Request
) -> list[Change]:
    chosen = f"{target.distribution}=={target.tensorflow}"
    changes = []
    for entry in entries:
        if entry not in deciding:
            reason = f"it is optional ({entry.optional})" if entry.optional else "it is for another system"
            changes.append(Change(entry.written, None, reason))
            continue
        reasons = []
        if not _agreed([entry], patch_matters=True).contains(target.tensorflow, prereleases=True):
            if flags.tensorflow:
                reasons.append(f"you asked for `--tf {flags.tensorflow}`")
            elif allows_series(entry.specifier, target.tensorflow):
                reasons.append("the index has no wheel of that patch")
            else:
                reasons.append(f"the project also asks for {deciding[0].written}")
        elif not entry.specifier.contains(target.tensorflow, prereleases=True):
            reasons.append("tfenv takes that for the series, whose newest patch this is")
        if entry.url or entry.dropped:
            reasons.append("tfenv installs the official wheel")
        if entry.name != target.distribution:
            reasons.append("tfenv picks the distribution that fits the platform and the device")
        if entry.extras:
            reasons.append("tfenv chooses the GPU libraries itself")
        if reasons:
            changes.append(Change(entry.written, chosen, "; ".join(reasons)))
    return changes


def _python_changes(entries: Sequence[Entry], target: Target, flags: Request) -> list[Change]:
    reason = (
        f"you asked for `--python {flags.python}`"
        if flags.python
        else f"it is the nearest that tfenv can give TensorFlow {target.tensorflow}"
    )
    return [
        Change(entry.written, f"Python {target.python}", "; ".join(entry.reasons) or reason)
        for entry in entries
        if entry.reasons or not allows_series(_agreed([entry], patch_matters=False), target.python)
    ]


def _as_advice_for(given: Path, read: Path, refusal: BadRequest) -> BadRequest:
    """The planner's advice, as commands that keep the project's other packages."""
    source = f"--from {quote_command([given])}"
    hint = refusal.hint.replace("`--tf ", f"`{source} --tf ").replace("`--device ", f"`{source} --device ")
    if hint != refusal.hint and "--tf " in hint:
        hint += " With another release, tfenv lists the pins that it has to relax."
    context = f"{refusal.context}\nThe project is read from {read}.".strip()
    return BadRequest(str(refusal), context=context, hint=hint)
