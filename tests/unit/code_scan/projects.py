"""This module writes small projects for the tests, and scans them."""

import json
import textwrap

from tfenv.importer.code.scan import scan_code
from tfenv.importer.project_files import list_project_files


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return folder


def scan_project(folder, files):
    """Scan a project, and check that the outlines of a large project would give the same."""
    project = list_project_files(write_files(folder, files))
    scan = scan_code(project)
    assert scan_code(project, max_bytes_parsed_whole=0) == scan
    return scan


def make_notebook(*sources):
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    return json.dumps({"nbformat": 4, "cells": cells}).encode()
