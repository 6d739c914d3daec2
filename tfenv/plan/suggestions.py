"""Finds the nearest requests that work. Each is planned before it is offered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from packaging.version import Version

from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.records import series_of
from tfenv.matrix.versions import bounds, nearest_first, parse_wanted
from tfenv.plan.choice import Choice, try_request
from tfenv.plan.hardware import Problem
from tfenv.plan.machine import WSL
from tfenv.plan.model import Target
from tfenv.plan.wishes import Obstacle, Step, Wishes, read_wishes
from tfenv.platforms import system_of
from tfenv.request import Request

Change = dict[str, Any]  # fields of a request, and their new values

_FLAGS = {"tensorflow": "--tf", "platforms": "--platform", "gpus": "--gpu", "as_of": "--as-of"}


def hint_for(obstacle: Obstacle, wishes: Wishes, host: Host, matrix: Matrix) -> str:
    search = _Search(obstacle, wishes, host, matrix)
    offers = [_describe(change, wishes.request) for change in search.changes()]
    text = ", or ".join(offers).replace("`, or use `", "`, or `")
    sentences = [f"{text[0].upper()}{text[1:]}."] if offers else []
    if obstacle.step == Step.HARDWARE and search.works({"allow_unsupported": True}):
        sentences.append("To try it all the same, add `--allow-unsupported`.")
    return " ".join(sentences) or "`tfenv matrix` shows every release."


def hint_for_lock(target: Target, problem: Problem, host: Host, matrix: Matrix) -> str:
    request = Request(tensorflow=str(target.tensorflow), device=target.device)
    obstacle = Obstacle(Step.HARDWARE, problem.message, near=target.tensorflow)
    search = _Search(obstacle, read_wishes(request, host, matrix), host, matrix)
    releases = ({"tensorflow": str(series)} for series in search.nearest_series())
    cpu = {"tensorflow": str(series_of(target.tensorflow)), "device": "cpu"}
    options = [change for change in (search.first(releases), search.first([cpu])) if change]
    sentences = [f"Install NVIDIA driver {problem.driver}."] if problem.driver else []
    if options:
        flags = " or ".join(f"`{_flags(change)}`" for change in options)
        sentences.append(f"Without the lock, {flags} works on this machine.")
    return " ".join((*sentences, "To install the lock all the same, add `--allow-unsupported`."))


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
            yield ({"gpus": (str(gpu.capability),)} for gpu in machine.gpus if gpu.capability)
        if system_of(machine.platform) == "win" and step in (Step.GPU_BUILD, Step.PACKAGES):
            yield [{"platforms": (WSL,)}]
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


def _describe(change: Change, request: Request) -> str:
    if change.keys() == {"driver"}:
        return f"install NVIDIA driver {change['driver']} (`{_flags(change)}` plans for it)"
    if change.keys() == {"gpus"}:
        return f"use `{_flags(change)}` and hide the other cards with CUDA_VISIBLE_DEVICES"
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
