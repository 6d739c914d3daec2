"""This module takes apart a command of pip, uv or conda that installs packages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tfenv.importer.syntax.common import UNKNOWN_TEXT

# The start of each command, matched against its words after any prefix such as `sudo`.
_PIP_INSTALL = re.compile(
    rf"(?:(?:\S*python[\d.]*(?:\.exe)?|py(?: -[\d.]+)?|{UNKNOWN_TEXT}) -m ?|uv )?"
    rf"(?:(?:\S*/)?pip[\d.]*(?:\.exe)?|pip{UNKNOWN_TEXT})(?: -\S+)* install(?= )"
)
_CONDA_INSTALL = re.compile(r"(?:\S*/)?(?:conda|mamba|micromamba)(?: -\S+)* (?:install|create)(?= )")
_PREFIXES = frozenset(
    {"$", ">", "%", "!", "sudo", "-H", "-E", "env", "time", "then", "else", "do", "RUN", "travis_retry"}
    | {"travis_wait"}
)
ASSIGNMENT = re.compile(r"(?P<name>[A-Za-z_]\w*)=(?P<value>.*)", re.DOTALL)

_PIP_FILE_OPTIONS = frozenset({"-r", "--requirement", "--requirements"})
_PIP_CONSTRAINT_OPTIONS = frozenset({"-c", "--constraint"})
_PIP_INDEX_OPTIONS = frozenset(
    {"-i", "--index-url", "--extra-index-url", "-f", "--find-links", "--index", "--default-index"}
)
# The other options whose value is the next word, which must not be taken for a package.
_PIP_VALUE_OPTIONS = frozenset(
    """
    -b -C -p -t --abi --build --cache-dir --cert --client-cert --config-settings --default-timeout
    --exclude-newer --exists-action --extra --global-option --group --implementation --index-strategy
    --install-option --link-mode --log --no-binary --only-binary --platform --prefix --prerelease
    --progress-bar --proxy --python --python-version --report --resolution --retries --root
    --root-user-action --src --target --timeout --torch-backend --trusted-host --upgrade-strategy
    --use-deprecated --use-feature
    """.split()  # noqa: SIM905 - a list would take forty lines
)
_CONDA_CHANNEL_OPTIONS = frozenset({"-c", "--channel"})
_CONDA_VALUE_OPTIONS = frozenset(
    {"-n", "--name", "-p", "--prefix", "-r", "--root-prefix", "-f", "--clone", "--revision", "--solver"}
)
# A short option, perhaps after some that take no value, and then perhaps its value: `-qr` or `-rdev.txt`.
_SHORT_OPTIONS = re.compile(r"-[qUvyI]*(?P<letter>[A-Za-z])(?P<value>.*)", re.DOTALL)


@dataclass
class InstallCommand:
    """The parts of one command that say what it installs, and from where."""

    is_conda: bool
    packages: list[str] = field(default_factory=list)
    requirement_files: list[str] = field(default_factory=list)
    constraint_files: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # pip's indexes, or conda's channels


def strip_prefixes(words: Sequence[str]) -> list[str]:
    """Return a command without the prompt, `sudo`, variables or notebook's `!` before it."""
    for position, word in enumerate(words):
        if word not in _PREFIXES and not ASSIGNMENT.fullmatch(word):
            return [word.lstrip("!%$"), *words[position + 1 :]]
    return []


def parse_install_command(words: Sequence[str]) -> InstallCommand | None:
    """Return the parts of a command, or None if it installs no Python or conda packages."""
    words = strip_prefixes(words)
    text = " ".join(word.replace(" ", "_") for word in words)
    pip_start = _PIP_INSTALL.match(text)
    start = pip_start or _CONDA_INSTALL.match(text)
    if start is None:
        return None
    arguments = iter(words[start[0].count(" ") + 1 :])
    command = InstallCommand(is_conda=pip_start is None)
    for word in arguments:
        if not word.startswith("-"):
            command.packages.append(word)
        elif command.is_conda:
            _read_conda_option(command, *_split_option(word), arguments)
        else:
            _read_pip_option(command, *_split_option(word), arguments)
    return command


def _split_option(word: str) -> tuple[str, str]:
    short = _SHORT_OPTIONS.fullmatch(word)
    if short:
        return f"-{short['letter']}", short["value"].removeprefix("=")
    option, _, value = word.partition("=")
    return option, value


def _read_pip_option(command: InstallCommand, option: str, value: str, arguments: Iterator[str]) -> None:
    if option in _PIP_FILE_OPTIONS:
        command.requirement_files.append(value or next(arguments, ""))
    elif option in _PIP_CONSTRAINT_OPTIONS:
        command.constraint_files.append(value or next(arguments, ""))
    elif option in _PIP_INDEX_OPTIONS:
        command.sources.append(value or next(arguments, ""))
    elif option == "--no-index":
        command.sources.append("local files")
    elif option in ("-e", "--editable"):
        location = value or next(arguments, "")
        if "://" in location:  # anything else is a local folder, even if it looks like a name
            command.packages.append(location)
    elif option in _PIP_VALUE_OPTIONS and not value:
        next(arguments, "")


def _read_conda_option(command: InstallCommand, option: str, value: str, arguments: Iterator[str]) -> None:
    if option == "--file":
        command.requirement_files.append(value or next(arguments, ""))
    elif option in _CONDA_CHANNEL_OPTIONS:
        command.sources.append(value or next(arguments, ""))
    elif option in _CONDA_VALUE_OPTIONS and not value:
        next(arguments, "")
