"""One requirement in the spelling of pip, conda, Poetry or Pipenv, as an entry."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from tfenv.importer.entry import Entry

MAX_LINE_CHARACTERS = 2000
UNREADABLE = "tfenv cannot read it as a requirement"

_NAME = r"[A-Za-z0-9_](?:[A-Za-z0-9._-]*[A-Za-z0-9])?"
_ADDRESS = re.compile(r"(?:[a-z][a-z0-9+]*://|file:|git\+|[.~/\\]|[a-z]:[\\/])", re.I)
_ARCHIVE = re.compile(r"\.(?:whl|zip|tar\.gz|tar\.bz2|tgz)$", re.I)
_NAMED_FILE = re.compile(r"([A-Za-z0-9][\w.-]*?)-(\d[\w.+!]*?)(?:-.*\.whl|\.zip|\.tar\.gz|\.tar\.bz2|\.tgz)")
_CONDA_FILE = re.compile(rf"({_NAME})-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)")
_CONDA_BUILD_FOLDER = re.compile(r"/work(?:/|$)|/conda-bld/|/feedstock_root/|/croot/")
_CONDA_SPEC = re.compile(rf"(?:[^\s:=<>]+(?:://[^\s]+?)?::)?({_NAME})(.*)", re.S)
_CONDA_VERSION = re.compile(r"([=<>!~]*[\w.*+!-]+(?:[,|][<>!~=]*[\w.*+!-]+)*)(?:[=\s]+(\S+)(?:\s+\S+)?)?")
_CLAUSE = re.compile(r"(\^|~=|~|[<>=!]=?=?)?\s*v?([\w.*+!-]+)")


def from_pip(written: str, text: str | None = None) -> Entry:
    """`text` is what to read, where the file words it otherwise."""
    text = (written if text is None else text).strip()
    entry = Entry(written)
    if len(text) > MAX_LINE_CHARACTERS:
        return entry.drop(f"it is longer than the limit of {MAX_LINE_CHARACTERS} characters")
    if not text.replace("\t", " ").isprintable():
        return entry.drop(UNREADABLE)
    address, _, marker = (part.strip() for part in text.partition(";"))
    named = re.fullmatch(rf"({_NAME}\s*(?:\[[^\]]*\])?)\s*@\s*(.+)", address)
    if named:
        return _from_address(entry, named[1], named[2], marker)
    if _ADDRESS.match(address) or _ARCHIVE.search(address):
        return _from_address(entry, "", address, marker)
    # Old pip took `>=1.22.*`, and `<1.2.*`.
    mended = re.sub(r"((?:[<>]=?|~=)\s*\d+(?:\.\d+)*)\.?\*", r"\1", address)
    entry = _parsed(entry, mended, marker)
    return entry.changed("`.*` is valid only after == or !=") if mended != address and entry.name else entry


def from_conda(written: str, text: str | None = None) -> Entry:
    """`numpy=1.19`, `numpy >=1,<2`, `channel::numpy=1.19.5=py39_0`, a row of `conda list`, or an address."""
    text = (written if text is None else text).strip()
    if len(text) > MAX_LINE_CHARACTERS:
        return from_pip(written, text)
    if file := _CONDA_FILE.fullmatch(text.partition("#")[0].rpartition("/")[2]):
        text = "=".join(file.groups())
    spec = _CONDA_SPEC.fullmatch(text)
    if not spec:
        return Entry(written).drop(UNREADABLE)
    rest, _, brackets = spec[2].partition("[")
    if bracketed := re.search(r"""version\s*=\s*['"]([^'"]*)""", brackets):
        rest = bracketed[1]
    rest = re.sub(r"\s*([,|])\s*|(?<=[=<>~])\s+", lambda match: match[1] or "", rest.strip())
    parts = _CONDA_VERSION.fullmatch(rest)
    if rest and not parts:
        return Entry(written).drop(UNREADABLE)
    version, build = (parts[1], parts[2] or "") if parts else ("", "")
    is_from_pip = build.startswith("pypi") and not spec[1].startswith("_")
    entry = Entry(written, canonicalize_name(spec[1]), from_conda=not is_from_pip, build=build)
    entry = replace(entry, built_for=_python_in(build))
    if re.fullmatch(r"=\d+(\.\d+)?", version) and not build:
        version = f"={version}.*"  # a single `=` means "starts with"
    return _with_versions(entry, version)


def is_conda_spelling(text: str) -> bool:
    """A single `=`, a channel, a bare version after the name, or the address of a conda package."""
    head = text[:MAX_LINE_CHARACTERS].partition("#")[0]
    return bool(re.match(rf"{_NAME}(?:\s*=[^=]|::|\s+\d)", head)) or (
        head.endswith((".conda", ".tar.bz2")) and bool(re.search(r"/(noarch|(linux|osx|win)-\w+)/", head))
    )


def from_table(name: str, value: Any) -> Entry:
    """A dependency in Poetry's table or in a Pipfile."""
    details: Mapping[str, Any] = value if isinstance(value, dict) else {"version": value}
    shown = ", ".join(f"{key} = {item}" for key, item in details.items())
    written = f"{name} = {{{shown}}}" if isinstance(value, dict) else f'{name} = "{value}"'
    extras = details.get("extras")
    named = name + (f"[{','.join(map(str, extras))}]" if isinstance(extras, list) else "")
    marker = _table_marker(details)
    if "git" in details:
        revision = next((f"@{details[key]}" for key in ("rev", "ref", "tag", "branch") if key in details), "")
        folder = f"#subdirectory={details['subdirectory']}" if "subdirectory" in details else ""
        repository = re.sub(r"^(git@[^:/]+):", r"ssh://\1/", str(details["git"]).removeprefix("git+"))
        entry = from_pip(written, f"{named} @ git+{repository}{revision}{folder} ; {marker}")
    elif address := details.get("url") or details.get("file") or details.get("path"):
        entry = from_pip(written, f"{named} @ {address} ; {marker}")
    else:
        entry = from_pip(written, f"{named}; {marker}")
        entry = entry if entry.dropped else _with_versions(entry, str(details.get("version", "*")))
    return replace(entry, optional="optional" if details.get("optional") is True else "")


def _parsed(entry: Entry, requirement: str, marker: str) -> Entry:
    try:
        parsed = Requirement(f"{requirement} ; {marker}" if marker else requirement)
        specifier = _specifier(str(parsed.specifier))
    except (ValueError, SyntaxError, RecursionError):
        return entry.drop(UNREADABLE)
    return replace(
        entry,
        name=canonicalize_name(parsed.name),
        specifier=specifier,
        extras=tuple(sorted(parsed.extras)),
        marker=str(parsed.marker or ""),
    )


def _from_address(entry: Entry, named: str, address: str, marker: str) -> Entry:
    address = re.sub(r"^git\+(git@[^:/]+):", r"git+ssh://\1/", re.sub(r"^git://", "git+git://", address))
    location, _, fragment = address.partition("#")
    path = unquote(location.partition("?")[0]).replace("\\", "/")
    file = _NAMED_FILE.fullmatch(path.rpartition("/")[2])
    options = [option for option in fragment.split("&") if option]
    egg = next((option[4:] for option in options if option.startswith("egg=")), "")
    is_remote = bool(re.match(r"(?:git\+(?:https?|ssh|git)|https?)://\S+$", address))
    is_wheel = path.endswith(".whl")
    named = (
        named or re.sub(r"-\d.*|==.*", "", egg) or (file[1] if file and (is_wheel or not is_remote) else "")
    )
    parsed = _parsed(entry, named or "unnamed", marker)
    if parsed.dropped:
        return parsed
    entry = replace(parsed, name=parsed.name if named else "")
    if file and entry.name:
        entry = _with_versions(entry, f"=={file[2]}") if is_wheel or not is_remote else entry
        entry = replace(entry, built_for=_python_in(path.rpartition("/")[2]), reasons=())
    if "${" in address:
        return entry.drop("it takes part of its address from an environment variable")
    if is_remote:
        kept = "&".join(option for option in options if not option.startswith("egg="))
        return replace(entry, url=location + (f"#{kept}" if kept else ""))
    if re.match(r"(?:hg|svn|bzr)\+", address):
        return entry.drop("of the version control systems, tfenv can lock only git")
    if entry.name and _CONDA_BUILD_FOLDER.search(path):
        return replace(entry.changed("the address is only the folder where conda built it"), from_conda=True)
    return entry.drop("a lock cannot hold a local file or folder; install it with pip afterwards")


def _python_in(text: str) -> Version | None:
    """From `cp37-cp37m`, `py39haa95532_0` or `py3.9_cuda11`."""
    found = re.search(r"(?:-cp|py)3\.?(\d\d?)(?![\d.])(?!-abi3)", text)
    return Version(f"3.{found[1]}") if found else None


def _with_versions(entry: Entry, text: str) -> Entry:
    text = text.strip()
    if len(text) > MAX_LINE_CHARACTERS:
        return entry.unpinned(f"its versions are longer than the limit of {MAX_LINE_CHARACTERS} characters")
    if "|" in text:
        return entry.unpinned("pip has no way to say `or` between versions")
    try:
        return replace(entry, specifier=_specifier(text))
    except ValueError:
        return entry.unpinned("its version is not one that pip knows")


def _specifier(text: str) -> SpecifierSet:
    """Takes carets, tildes, wildcards and bare versions as well as pip's own operators."""
    if _CLAUSE.sub("", text).strip(", \t"):
        raise ValueError(text)
    clauses = []
    for operator, version in _CLAUSE.findall(text.replace("===", "==")):
        number = re.sub(r"(\.?\*|\.x)+$", "", version)
        if not number:
            continue
        release = Version(number).release
        if operator in ("^", "~"):
            first_non_zero = next((index for index, part in enumerate(release) if part), len(release) - 1)
            fixed = first_non_zero if operator == "^" else min(1, len(release) - 1)
            clauses += [f">={number}", "<" + ".".join(map(str, (*release[:fixed], release[fixed] + 1)))]
        elif operator in ("", "=", "==", "!="):
            clauses.append(f"{'!=' if operator == '!=' else '=='}{number}{'.*' if number != version else ''}")
        else:
            clauses.append(operator + number)
    return SpecifierSet(",".join(clauses))


def _table_marker(details: Mapping[str, Any]) -> str:
    clauses = [f"({details['markers']})"] if details.get("markers") else []
    if details.get("platform"):
        clauses.append(f'sys_platform == "{details["platform"]}"')
    # Pipenv lets any marker be a key of its own.
    keys = ("sys_platform", "os_name", "platform_system", "platform_machine", "python_version")
    clauses += [f"{key} {details[key]}" for key in keys if key in details]
    pythons = _with_versions(Entry(""), str(details.get("python", ""))).specifier
    clauses += sorted(f'python_version {clause.operator} "{clause.version}"' for clause in pythons)
    return " and ".join(clauses)
