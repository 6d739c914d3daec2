"""The smallest change that meets an environment's needs: resolved first, to be shown, and then applied."""

import os
import re
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from tfenv.diagnose.installed import Installation
from tfenv.diagnose.verify.dependencies import dependents
from tfenv.diagnose.verify.evidence import listed
from tfenv.diagnose.verify.stack import stack_of
from tfenv.errors import TfenvError
from tfenv.network.uv import run_uv
from tfenv.progress import Progress
from tfenv.repair.needs import Needs, NoSmallChange
from tfenv.target import Target
from tfenv.util.process import Finished, quote_command
from tfenv.util.requirement_lines import line_name
from tfenv.wiring.wire import wire

MOST_SIDE_EFFECTS = 5  # packages that may move only because another did

_DRY_RUN_LINE = re.compile(r"^ ([-+]) ([\w.-]+)==(\S+)", re.MULTILINE)


@dataclass(frozen=True)
class Move:
    name: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        if self.old is None or self.new is None:
            return f"remove {self.name} {self.old}" if self.old else f"add {self.name} {self.new}"
        same = self.old == self.new
        return (
            f"reinstall {self.name} {self.old}"
            if same
            else f"change {self.name} from {self.old} to {self.new}"
        )


@dataclass(frozen=True)
class Change:
    moves: tuple[Move, ...] = ()
    wiring: Target | None = None

    def __bool__(self) -> bool:
        return bool(self.moves or self.wiring)

    def lines(self) -> list[str]:
        wiring = [
            "add tfenv's wiring to site-packages, so that TensorFlow finds this CUDA with no activation"
        ]
        return [*map(str, self.moves), *(wiring if self.wiring else [])]

    @property
    def earlier_pins(self) -> list[str]:
        return [f"{move.name}=={move.old}" for move in self.moves if move.old and move.old != move.new]


def resolve_change(installation: Installation, needs: Needs, progress: Progress, *, offline: bool) -> Change:
    if installation.kind == "system" and (needs.touches_packages or needs.wiring):
        raise NoSmallChange(
            "This Python is not in an environment, and other programs may depend on its packages."
        )
    if not needs.touches_packages:
        return Change(wiring=needs.wiring)
    with progress.step("Resolving the smallest change"):
        moves = _resolve(installation, needs, offline)
    asked = {*map(line_name, needs.requirements), *(it.name for it in (*needs.reinstall, *needs.uninstall))}
    if from_conda := [move.name for move in moves if move.old and _is_condas(installation, move.name)]:
        raise NoSmallChange(_conda_advice(installation, needs, from_conda))
    side_effects = [move.name for move in moves if move.old and move.name not in asked]
    if len(side_effects) > MOST_SIDE_EFFECTS:
        raise NoSmallChange(f"The cure would also move {listed(side_effects, MOST_SIDE_EFFECTS)}.")
    return Change(tuple(moves), needs.wiring)


def apply_change(installation: Installation, change: Change, progress: Progress, *, offline: bool) -> None:
    if not os.access(installation.prefix, os.W_OK):
        raise TfenvError(
            f"You cannot write to {installation.prefix}", hint="Run this as the environment's owner."
        )
    pins = [f"{move.name}=={move.new}" for move in change.moves if move.new]
    install = ["install", "--no-deps", "--reinstall", "--", *pins]
    if change.moves:
        with progress.step("Changing the packages"):
            # Installing first fetches everything, so a failed download leaves the environment as it was.
            _checked(_pip(installation, install, offline))
            if removed := [move.name for move in change.moves if move.new is None]:
                _checked(_pip(installation, ["uninstall", "--", *removed], offline))
                _checked(_pip(installation, install, offline))  # they shared files with the one that stays
    if change.wiring:
        wire(installation.prefix, change.wiring)


def read_dry_run(output: str) -> list[Move]:
    versions: dict[str, dict[str, str]] = {}
    for sign, name, version in _DRY_RUN_LINE.findall(output):
        versions.setdefault(canonicalize_name(name), {})[sign] = version
    return [Move(name, seen.get("-"), seen.get("+")) for name, seen in sorted(versions.items())]


def _resolve(installation: Installation, needs: Needs, offline: bool) -> list[Move]:
    dropped = [rival for rival in needs.uninstall if rival not in needs.reinstall]
    tensorflow = next(
        (it for it in installation.tensorflows if it in needs.reinstall), installation.tensorflow
    )
    names = [line_name(line) for line in needs.requirements]
    lines = [*needs.requirements, *(f"{it.name}=={it.version}" for it in needs.reinstall)]
    for user in dependents(installation, names):
        if (
            user in dropped
            or user not in installation.copies(user.name)[:1]
            or not installation.holds(user.folder)
        ):
            continue
        # uv keeps what is installed while it fits. Those too large to move unasked are held.
        held = user in installation.tensorflows or any(
            it.name.startswith("nvidia-") for it in user.requirements(installation.version)
        )
        lines.append(f"{user.name}=={user.version}" if held and user.name not in names else user.name)
    caps = stack_of(installation, tensorflow).caps
    again = [word for it in needs.reinstall for word in ("--reinstall-package", it.name)]
    done = _pip(
        installation,
        ["install", "--dry-run", "--constraints", "-", *again, "--", *lines],
        offline,
        input="\n".join(str(cap.requirement) for cap in caps),
    )
    if done.returncode and "No solution found" in done.stderr and not offline:
        raise NoSmallChange(f"The installed packages cannot all be satisfied:\n{done.stderr.strip()}")
    return [*(Move(it.name, str(it.version), None) for it in dropped), *read_dry_run(_checked(done).stderr)]


def _is_condas(installation: Installation, name: str) -> bool:
    distribution = installation.find(name)
    return distribution is not None and distribution.read("INSTALLER").strip() == "conda"


def _conda_advice(installation: Installation, needs: Needs, names: list[str]) -> str:
    reason = f"conda installed {listed(names)}, and pip must not overwrite conda's files."
    if specs := [line for line in needs.requirements if line_name(line) in names]:
        return (
            f"{reason} Try `{quote_command(['conda', 'install', '--prefix', installation.prefix, *specs])}`."
        )
    return reason


def _pip(installation: Installation, words: list[str], offline: bool, input: str | None = None) -> Finished:
    options = ["--python", str(installation.python), *(["--offline"] if offline else [])]
    return run_uv(["pip", words[0], *options, *words[1:]], input=input)


def _checked(done: Finished) -> Finished:
    if done.returncode:
        raise TfenvError(
            "uv could not make the change",
            context=done.stderr.strip(),
            hint="Check the network, close the programs that use the environment, and try again.",
        )
    return done
