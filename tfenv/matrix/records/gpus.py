"""This module reads the rows of `matrices/gpus.toml`.

Each `pattern` is a regular expression. `card_names.py` tries it on whole words of a card's name in capitals.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfenv.matrix.rows import Row, parse_platform_name, parse_specifier, parse_version


@dataclass(frozen=True)
class GpuFamily:
    """A generation of NVIDIA's cards, such as Ampere, that the same CUDA, cuDNN and drivers support."""

    name: str
    capability: Version  # its lowest compute capability; the family reaches up to the next family's
    first_cuda: Version
    first_cudnn: Version | None
    last_cuda: Version | None
    last_cudnn: Version | None
    last_driver: int | None  # a branch, such as 470
    known_failure: str  # if set, a wheel that has no machine code for the family is refused with this text
    capabilities: tuple[Version, ...] = ()  # if set, any other capability in its reach is an unknown card
    reports: str = ""  # what users say of wheels that have no machine code for the family

    @classmethod
    def from_row(cls, row: Row) -> "GpuFamily":
        """Read a row of `family`."""
        return cls(
            name=row.required("name", str),
            capability=row.required("capability", parse_version),
            first_cuda=row.required("first_cuda", parse_version),
            first_cudnn=row.optional("first_cudnn", parse_version),
            last_cuda=row.optional("last_cuda", parse_version),
            last_cudnn=row.optional("last_cudnn", parse_version),
            last_driver=row.number("last_driver"),
            known_failure=row.text("known_failure"),
            capabilities=row.items("capabilities", parse_version),
            reports=row.text("reports"),
        )

    def is_supported_by(self, cuda: Version, cudnn: Version) -> bool:
        """Tell whether these versions are new enough to know the family."""
        if cuda < self.first_cuda:
            return False
        return self.first_cudnn is None or cudnn >= self.first_cudnn


@dataclass(frozen=True)
class CardPattern:
    """A pattern for the names of the cards that have one compute capability."""

    capability: Version
    pattern: str

    @classmethod
    def from_row(cls, row: Row) -> "CardPattern":
        """Read a row of `card`."""
        return cls(capability=row.required("capability", parse_version), pattern=row.required("pattern", str))


@dataclass(frozen=True)
class AmbiguousCard:
    """A name that several different cards go by."""

    pattern: str
    choices: tuple[str, ...]  # an unambiguous name for each of those cards
    assumed: str = ""  # the choice to plan for; if there is none, the user must choose

    @classmethod
    def from_row(cls, row: Row) -> "AmbiguousCard":
        """Read a row of `ambiguous_card`."""
        choices = row.items("choices", str)
        if not choices:
            raise row.error("choices", "is missing")
        return cls(pattern=row.required("pattern", str), choices=choices, assumed=row.text("assumed"))


@dataclass(frozen=True)
class OtherVendor:
    """A maker of cards that CUDA cannot use, with a pattern for their names and a hint for their owners."""

    name: str
    pattern: str
    hint: str

    @classmethod
    def from_row(cls, row: Row) -> "OtherVendor":
        """Read a row of `other_vendor`."""
        return cls(
            name=row.required("name", str),
            pattern=row.required("pattern", str),
            hint=row.required("hint", str),
        )


@dataclass(frozen=True)
class OtherBuild:
    """Someone else's build of TensorFlow, which people use where no official wheel can use their card."""

    name: str
    tensorflow: SpecifierSet
    platforms: tuple[str, ...]
    capabilities: SpecifierSet  # if empty, it suits any card, and also a machine whose card is unknown
    advice: str

    @classmethod
    def from_row(cls, row: Row) -> "OtherBuild":
        """Read a row of `other_build`."""
        return cls(
            name=row.required("name", str),
            tensorflow=row.optional("tensorflow", parse_specifier) or SpecifierSet(),
            platforms=row.items("platforms", parse_platform_name),
            capabilities=row.optional("capabilities", parse_specifier) or SpecifierSet(),
            advice=row.required("advice", str),
        )

    def applies_to(self, version: Version, platform: str, cards: Iterable[Version]) -> bool:
        """Tell whether it offers this TensorFlow on this platform, for one of these compute capabilities."""
        if version not in self.tensorflow or platform not in self.platforms:
            return False
        return not self.capabilities or any(card in self.capabilities for card in cards)
