"""This module reads the rows of `matrices/drivers.toml`."""

from dataclasses import dataclass

from packaging.version import Version

from tfenv.matrix.rows import Row, parse_version


@dataclass(frozen=True)
class DriverRequirement:
    """The oldest NVIDIA driver that one CUDA toolkit needs, or that a whole generation of CUDA needs."""

    cuda: Version  # a toolkit, such as 12.3, or a generation, such as 12
    linux: str  # as NVIDIA writes it: a Version would drop the zero of 460.27.03
    windows: str
    ptx: Version | None = None  # the newest version of PTX that this driver can compile

    @classmethod
    def from_row(cls, row: Row) -> "DriverRequirement":
        """Read a row of `driver`."""
        return cls(
            cuda=row.required("cuda", parse_version),
            linux=row.required("linux", _parse_version_text),
            windows=row.required("windows", _parse_version_text),
            ptx=row.optional("ptx", parse_version),
        )

    @property
    def is_for_generation(self) -> bool:
        """Whether this driver runs the machine code of every toolkit of its generation, but not their PTX."""
        return len(self.cuda.release) == 1

    def oldest_driver(self, *, windows: bool) -> str:
        """Return the driver's version on Windows or on Linux, which number their drivers differently."""
        return self.windows if windows else self.linux


def _parse_version_text(text: str) -> str:
    parse_version(text)
    return text
