"""This module reads pip's requirements files, and the output of `pip list` or `conda list` saved as one."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tfenv.errors import BadRequest
from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.readers.includes import is_link_out
from tfenv.importer.readers.indexes import describe_index
from tfenv.importer.syntax.conda import looks_like_conda_spec, parse_conda_spec
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.importer.syntax.urls import looks_like_url
from tfenv.project.indexes import SharedIndex
from tfenv.util.documents import check_no_merge_conflict
from tfenv.util.text import read_text

MAX_INCLUDED_FILES = 32
PIP_OPTION = "it is an option for pip, not a package"

_OPTIONS_THAT_REPLACE_THE_INDEX = ("-i", "--index-url", "--pypi-url", "--no-index")
_OPTIONS_THAT_ADD_AN_INDEX = ("--extra-index-url", "-f", "--find-links")  # pip asks the public one too

# A line that is an option: `-r base.txt` or `--requirement=base.txt`.
_OPTION_LINE = re.compile(r"(?P<option>--[a-z-]+|-[a-z])[\s=]*(?P<value>.*)", re.DOTALL)
# The options that follow a requirement: ` --hash=sha256:aa`. A lock has hashes of its own.
_TRAILING_OPTIONS = re.compile(r"\s--(?:hash\b|global-option|install-option|config-settings).*", re.DOTALL)
# The `Package  Version` and `-------  -------` of `pip list`, and conda's `@EXPLICIT`.
_HEADING = re.compile(r"package\s+version\b.*|-{3,}[- ]*|@explicit", re.IGNORECASE)
# A comment. The `#` of `lab.git#egg=lab` has no space before it, and starts none.
_COMMENT = re.compile(r"(?:^|\s)#.*")


def read_requirements_txt(path: Path, text: str, root: Path | None = None) -> Iterator[Dependency]:
    """Yield the dependencies in the text of a requirements file, and in the files that it includes."""
    check_no_merge_conflict(text, path)
    reader = RequirementsReader(path, root)
    for number, line in _number_logical_lines(text):
        for dependency in reader.read_lines([line], path.parent):
            yield replace(dependency, line_number=number)  # for an included line, that of its `-r`


def logical_lines(text: str) -> Iterator[str]:
    """Yield the lines without comments and blank lines, joining each that ends in a backslash to the next."""
    return (line for _number, line in _number_logical_lines(text))


def _number_logical_lines(text: str) -> Iterator[tuple[int, str]]:
    # A byte-order mark turns up mid-file where two files were joined; web pages give no-break spaces.
    text = text.replace("\ufeff", "").replace("\xa0", " ")
    parts = []
    # The extra line ends a continuation at the end of the file.
    for number, physical_line in enumerate((*text.split("\n"), ""), start=1):
        part = _COMMENT.sub("", physical_line).strip()
        parts.append(part.removesuffix("\\"))
        if part.endswith("\\"):
            continue
        line = "".join(parts).strip()
        if line:
            yield number - len(parts) + 1, line
        parts = []


class RequirementsReader:
    """A reader of pip's lines for one project file, which follows includes and guards against loops.

    The other readers use it too, since their files can embed such lines or include a requirements file.
    Given the project's folder as `root`, it follows no link out of that folder.
    """

    def __init__(self, project_file: Path, root: Path | None = None) -> None:
        self._project_file = project_file
        self._root = root
        self._include_chain = [os.path.realpath(project_file)]  # the files being read, outermost first
        self._included_count = 0

    def read_lines(self, lines: Iterable[str], folder: Path) -> Iterator[Dependency]:
        """Yield the dependencies in these lines. The name of an included file is relative to `folder`."""
        for line in lines:
            if _HEADING.fullmatch(line):
                continue
            option = _OPTION_LINE.fullmatch(line)
            if option:
                yield from self._read_option(line, option["option"], option["value"].strip("\"' "), folder)
            else:
                yield _parse_requirement(line)

    def read_included_file(self, name: str, folder: Path, *, line: str) -> Iterator[Dependency]:
        """Yield the dependencies in a requirements file. `line` is the text that includes it."""
        if name.startswith(("http://", "https://")):
            yield Dependency(line).drop("tfenv reads only local files; download that one and name the copy")
            return
        path = folder / name.removeprefix("file:").replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
            raise BadRequest(
                f"{self._include_chain[-1]} includes {shorten(name)}, which is not a file",
                hint="Restore that file, or delete the line.",
            )
        if self._root and is_link_out(path, self._root):
            yield Dependency(line).drop("that file is a link out of the project, which tfenv does not follow")
            return
        real_path = os.path.realpath(path)
        self._refuse_loop(real_path, line)
        self._count_included_file()
        self._include_chain.append(real_path)
        text = read_text(path)
        check_no_merge_conflict(text, path)
        yield from self.read_lines(logical_lines(text), path.parent)
        self._include_chain.pop()

    def _read_option(self, line: str, option: str, value: str, folder: Path) -> Iterator[Dependency]:
        if option in ("-r", "--requirement"):
            yield from self.read_included_file(value, folder, line=line)
        elif option in ("-c", "--constraint"):
            for dependency in self.read_included_file(value, folder, line=line):
                yield replace(dependency, is_constraint=True)
        elif option in ("-e", "--editable"):
            yield _parse_editable(line, value)
        elif option in _OPTIONS_THAT_REPLACE_THE_INDEX:
            yield describe_index(line, SharedIndex(value, hides_public_index=True))
        elif option in _OPTIONS_THAT_ADD_AN_INDEX:
            yield describe_index(line, SharedIndex(value, hides_public_index=False))
        else:
            yield Dependency(line).drop(PIP_OPTION)

    def _refuse_loop(self, real_path: str, line: str) -> None:
        if real_path not in self._include_chain:
            return
        loop_start = self._include_chain.index(real_path)
        names = [Path(path).name for path in (*self._include_chain[loop_start:], real_path)]
        raise BadRequest(
            f"The files include each other in a loop: {' -> '.join(names)}", hint=f"Delete the line `{line}`."
        )

    def _count_included_file(self) -> None:
        self._included_count += 1
        if self._included_count > MAX_INCLUDED_FILES:
            raise BadRequest(
                f"{self._project_file} includes more than the limit of {MAX_INCLUDED_FILES} files",
                hint="Join them into one file.",
            )


def _parse_requirement(line: str) -> Dependency:
    requirement = _TRAILING_OPTIONS.sub("", line).strip()
    if looks_like_conda_spec(requirement):
        return parse_conda_spec(requirement)
    return parse_pip_requirement(requirement)


def _parse_editable(line: str, location: str) -> Dependency:
    if not looks_like_url(location) and "@" not in location:
        location = f"./{location}"  # `-e lab` names a folder, and not a package on the index
    dependency = parse_pip_requirement(location, original_text=line)
    if dependency.dropped:
        return dependency
    return dependency.with_reason("only a local folder can be editable")
