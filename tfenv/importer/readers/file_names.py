"""This module tells from a file's name what kind of file it is, and which files of a project to read."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from fnmatch import translate
from pathlib import PurePosixPath
from typing import NamedTuple

from tfenv.importer.model import FileKind

_DOCUMENT_SUFFIXES = ("", ".md", ".markdown", ".rst", ".txt")
_DOCUMENT_STEMS = ("readme", "install", "installation", "installing")

# In each kind, the best name comes first. A name with a slash includes the folder that holds the file.
_PATTERNS = {
    FileKind.LOCK: (
        "conda-lock.y*ml",
        "pylock.toml",
        "uv.lock",
        "poetry.lock",
        "pipfile.lock",
        "*conda-lock.y*ml",
        "pylock.*.toml",
    ),
    # A conda file names the Python too, and a list pins more than a package's metadata does.
    FileKind.LIST: (
        "environment.y*ml",
        "requirements.txt",
        "pipfile",
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
        "*env*.y*ml",
        "conda*.y*ml",
        "*requirements*.txt",
        "requirements*.in",
        "requirements/*.txt",
        "requirement.txt",
    ),
    FileKind.DOCKERFILE: (
        "dockerfile",
        "containerfile",
        "dockerfile[._-]*",
        "containerfile[._-]*",
        "*[._-]dockerfile",
    ),
    FileKind.CI: (
        ".github/workflows/*.y*ml",
        ".travis.y*ml",
        ".gitlab-ci.y*ml",
        ".circleci/config.y*ml",
        "azure-pipelines.y*ml",
        "tox.ini",
    ),
    FileKind.README: (
        *(stem + suffix for stem in _DOCUMENT_STEMS for suffix in _DOCUMENT_SUFFIXES),
        "readme[._-]*.md",
    ),
    FileKind.NOTEBOOK: ("*.ipynb",),
}
# `.github/workflows/conda.yml` also fits a list's pattern, so CI files are tried first.
_MATCHING_ORDER = (FileKind.CI, *(kind for kind in FileKind if kind is not FileKind.CI))
# Beside a Dockerfile, these files have its name at the start of theirs.
_NOT_DOCKERFILES = (".dockerignore", ".md", ".py", ".sh", ".ipynb", ".json", ".yml", ".yaml")

_MAX_DEPTH = 2  # as in `chapters/one/requirements.txt`. A notebook may lie at any depth
_MAX_FILES = dict.fromkeys(FileKind, 100) | {FileKind.NOTEBOOK: 1000}
_DOCUMENTATION_FOLDERS = frozenset({"doc", "docs", "documentation"})
_OTHER_PEOPLES_FOLDERS = frozenset({"third_party", "third-party", "thirdparty", "3rdparty", "vendor"})
# These workflows do not run the project's code, so their Python and packages say nothing about it.
_OTHER_WORKFLOW = re.compile(
    r"\bdocs?\b|documentation|pages|lint|format|pre-commit|codeql|publish|release|deploy"
)


class _Pattern(NamedTuple):
    """One of the patterns, ready to be matched against the end of a path."""

    kind: FileKind
    part_count: int
    regex: re.Pattern[str]


class NamedFile(NamedTuple):
    """A file that is named like one that tfenv reads. Sorting puts the best one first."""

    kind: FileKind
    depth: int  # 0 for a file of the whole project, such as `requirements/base.txt`
    rank: int  # of its name, among the names of its kind
    path: str


_COMPILED_PATTERNS = tuple(
    _Pattern(kind, pattern.count("/") + 1, re.compile(translate(pattern)))
    for kind in _MATCHING_ORDER
    for pattern in _PATTERNS[kind]
)
# One quick test for the last part of a path, since a project can have 200,000 files.
_ANY_NAME = re.compile(
    "|".join(translate(pattern.rpartition("/")[2]) for names in _PATTERNS.values() for pattern in names)
)


def classify(path: str) -> NamedFile | None:
    """Return what a path with forward slashes is named like, or None if tfenv does not know the name."""
    parts = path.lower().split("/")
    if not _ANY_NAME.match(parts[-1]):
        return None
    for rank, pattern in enumerate(_COMPILED_PATTERNS):
        if pattern.kind is FileKind.DOCKERFILE and parts[-1].endswith(_NOT_DOCKERFILES):
            continue
        if pattern.regex.match("/".join(parts[-pattern.part_count :])):
            depth = 0 if parts[:-1] == ["requirements"] else len(parts) - pattern.part_count
            return NamedFile(pattern.kind, depth, rank, path)
    return None


def select_files(paths: Iterable[str]) -> list[NamedFile]:
    """Return those of a project's files that may say what it needs, best first."""
    named_files = sorted(file for file in map(classify, paths) if file and _speaks_for_the_project(file))
    counts: Counter[FileKind] = Counter()
    selected = []
    for file in named_files:
        counts[file.kind] += 1
        if counts[file.kind] <= _MAX_FILES[file.kind]:
            selected.append(file)
    return selected


def _speaks_for_the_project(file: NamedFile) -> bool:
    folders: Sequence[str] = PurePosixPath(file.path.lower()).parts[:-1]
    if _OTHER_PEOPLES_FOLDERS.intersection(folders):
        return False
    if file.kind is FileKind.NOTEBOOK:
        return True
    if file.kind is FileKind.CI and _OTHER_WORKFLOW.search(PurePosixPath(file.path.lower()).name):
        return False
    if _DOCUMENTATION_FOLDERS.intersection(folders):
        # The lists there are for building the pages, but a page on installing is about the project.
        is_install_page = PurePosixPath(file.path.lower()).name.startswith("install")
        return is_install_page and file.depth <= _MAX_DEPTH
    return file.depth <= _MAX_DEPTH
