"""This module spells the commands in a fix, for the known environment or else for any."""

from collections.abc import Sequence

from packaging.requirements import Requirement
from packaging.version import Version

from tfenv.diagnose.explain.rules.versions import Setup
from tfenv.diagnose.installation import is_tensorflow
from tfenv.diagnose.packages.commands import Commands, repair_placeholders
from tfenv.store import Environment
from tfenv.util.process import quote_command
from tfenv.util.requirement_lines import normalize_name, parse_requirement_name


def spell_install(setup: Setup, *requirements: str) -> str:
    """Return the command that installs these requirements, in backticks."""
    # `tfenv add` keeps the environment's TensorFlow, and refuses a request for one.
    additions = [line for line in requirements if not is_tensorflow(parse_requirement_name(line))]
    if setup.known is None:
        with_pip = spell_command("python", "-m", "pip", "install", *requirements)
        with_tfenv = spell_command("tfenv", "add", *additions)
        return f"{with_pip} (in a tfenv project: {with_tfenv})" if additions else with_pip
    installation, environment = setup.known.installation, setup.known.environment
    if environment is None and installation.find("pip"):
        return f"`{quote_command([installation.python, '-m', 'pip', 'install', *requirements])}`"
    if environment is None:
        return f"`{quote_command(['uv', 'pip', 'install', '--python', installation.python, *requirements])}`"
    if not additions:
        return spell_command("tfenv", "create", "--tf", str(Requirement(requirements[0]).specifier))
    if _lock_meets(environment, additions):  # then something other than tfenv has changed the package
        return f"`{repair_placeholders(environment.prefix, environment)['repair']}`"
    return Commands(environment, asked=()).add_all(additions)


def spell_tensorflow_change(setup: Setup, series: Version, requirement: str = "") -> str:
    """Return the command that gives the user another TensorFlow, with a requirement if there is one."""
    environment = setup.known.environment if setup.known else None
    then_add = f", and then {spell_command('tfenv', 'add', requirement)}" if requirement else ""
    if environment and (environment.record.project or not requirement):
        return Commands(environment, asked=()).use_tensorflow(series) + then_add

    package_option = ["--with", requirement] if requirement else []
    create = spell_command("tfenv", "create", "--tf", str(series), *package_option)
    return create if setup.known else f"{create} (in a project: `tfenv upgrade --tf {series}`{then_add})"


def spell_command(*words: str) -> str:
    """Return a command in backticks. The log may be from any system, and every shell takes double quotes.

    No word may hold a quote, a dollar sign or a backtick, as no valid requirement without a marker does.
    """
    quoted = [f'"{word}"' if set(word) & set("<>*[!~, ") else word for word in words]
    return f"`{' '.join(quoted)}`"


def _lock_meets(environment: Environment, requirements: Sequence[str]) -> bool:
    # The lock's reader is slow to import.
    from tfenv.diagnose.packages.locked_versions import read_locked_versions

    locked = read_locked_versions(environment)
    for requirement in map(Requirement, requirements):
        version = locked.get(normalize_name(requirement.name))
        if not version or not requirement.specifier.contains(version, prereleases=True):
            return False
    return True
