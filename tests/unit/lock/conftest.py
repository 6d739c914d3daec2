"""These fixtures keep the lock tests away from this machine's network settings."""

import os

import pytest

from tests.fake_registry import serving
from tests.unit.lock.stack import stock


@pytest.fixture(autouse=True)
def no_settings(private_folders, monkeypatch, tmp_path):
    """None of this machine's own mirrors, proxies or certificates."""
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_", "CONDA", "MAMBA", "SSL_")) or name.upper().endswith(
            ("_PROXY", "_BUNDLE")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "etc"))
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def registry(no_settings, monkeypatch):
    with serving() as served:
        stock(served)
        monkeypatch.setenv("PIP_INDEX_URL", served.index)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", served.url)
        yield served
