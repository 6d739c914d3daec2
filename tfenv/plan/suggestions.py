"""Finds the nearest requests that work. Each is planned before it is offered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from packaging.version import Version

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import bounds, nearest_first, parse_wanted
from tfenv.plan.choice import WSL_STEPS, Choice, choose, try_request
from tfenv.plan.machine import WSL
from tfenv.plan.problems import Problem
from tfenv.plan.several_cards import how_to_select
from tfenv.plan.wishes import Obstacle, Step, Wishes, read_wishes
from tfenv.platforms import system_of
from tfenv.request import Request
from tfenv.target import Target

Change = dict[str, Any]  # fields of a request, and their new values

_FLAGS = {"tensorflow": "--tf", "platforms": "--platform", "gpus": "--gpu", "as_of": "--as-of"}


def refusal_for(obstacle: Obstacle, wishes: Wishes, host: Host, matrix: Matrix) -> BadRequest:
    """Turn an obstacle into an error whose hint names the nearest requests that work."""
    search = _Search(obstacle, wishes, host, matrix)
    changes = search.changes()
    offers = [_describe(change, wishes) for change in changes]
    text = ", or ".join(offers).replace("`, or use `", "`, or `")
    sentences = [f"{text[0].upper()}{text[1:]}."] if offers else []
    context = obstacle.context
    if obstacle.step == Step.HARDWARE:
        in_wsl = next((search.works(change) for change in changes if "platforms" in change), None)
        if in_wsl:
            context += "\n" + WSL_STEPS.format(series=in_wsl.release.series)
        if search.works({"allow_unsupported": True}):
            sentences.append("To try it all the same, add `--allow-unsupported`.")
    hint = " ".join(sentences) or "`tfenv matrix` shows every release."
    return BadRequest(str(obstacle), context=context, hint=hint)


def nearest_release_without(
    problem: Problem, near: Version, wishes: Wishes, matrix: Matrix
) -> Version | None:
    """Return the nearest series that suits the rest of the request, and does not have this problem."""
    request = replace(wishes.request, allow_unsupported=False)
    for series in nearest_first(map(series_of, matrix.versions), series_of(near)):
        try:
            choice = choose(replace(wishes, request=replace(request, tensorflow=str(series))), matrix)
        except Obstacle:
            continue
        if not any(other.id == problem.id for other in choice.problems):
            return series
    return None


def fix_for_target(target: Target, problem: Problem, host: Host, matrix: Matrix) -> str:
    """Name the commands that replace a lock or an environment which has this problem on this machine."""
    wishes = read_wishes(Request(device=target.device), host, matrix)
    series = nearest_release_without(problem, target.tensorflow, wishes, matrix)
    options = [f"--tf {series}"] if series else []
    on_cpu = Request(str(series_of(target.tensorflow)), device="cpu")
    if problem.fatal and target.device == "gpu" and isinstance(try_request(on_cpu, host, matrix), Choice):
        options.append(f"--tf {on_cpu.tensorflow} --device cpu")

    sentences = [f"Install NVIDIA driver {problem.driver}, or change the release."] if problem.driver else []
    if options:
        flags = " or ".join(f"`{option}`" for option in options)
        sentences.append(f"Without the lock, `tfenv create` works on this machine with {flags}.")
    if series:
        command = f"tfenv lock --tf {series} {_machine_flags(target, wishes.machine)}".strip()
        sentences.append(
            f"To update the lock, run `{command}` with the other options that it was made with. "
            "In a project, put these in tfenv.toml too."
        )
    return " ".join(sentences)


def _machine_flags(target: Target, machine: Host) -> str:
    """`tfenv lock` does not read the machine, so its flags must describe it."""
    flags = ["--device cpu"] if target.device == "cpu" else []
    if target.cuda:
        flags += dict.fromkeys(f"--gpu {gpu.capability}" for gpu in machine.gpus if gpu.capability)
    if machine.glibc and target.min_os and machine.glibc < target.min_os:
        flags.append(f"--glibc {machine.glibc}")
    return " ".join(flags)


class _Search:
    def __init__(self, obstacle: Obstacle, wishes: Wishes, host: Host, matrix: Matrix) -> None:
        self.obstacle, self.wishes, self.host, self.matrix = obstacle, wishes, host, matrix
        self.request = wishes.request

    def works(self, change: Change) -> Choice | None:
        outcome = try_request(replace(self.request, **change), self.host, self.matrix)
        return outcome if isinstance(outcome, Choice) else None

    def first(self, changes: Iterable[Change]) -> Change | None:
        return next((change for change in changes if self.works(change)), None)

    def changes(self) -> list[Change]:
        singles = [change for group in self._single_changes() if (change := self.first(group))]
        return singles or list(filter(None, [self._several_changes()]))

    def nearest_series(self) -> list[Version]:
        wanted = parse_wanted(self.request.tensorflow or "")
        typed = bounds(wanted) if wanted else []
        near = self.obstacle.near or next(iter(typed), self.matrix.versions[-1])
        return nearest_first(map(series_of, self.matrix.versions), series_of(near))

    def _releases(self) -> Iterator[Change]:
        return ({"tensorflow": str(series)} for series in self.nearest_series())

    def _moves_to_wsl(self) -> Iterator[Change]:
        """Offer WSL2 only for a card that no release can use on Windows itself, whatever the driver."""
        machine = replace(self.wishes.machine, driver=None, driver_cuda=None, avx=None)
        if isinstance(try_request(Request(device="gpu"), machine, self.matrix), Choice):
            return
        yield {"platforms": (WSL,)}
        yield from ({"platforms": (WSL,), **release} for release in self._releases())

    def _pythons(self) -> Iterator[Change]:
        known = {python for row in self.matrix.wheels for b in row.platforms.values() for python in b.pythons}
        wanted = next(iter(bounds(self.wishes.python)), max(known))
        return ({"python": str(python)} for python in nearest_first(known, series_of(wanted)))

    def _single_changes(self) -> Iterator[Iterable[Change]]:
        """Each group is one kind of change, nearest first."""
        request, machine, step = self.request, self.wishes.machine, self.obstacle.step
        if request.python is not None and step in (Step.PYTHON, Step.PACKAGES):
            yield self._pythons()
        if request.backend is not None and step >= Step.BACKEND:
            yield [{"backend": "pip" if request.backend == "conda" else "conda"}]
        if request.tensorflow is not None:
            yield self._releases()
        if self.obstacle.driver:
            yield [{"driver": self.obstacle.driver}]
        if step == Step.HARDWARE and len(machine.gpus) > 1:
            newest_first = sorted({gpu.capability for gpu in machine.gpus if gpu.capability}, reverse=True)
            yield ({"gpus": (str(capability),)} for capability in newest_first)
        if system_of(machine.platform) == "win" and step in (Step.GPU_BUILD, Step.PACKAGES):
            yield [{"platforms": (WSL,)}]
        if system_of(machine.platform) == "win" and step == Step.HARDWARE:
            yield self._moves_to_wsl()
        if step >= Step.GPU_BUILD and step != Step.PYTHON:
            yield [{"device": "cpu"}]
        if self.obstacle.package:
            yield [{"packages": tuple(p for p in request.packages if p.strip() != self.obstacle.package)}]

    def _several_changes(self) -> Change | None:
        """Give up more and more of the request until it works, then take back all that can be."""
        concessions: Change = {
            "python": None,
            "backend": None,
            "as_of": None,
            "packages": (),
            "device": "cpu",
        }
        if self.obstacle.step != Step.HARDWARE:  # otherwise the hint offers it in a sentence of its own
            concessions["allow_unsupported"] = True
        given_up: Change = {}
        for key, value in concessions.items():
            given_up[key] = value
            found = self.first([given_up]) or self.first({**new, **given_up} for new in self._releases())
            if found:
                break
        else:
            return None
        change = dict(found)
        for key in reversed(list(change)):
            rest = {other: value for other, value in change.items() if other != key}
            if self.works(rest):
                change = rest
        choice = self.works(change)
        assert choice is not None
        named = {"python": str(choice.fitted.pythons[-1]), "backend": choice.backend}
        return {key: named.get(key, value) for key, value in change.items()}


def _describe(change: Change, wishes: Wishes) -> str:
    request = wishes.request
    if change.keys() == {"driver"}:
        return f"install NVIDIA driver {change['driver']} (`{_flags(change)}` plans for it)"
    if change.keys() == {"gpus"}:
        return how_to_select(
            tuple(gpu for gpu in wishes.machine.gpus if str(gpu.capability) in change["gpus"])
        )
    dropped = [f"`--with {_quoted(p)}`" for p in request.packages if p not in change.get("packages", [p])]
    dropped += ["`--as-of`"] if "as_of" in change else []
    flags = _flags({key: value for key, value in change.items() if key not in ("packages", "as_of")})
    parts = [f"use `{flags}`"] if flags else []
    return " and ".join([*parts, f"leave out {', '.join(dropped)}"] if dropped else parts)


def _flags(change: Change) -> str:
    words = []
    for key, value in change.items():
        words.append(_FLAGS.get(key, f"--{key.replace('_', '-')}"))
        if value is not True:
            words.append(value[0] if isinstance(value, tuple) else value)
    return " ".join(words)


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w.=-]+", word) else f"'{word}'"
