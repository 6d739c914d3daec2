"""This module reports the DLL behind Windows's "The specified module could not be found".

Windows says this of the file that was asked for, even when the one that is missing is a DLL that it imports.
"""

from collections.abc import Iterator
from pathlib import Path

from tfenv.diagnose.finding import Finding
from tfenv.diagnose.verify.checks.windows_dlls import missing_imports
from tfenv.diagnose.verify.evidence import Evidence

# The DLLs that have a finding of their own, by the start of their names.
_KEYS_BY_NAME_PREFIX = {
    "zlibwapi": "zlibwapi-missing/installed",
    "msvcp": "vc-runtime-missing/imported",
    "vcruntime": "vc-runtime-missing/imported",
}


def check_tensorflow_dlls(evidence: Evidence) -> Iterator[Finding]:
    """Report a DLL that TensorFlow's native module needs, if the import failed for want of one."""
    init_file = evidence.run.facts.import_.file
    if init_file is None or "DLL load failed" not in evidence.run.stage("import").output:
        return
    native_module = init_file.parent / "python" / "_pywrap_tensorflow_internal.pyd"
    finding = report_missing_dll(evidence, native_module)
    if finding:
        yield finding


def report_missing_dll(evidence: Evidence, binary: Path) -> Finding | None:
    """Return a finding for the first DLL that this file needs and that is nowhere on the search path."""
    if binary.suffix.lower() not in (".dll", ".pyd"):
        return None
    search_path = [*evidence.run.facts.libraries.search_path, evidence.installation.base_prefix]
    missing = missing_imports(binary, search_path)
    if not missing:
        return None
    first = missing[0]
    seen = f"{first.needed_by} needs {first.name}, which was not found"
    return evidence.make_finding(
        _key_for_dll(first.name), seen, name=first.name, importer=first.needed_by.name
    )


def _key_for_dll(name: str) -> str:
    for prefix, key in _KEYS_BY_NAME_PREFIX.items():
        if name.lower().startswith(prefix):
            return key
    return "dll-missing/imported"
