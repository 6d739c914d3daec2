"""These tests keep the manual's links whole, and its reference pages complete."""

import re
from pathlib import Path

import pytest

from tfenv.cli.app import COMMANDS

ROOT = Path(__file__).parents[2]
REFERENCE = ROOT / "docs" / "reference"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("tests/**/README.md")])
CACHE_COMMANDS = ("cache fetch", "cache show", "cache clean")
# tfenv sets these for its own child processes. Users do not.
INTERNAL_VARIABLES = re.compile(r"TFENV_SHELL_\w+|TFENV_WIRED_XLA_FLAG|TFENV_ADDRESS_OF_")


def read(path):
    return path.read_text(encoding="utf-8")


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def links_in(page):
    prose = re.sub(r"(`+).*?\1", "", without_code_blocks(page))
    targets = re.findall(r"\]\(([^)\s]+)\)", prose)
    return [target for target in targets if "://" not in target]


def anchors_in(page):
    """Return the anchor that GitHub gives to each heading."""
    anchors = set()
    for heading in re.findall(r"^#+ (.*)$", without_code_blocks(page), flags=re.MULTILINE):
        words = re.sub(r"[^\w\- ]", "", heading.lower())
        anchors.add(words.replace(" ", "-"))
    return anchors


def source_files(*folders):
    files = []
    for folder in folders:
        files += (ROOT / folder).rglob("*.py")
        files += (ROOT / folder).rglob("*.toml")
    return files


def long_flags(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def flags_in_help(help_text):
    """Return the long flags that start a line of the help, and not those that its sentences mention."""
    spellings = re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", help_text, flags=re.MULTILINE)
    return long_flags(" ".join(spellings))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    for link in links_in(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors_in(target), link


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_in(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_every_page_that_the_source_names_exists():
    files = [ROOT / "Makefile", *source_files("tfenv", "scripts", "recipes", "matrices", "tests")]
    for file in files:
        for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", read(file)):
            assert (ROOT / page).is_file(), f"{file} names {page}"


@pytest.mark.parametrize("command", [*COMMANDS, *CACHE_COMMANDS])
def test_the_reference_lists_each_command_with_its_flags(cli, command):
    _, heading, rest = read(REFERENCE / "commands.md").partition(f"\n## `tfenv {command}`\n")
    assert heading, f"commands.md has no section for `tfenv {command}`"
    section = rest.partition("\n## ")[0]
    shown = cli(*command.split(), "--help")
    assert shown.returncode == 0, shown.stderr
    flags = flags_in_help(shown.stdout)
    assert "--help" in flags
    assert flags - long_flags(section) <= {"--help", "--verbose"}  # the page gives these once, for all


def test_the_list_of_cache_commands_above_is_complete(cli):
    listing = cli("cache", "--help").stdout.partition("Commands:")[2].partition("\n\n")[0]
    names = re.findall(r"^  (\w+)", listing, flags=re.MULTILINE)
    assert {f"cache {name}" for name in names} == set(CACHE_COMMANDS)


def test_the_reference_lists_the_flags_of_tfenv_itself(cli):
    flags = flags_in_help(cli("--help").stdout)
    assert "--version" in flags
    assert flags <= long_flags(read(REFERENCE / "commands.md"))


def test_the_reference_lists_every_variable_that_users_can_set():
    variables = set()
    for file in source_files("tfenv"):
        variables.update(re.findall(r"""["'](TFENV_[A-Z_]+)["']""", read(file)))
    for_users = {name for name in variables if not INTERNAL_VARIABLES.fullmatch(name)}
    listed = re.findall(r"^\| `(TFENV_\w+)`", read(REFERENCE / "variables.md"), flags=re.MULTILINE)
    assert for_users == set(listed)
