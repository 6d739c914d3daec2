"""This module parses the parts of a request that every later step of planning needs."""

from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import Matrix
from tfenv.matrix.versions import parse_version_range
from tfenv.plan.inputs.machine import resolve_machine
from tfenv.plan.inputs.mistyped import nearest_to_typed
from tfenv.plan.inputs.requirements import UserRequirement, parse_requirements
from tfenv.plan.model import Origins
from tfenv.request import Request
from tfenv.util.spellings import standard_request


@dataclass(frozen=True)
class CheckedRequest:
    """A request together with the parsed form of its machine, its Python and its packages.

    The TensorFlow version stays as text, because the planner tries other versions when it looks for a hint.
    """

    request: Request  # in the standard spelling
    machine: Host  # the machine to plan for, which need not be the one that tfenv runs on
    python: SpecifierSet  # empty if any Python will do
    packages: tuple[UserRequirement, ...]
    origins: Origins = field(default_factory=Origins)
    portable: bool = False  # the packages must also run on a system that is older than this machine's

    @property
    def platform(self) -> str:
        """The platform to plan for."""
        return self.machine.platform


def check_request(request: Request, host: Host, matrix: Matrix) -> CheckedRequest:
    """Parse a request, and raise BadRequest if any of it is malformed."""
    request = standard_request(request)
    return CheckedRequest(
        request=request,
        machine=resolve_machine(request, host, matrix),
        python=_parse_python(request.python, matrix),
        packages=parse_requirements(request.packages),
    )


def _parse_python(text: str | None, matrix: Matrix) -> SpecifierSet:
    if text is None:
        return SpecifierSet()
    specifier = parse_version_range(text)
    if specifier is None:
        has_number = any(character.isdigit() for character in text)
        example = nearest_to_typed(text, matrix.all_pythons)[0] if has_number else "3.10"
        raise BadRequest(
            f"{text!r} is not a Python version",
            hint=f"Use a version such as `--python {example}`, or leave out `--python`.",
        )
    return specifier
