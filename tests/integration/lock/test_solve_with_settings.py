"""The real solvers obey the mirrors, logins, proxies and certificates that the user has set."""

import os
import shutil
import subprocess

import pytest

from tests.fake_registry import serving
from tests.unit.lock.settings_files import MIRROR, UV, save, with_login
from tests.unit.lock.stack import by_name, locked, stock, versions
from tfenv.errors import TfenvError
from tfenv.lock.mirrors import default_channel, download_urls
from tfenv.lock.model import Package
from tfenv.lock.storage import render_lock
from tfenv.network.settings import NetworkSettings, load_network_settings


@pytest.mark.parametrize("place", ["address", ".netrc", "_netrc"])
def test_credentials_are_used_and_never_stored_or_shown(registry, monkeypatch, place):
    def log_in(password):
        if place != "address":
            save(place, f"machine 127.0.0.1 login ada password {password}")
        else:
            monkeypatch.setenv("PIP_INDEX_URL", with_login(registry.index, f"ada:{password}"))
            monkeypatch.setenv("CONDA_CHANNEL_ALIAS", with_login(registry.url, f"ada:{password}"))

    registry.login = "ada:hunter22"
    log_in("hunter11")
    for changes in ({}, {"backend": "conda", "requirements": ()}):
        with pytest.raises(TfenvError, match="did not accept the password") as refusal:
            locked(**changes)
        assert "hunter" not in refusal.value.context
    log_in("hunter22")
    direct = with_login(f"{registry.url}/files/gast-2.0-py3-none-any.whl", registry.login)
    lock = locked(f"gast @ {direct}", backend="conda")
    assert "hunter" not in render_lock(lock)
    with load_network_settings().open_session() as session:
        assert session.get(by_name(lock)["numpy"].url).status_code == 200


@pytest.mark.skipif(os.name == "nt", reason="the stand-in keyring is a shell script")
def test_a_password_comes_from_the_keyring_program(registry, monkeypatch, tmp_path):
    registry.login = "ada:hunter22"
    (tmp_path / "keyring").write_text('#!/bin/sh\n[ "$3" = ada ] && echo hunter22\n')
    (tmp_path / "keyring").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("PIP_INDEX_URL", with_login(registry.index, "ada"))
    monkeypatch.setenv("PIP_KEYRING_PROVIDER", "subprocess")
    assert load_network_settings().open_session().get(by_name(locked())["numpy"].url).status_code == 200


def test_a_conda_token_is_used_and_never_stored(registry, monkeypatch):
    with serving() as channel:
        stock(channel)
        channel.token = "xy-0123456789"
        monkeypatch.setenv("LAB_TOKEN", channel.token)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", f"{channel.url}/t/$LAB_TOKEN")
        lock = locked(backend="conda")
        assert by_name(lock)["python"].url == f"{channel.channel}/linux-64/python-3.10.1-0.tar.bz2"
        assert channel.token not in render_lock(lock)
        assert (
            load_network_settings().open_session().get(f"{channel.channel}/noarch/repodata.json").status_code
            == 200
        )


def test_a_signed_address_is_asked_for_afresh(registry):
    registry.signed = True
    lock = locked()
    assert "very-secret" not in render_lock(lock)
    numpy = by_name(lock)["numpy"]
    assert download_urls([numpy], load_network_settings())[numpy][0].endswith("Signature=very-secret")


def test_a_proxy_carries_every_request(registry, monkeypatch):
    with serving() as unused:
        monkeypatch.setenv("PIP_INDEX_URL", unused.index)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", unused.url)
        monkeypatch.setenv("PIP_PROXY", registry.url)
        numpy = by_name(locked(backend="conda"))["numpy"]
        assert load_network_settings().open_session().get(numpy.url).status_code == 200
        assert not unused.requests


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A mirror whose certificate comes from a private authority, `ca.pem`."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    authority = "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign"
    server = "-subj /CN=mirror -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
    server += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for words in (authority, server):
        subprocess.run([*request, *words.split()], cwd=tmp_path, check=True, capture_output=True)
    with serving((tmp_path / "server.pem", tmp_path / "server.key")) as served:
        stock(served)
        monkeypatch.setenv("UV_DEFAULT_INDEX", served.index)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", served.url)
        yield served


@pytest.mark.parametrize(
    "settings",
    [
        {"PIP_CERT": "ca.pem"},
        {"CONDA_SSL_VERIFY": "ca.pem"},
        {"PIP_TRUSTED_HOST": "127.0.0.1", "CONDA_SSL_VERIFY": "false"},
    ],
)
def test_a_private_authority_is_trusted_when_the_user_says_so(secure, monkeypatch, settings):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    numpy = by_name(locked(backend="conda"))["numpy"]
    assert load_network_settings().open_session().get(numpy.url).status_code == 200


def test_an_unknown_authority_is_refused(secure):
    with pytest.raises(TfenvError, match="certificate is not trusted"):
        locked()
    with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
        load_network_settings().open_session().get(secure.index)


def test_local_and_foreign_settings_play_no_part(registry, monkeypatch, tmp_path):
    plain = locked()
    (tmp_path / "gast-9.0-py3-none-any.whl").write_bytes(b"")
    (tmp_path / "limits.txt").write_text("certifi<2")
    save(UV, 'resolution = "lowest"')
    for tool in ("PIP", "UV"):
        monkeypatch.setenv(f"{tool}_FIND_LINKS", str(tmp_path))
        monkeypatch.setenv(f"{tool}_EXTRA_INDEX_URL", tmp_path.as_uri())
        monkeypatch.setenv(f"{tool}_CONSTRAINT", os.fspath(tmp_path / "limits.txt"))
    assert locked() == plain


def test_an_extra_index_adds_private_packages(registry, monkeypatch):
    with serving() as private:
        private.wheel("lab-tools", "1.0")
        private.wheel("certifi", "0.1")
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.index)
        lock = locked("lab-tools")
    assert by_name(lock)["lab-tools"].index == private.index
    assert versions(lock)["certifi"] == "2.0"


@pytest.mark.parametrize("plain", [False, True])
def test_a_lock_from_one_mirror_is_found_on_another(registry, monkeypatch, plain):
    lock = locked(backend="conda")
    numpy, python = by_name(lock)["numpy"], by_name(lock)["python"]
    registry.requests.clear()
    assert download_urls([numpy, python], load_network_settings()) == {
        numpy: (numpy.url,),
        python: (python.url,),
    }
    assert not registry.requests
    with serving() as other:
        stock(other)
        other.plain = plain
        monkeypatch.setenv("PIP_INDEX_URL", other.index)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", other.url)
        assert download_urls([numpy, python], load_network_settings()) == {
            package: (package.url.replace(registry.url, other.url), package.url)
            for package in (numpy, python)
        }
        assert locked(backend="conda", previous=lock) == lock


def test_with_no_mirror_a_conda_package_comes_from_the_default_channel():
    package = Package("conda", "zlib", "1", f"{MIRROR}/linux-64/zlib-1-0.conda", index=MIRROR)
    assert (
        download_urls([package], NetworkSettings())[package][0]
        == f"{default_channel()}/linux-64/zlib-1-0.conda"
    )
