"""One run of uv's resolver for one target, and what its answer or its failure means."""

import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import tomli

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.faults import build_failure, network_failure
from tfenv.lock.model import DIRECT, Package
from tfenv.lock.record import kind_of_archive
from tfenv.lock.wheel_tags import min_os, uv_platform, wheel_rank
from tfenv.network.settings import Sources, origin_of
from tfenv.network.uv import run_uv
from tfenv.target import Target
from tfenv.util.files import read_toml
from tfenv.util.paths import shipped_data_dir

NO_UPLOAD_TIMES = "The index does not say when its files were uploaded."


@dataclass(frozen=True)
class Problem:
    target: Target
    requirements: tuple[str, ...]  # the earlier ones get their best versions first
    constraints: tuple[str, ...] = ()
    preferences: Mapping[str, str] = field(default_factory=dict)
    day: date | None = None
    undated: tuple[str, ...] = ()  # names that `day` does not hold back
    wheels_only: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()


class NoSolution(BadRequest):
    """The requirements cannot all hold. `explanation` is uv's own account."""

    def __init__(self, target: Target, explanation: str) -> None:
        super().__init__(
            f"The packages do not fit TensorFlow {target.tensorflow} on {target.platform}",
            context=explanation,
            hint="Loosen the versions that you asked for, or choose another release with `--tf`.",
        )
        self.explanation = explanation
        self.notes: tuple[str, ...] = ()  # our own sentences on a limit that we gave the resolver

    def reworded(self, message: str, context: str, hint: str) -> "NoSolution":
        self.args, self.context, self.hint = (message,), context, hint
        return self


class BuildFailed(TfenvError):
    """A source package would not even say what it depends on."""

    def __init__(self, requirement: str, output: str) -> None:
        error = build_failure(requirement, output)
        super().__init__(str(error), context=error.context, hint=error.hint)
        self.requirement = requirement


def resolve(problem: Problem, sources: Sources) -> dict[str, Package]:
    """By name. A package comes with its best wheel; else its source; else a wheel that does not fit."""
    target = problem.target
    with tempfile.TemporaryDirectory(prefix="tfenv-") as scratch:
        folder = Path(scratch)
        preferred = (
            f'[[packages]]\nname = "{name}"\nversion = "{version}"'
            for name, version in problem.preferences.items()
        )
        files = {
            "constraints.txt": problem.constraints,
            "excluded.txt": problem.excluded,
            "uv.toml": [
                f'[[dependency-metadata]]\nname = "{name}"\nversion = "{version}"\nrequires-dist = {requires}'
                for (name, version), requires in known_source_packages().items()
            ],
            "pylock.toml": (
                'lock-version = "1.0"',
                'created-by = "tfenv"',
                *(list(preferred) or ["packages = []"]),
            ),
        }
        for name, lines in files.items():
            (folder / name).write_text("\n".join(lines), encoding="utf-8")
        done = run_uv(
            _arguments(problem),
            sources=sources,
            cwd=folder,
            input="\n".join(problem.requirements),  # a line may hold a credential, so it is in no file
            variables={"MACOSX_DEPLOYMENT_TARGET": f"{min_os(target).major}.{min_os(target).minor}"}
            if target.platform.startswith("osx")
            else None,
        )
        if done.returncode:
            raise _failure(target, done.stderr)
        entries = tomli.loads(done.stdout).get("packages", [])
        return {entry["name"]: _package(entry, target, sources, folder) for entry in entries}


@cache
def known_source_packages() -> dict[tuple[str, ...], list[str]]:
    """The dependencies of each, by name and version."""
    recipe = read_toml(shipped_data_dir() / "recipes" / "source-packages.toml", hint="Install tfenv again.")
    return {tuple(release.split()): requires for release, requires in recipe["requires"].items()}


def _arguments(problem: Problem) -> list[str]:
    arguments = ["pip", "compile", "-", "--constraints=constraints.txt", "--excludes=excluded.txt"]
    arguments += ["--output-file=pylock.toml", "--no-header", "--no-sources", f"--python={sys.executable}"]
    arguments += ["--config-file=uv.toml"]
    # A bare 3.7 means 3.7.0, which would shut out every package that needs 3.7.1.
    arguments += [f"--python-version={problem.target.python}.99"]
    arguments += [f"--python-platform={uv_platform(problem.target)}"]
    arguments += [f"--only-binary={name}" for name in problem.wheels_only]
    if problem.day and problem.day < date.max:
        # In UTC, so that the machine's time zone plays no part.
        arguments.append(f"--exclude-newer={problem.day + timedelta(days=1)}T00:00:00Z")
        arguments += [f"--exclude-newer-package={name}=false" for name in problem.undated]
    return arguments


def _failure(target: Target, output: str) -> TfenvError:
    account = "\n".join(
        line for line in output.splitlines() if line.strip() and not line.startswith("warning:")
    )
    if re.search(r"\b40[13]\b.*(Unauthorized|Forbidden)|valid authentication", account):
        return network_failure("the package index", account)
    if "Git operation failed" in account:
        return TfenvError(
            "Cannot fetch a git dependency",
            context=account,
            hint="Install git."
            if "executable not found" in account
            else "Check its address and revision, and that `git clone` can reach it with no prompt.",
        )
    if "build backend" not in account and re.search(r"Failed to fetch|HTTP status|Request failed", account):
        return network_failure("the package index", account)
    if built := re.search(r"Failed to (?:download and )?build `([^`]+)`", account):
        return BuildFailed(built[1], account)
    if "No solution found" in account or "conflicting URLs" in account:
        explanation = re.sub(r"^error: No solution found.*\n\s*(cause: )?", "", account)
        if "missing an upload date" in output or "no publish time" in output:
            explanation += f"\n{NO_UPLOAD_TIMES}"
        return NoSolution(target, explanation)
    if re.search(r"Couldn't parse requirement|Distribution not found|Failed to parse:", account):
        return BadRequest(
            "Cannot read one of the packages that you asked for",
            context=account,
            hint="Write a name with a version range, such as 'pandas<2', or 'NAME @ ADDRESS'.",
        )
    return TfenvError(
        "Cannot resolve the packages", context=account, hint="Check the index that is set for pip or uv."
    )


def _package(entry: dict[str, Any], target: Target, sources: Sources, folder: Path) -> Package:
    name, version = entry["name"], entry.get("version", "0")
    if vcs := entry.get("vcs"):
        url, inner = _address(vcs, folder), vcs.get("subdirectory", "")
        return Package("git", name, version, url, commit=vcs["commit-id"], subdirectory=inner)
    if "directory" in entry:
        raise BadRequest(
            f"{name} is a local folder, which has no hash to lock",
            hint="Name it by its git address, or run `pip install -e` in the finished environment.",
        )

    def located(file: dict[str, Any]) -> Package:
        url = _address(file, folder)
        digest, inner = file.get("hashes", {}).get("sha256", ""), file.get("subdirectory", "")
        return Package(kind_of_archive(url), name, version, url, digest, file.get("size"), subdirectory=inner)

    if "archive" in entry:
        return replace(located(entry["archive"]), index=DIRECT)
    # Of wheels that fit equally well, the later name has the higher build number.
    wheels = sorted(map(located, entry.get("wheels", [])), key=lambda wheel: wheel.filename, reverse=True)
    ranked = [(rank, wheel) for wheel in wheels if (rank := wheel_rank(wheel.filename, target)) is not None]
    if ranked:
        best = min(ranked, key=lambda pair: pair[0])[1]
    else:
        best = located(entry["sdist"]) if "sdist" in entry else wheels[0]
    return replace(best, index=_index_of(best.url, sources))


def _address(file: dict[str, Any], folder: Path) -> str:
    return str(file["url"]).partition("#")[0] if "url" in file else (folder / file["path"]).resolve().as_uri()


def _index_of(url: str, sources: Sources) -> str:
    """uv does not say which index listed a file, but an index nearly always serves its own."""
    serving = (
        index for index in (sources.index, *sources.extra_indexes) if origin_of(index) == origin_of(url)
    )
    return next(serving, sources.index)
