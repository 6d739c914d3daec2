"""This module defines what a rule concludes."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Cause:
    """The cause of a failure: a finding of the catalogue, and the values for its placeholders."""

    key: str
    values: Mapping[str, object] = field(default_factory=dict)
    seen: str = ""  # the evidence, if that is not the last line of the failure
    package: str = ""  # the installed package that is at fault, if the rule blames one
    is_missing_name: bool = False  # the code uses a name that only other releases have
    is_compared_with_installed: bool = False  # the rule has seen that the installed version is wrong
