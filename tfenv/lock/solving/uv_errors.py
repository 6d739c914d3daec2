"""This module turns the output of a failed run of uv's resolver into the error that it stands for."""

import re

from tfenv.errors import BadRequest, TfenvError
from tfenv.lock.tool_errors import explain_build_failure, explain_network_failure
from tfenv.network.uv import LOGIN_REFUSED
from tfenv.target import Target
from tfenv.util.paths import cache_dir

NO_UPLOAD_TIMES = "The package index does not say when its files were uploaded."
UNNAMED_PACKAGE = "the package at an address that you gave"

_FETCH_FAILED = re.compile(r"Failed to fetch|HTTP status|Request failed")
_BUILD_FAILED = re.compile(r"Failed to (?:download and )?build `(?P<requirement>[^`]+)`")
_RELEASE = r"(?P<name>[\w.-]+)==(?P<version>[\w.!+]+)"
_INVALID_METADATA = re.compile(rf"{_RELEASE} has invalid metadata")
_NO_SOLUTION_HEADING = re.compile(r"^error: No solution found.*\n\s*(cause: )?")
_BAD_REQUIREMENT = re.compile(r"Couldn't parse requirement|Distribution not found|Failed to parse:")


class NoSolution(BadRequest):
    """The requirements cannot all hold."""

    def __init__(self, target: Target, explanation: str) -> None:
        super().__init__(
            f"The packages do not fit TensorFlow {target.tensorflow} on {target.platform}",
            context=explanation,
            hint="Allow more versions of your packages, or choose another `--tf`.",
        )
        self.explanation = explanation  # in uv's words
        self.notes: tuple[str, ...] = ()  # tfenv's reasons for a limit that it gave to uv

    def reword(self, message: str, *, context: str, hint: str) -> "NoSolution":
        """Change what the user sees of this error, and return it. `explanation` stays as it is."""
        self.args = (message,)
        self.context = context
        self.hint = hint
        return self


class BuildFailed(TfenvError):
    """A source package failed when its build script was run to learn its dependencies."""

    def __init__(self, requirement: str, output: str) -> None:
        error = explain_build_failure(requirement, output)
        super().__init__(str(error), context=error.context, hint=error.hint)
        self.requirement = requirement


def classify_uv_failure(target: Target, stderr: str) -> TfenvError:
    """Return the error that uv's output describes. The output must hold no credential."""
    lines = [line for line in stderr.splitlines() if line.strip() and not line.startswith("warning:")]
    output = "\n".join(lines)
    if "Failed to initialize cache" in output:
        return TfenvError(
            f"tfenv cannot write to its cache, {cache_dir()}",
            context=output,
            hint="Set TFENV_CACHE_DIR to a folder that you can write to.",
        )
    if LOGIN_REFUSED.search(output):
        return explain_network_failure("the package index", output)
    if "Git operation failed" in output:
        return _git_error(output)
    if _FETCH_FAILED.search(output) and "build backend" not in output:  # a build script can fetch too
        return explain_network_failure("the package index", output)
    failed_build = _BUILD_FAILED.search(output)
    if failed_build:
        return BuildFailed(failed_build["requirement"], output)
    if "The build backend returned an error" in output:  # uv was building an address to learn its name
        return BuildFailed(UNNAMED_PACKAGE, output)
    if "No solution found" in output or "conflicting URLs" in output:
        explanation = _NO_SOLUTION_HEADING.sub("", output)
        if "missing an upload date" in stderr or "no publish time" in stderr:
            explanation += f"\n{NO_UPLOAD_TIMES}"
        return NoSolution(target, explanation)
    if _BAD_REQUIREMENT.search(output):
        return BadRequest(
            "Cannot read one of the packages that you asked for",
            context=output,
            hint="Write a name and a version, such as `pandas<2`, or write `NAME @ ADDRESS`.",
        )
    return TfenvError(
        "Cannot choose the versions of the packages",
        context=output,
        hint="Check the package index in your pip or uv settings.",
    )


def find_unread_release(failure: BuildFailed | NoSolution) -> tuple[str, str] | None:
    """Return the name and version of the index's release whose dependencies uv could not learn, if any."""
    if isinstance(failure, BuildFailed):
        match = re.fullmatch(_RELEASE, failure.requirement)
    else:
        match = _INVALID_METADATA.search(failure.explanation)
    return (match["name"], match["version"]) if match else None


def _git_error(output: str) -> TfenvError:
    if "executable not found" in output:
        hint = "Install git."
    else:
        hint = "Check its address and its branch. `git clone` must work, and not ask for a password."
    return TfenvError("Cannot download a package from git", context=output, hint=hint)
