"""This module lists the wheels on the user's package index, and reads the files inside them."""

import io
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from email.message import Message
from email.parser import BytesHeaderParser

from packaging.requirements import Requirement

from tfenv.errors import TfenvError
from tfenv.matrix.remote_file import RemoteFile
from tfenv.matrix.wheel_files import WheelFile, parse_wheel_file
from tfenv.network.index_pages import IndexFile, read_index_page
from tfenv.network.settings import load_network_settings
from tfenv.network.uv import default_index

_BLOCK_BYTES = 64 * 1024
_METADATA_PATH = re.compile(r"[^/]+\.dist-info/METADATA")  # tensorflow-2.16.1.dist-info/METADATA
_CUDA_EXTRA_MARKER = re.compile(r'extra == "and.cuda"')  # both `and-cuda` and `and_cuda` occur

# A failed request raises OSError. The others come from answers that are not what they should be.
_READ_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile)


class PackageIndex:
    """The user's main package index, reached with their proxies, certificates and credentials."""

    def __init__(self) -> None:
        self._settings = load_network_settings()
        self._session = self._settings.open_session(retries=1)
        self._url = self._settings.index or default_index()

    def list_files(self, name: str) -> list[IndexFile]:
        """Return a package's files, except those that are yanked."""
        with self._explain_errors(f"the index's page for {name}"):
            files = read_index_page(self._session, self._url, name)
        return [file for file in files if not file.yanked]

    def wheels(self, name: str) -> list[WheelFile]:
        """Return the wheels of a package's final releases, for the platforms that tfenv knows."""
        wheels = []
        for file in self.list_files(name):
            wheels += parse_wheel_file(file.filename, file.url, file.size, file.uploaded)
        return wheels

    @contextmanager
    def open_wheel(self, wheel: WheelFile) -> Iterator[zipfile.ZipFile]:
        """Open a wheel where it is, so that only the parts that are read get downloaded."""
        with self._explain_errors(f"the wheel of {wheel.version}"):
            file = io.BufferedReader(RemoteFile(self._session, wheel.url), _BLOCK_BYTES)
            with zipfile.ZipFile(file) as archive:
                yield archive

    @contextmanager
    def download_wheel(self, wheel: WheelFile) -> Iterator[zipfile.ZipFile]:
        """Open a temporary copy of a wheel. To read most of it, this is faster than `open_wheel`."""
        with self._explain_errors(f"the wheel of {wheel.version}"), tempfile.TemporaryFile() as file:
            with self._session.get(wheel.url, stream=True) as response:
                response.raise_for_status()
                file.writelines(response.iter_content(_BLOCK_BYTES))
            with zipfile.ZipFile(file) as archive:
                yield archive

    def metadata(self, wheel: WheelFile) -> Message:
        """Return a wheel's METADATA: the index's own copy if it serves one, or else the one inside."""
        response = self._session.get(f"{wheel.url}.metadata")
        if response.ok:
            return BytesHeaderParser().parsebytes(response.content)
        with self.open_wheel(wheel) as archive:
            paths = [path for path in archive.namelist() if _METADATA_PATH.fullmatch(path)]
            return BytesHeaderParser().parsebytes(archive.read(paths[0]))

    def gpu_requirements(self, wheel: WheelFile) -> list[Requirement]:
        """Return the requirements that a TensorFlow wheel's `and-cuda` extra adds."""
        with self._explain_errors(f"the metadata of {wheel.version}"):
            lines = self.metadata(wheel).get_all("Requires-Dist", ())
            requirements = [Requirement(line) for line in lines]
        return [
            requirement for requirement in requirements if _CUDA_EXTRA_MARKER.search(str(requirement.marker))
        ]

    @contextmanager
    def _explain_errors(self, subject: str) -> Iterator[None]:
        """Turn any failure to read the subject into an error for the user, with no credential in it."""
        try:
            yield
        except _READ_ERRORS as error:
            raise TfenvError(
                f"Cannot read {subject}",
                context=self._settings.redact(str(error)),
                hint="Check the network and pip's settings, or choose a release that `tfenv matrix` lists.",
            ) from error
