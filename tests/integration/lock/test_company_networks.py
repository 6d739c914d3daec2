"""The real solvers and downloads work behind dead mirrors, logins, proxies and private certificates."""

import hashlib
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from packaging.version import Version

from tests.fake_registry import DROP, serving
from tests.socks_proxy import socks_proxy
from tests.unit.lock.settings_files import CONDA, PIP, UV, save, with_login
from tests.unit.lock.stack import Heard, by_name, locked, plan_for, stock, versions
from tfenv.cache import download
from tfenv.cache.contents import list_solver_files
from tfenv.cache.entries import CacheEntry, cache_entries
from tfenv.cache.fetch import fetch
from tfenv.cache.source_builds import build_wheel
from tfenv.errors import TfenvError
from tfenv.lock.held_downloads import DOWNLOADS_FOLDER
from tfenv.lock.model import DIRECT, Package
from tfenv.lock.solving.build_python import provide_build_python
from tfenv.lock.solving.conda import solve_conda
from tfenv.lock.solving.needed_indexes import require_indexes_of
from tfenv.network import rattler_routes
from tfenv.network.credentials import without_credentials
from tfenv.network.git_addresses import parse_git_address
from tfenv.network.git_clones import clone
from tfenv.network.relay import open_relay, to_relay_address
from tfenv.network.settings import load_network_settings
from tfenv.network.uv import default_index, order_indexes, run_uv
from tfenv.platforms import current_platform
from tfenv.progress import Progress

extended = pytest.mark.extended
CONDA_PLAN = plan_for(backend="conda")


@pytest.fixture
def other():
    """A second server, which is empty."""
    with serving() as served:
        yield served


def fetch_packages(*packages):
    entries = [CacheEntry(package, CONDA_PLAN.target) for package in packages]
    fetch(entries, Progress(), offline=False)
    return entries


def wheel_on(registry, name):
    file = registry.pages[name][0]
    url = f"{registry.url}/files/{file['filename']}"
    return Package("wheel", name, "1.0", url, sha256=file["hashes"]["sha256"], index=DIRECT)


@pytest.mark.parametrize("fault", [DROP, pytest.param(503, marks=extended)])
def test_a_dead_extra_index_of_pip_is_skipped_with_one_warning(registry, other, fault):
    other.faults = [fault] * 1000
    save(PIP, f"[global]\nextra-index-url = {with_login(other.index, 'ada:hunter22')} file:///wheels")
    heard = Heard()
    assert versions(locked(progress=heard))["tensorflow"] == "2.8.4"
    note, warning = heard.lines
    assert "local index" in note
    assert warning == (
        f"Cannot read {other.index}, so tfenv goes on without it, as pip does. "
        f"That address is set by `extra-index-url` in {Path.home() / PIP}."
    )
    assert other.requests.count("/simple/tensorflow/") <= 1


def test_a_dead_index_of_uv_stops_the_lock_and_names_its_file(registry, other):
    other.faults = [503] * 1000
    save(UV, f'[[index]]\nurl = "{other.index}"')
    with pytest.raises(TfenvError, match="busy or down") as refusal:
        locked()
    assert f"{other.index} is set by `[[index]]` in {Path.home() / UV}." in refusal.value.context


@extended
def test_an_index_that_the_lock_uses_is_never_skipped(registry, other, monkeypatch):
    other.wheel("lab-tools", "2.0")
    registry.wheel("lab-tools", "1.0")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", other.index)
    lock = locked("lab-tools")
    other.faults = [503] * 1000
    with pytest.raises(TfenvError, match="busy or down") as refusal:
        locked("lab-tools", previous=lock)
    assert "the variable PIP_EXTRA_INDEX_URL" in refusal.value.context


@pytest.mark.parametrize("variable", ["UV_INDEX", pytest.param("UV_DEFAULT_INDEX", marks=extended)])
def test_an_in_house_index_of_uv_wins_over_any_index_of_pip(registry, other, monkeypatch, variable):
    other.wheel("lab-tools", "1.0")
    registry.wheel("lab-tools", "99.0")
    monkeypatch.setenv(variable, other.index)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{registry.url}/more/simple")
    heard = Heard()
    assert versions(locked("lab-tools", progress=heard))["lab-tools"] == "1.0"
    assert f"the first that has its name: {other.index}, {registry.url}/more/simple" in heard.lines[0]


@pytest.mark.parametrize("variable", ["PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX"])
def test_the_public_index_is_asked_last_when_uv_and_pip_both_have_indexes(registry, monkeypatch, variable):
    """No request is made."""
    monkeypatch.setenv("UV_INDEX", f"{registry.url}/uv/simple")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", registry.index)
    monkeypatch.setenv(variable, default_index())
    assert order_indexes(load_network_settings())[1:] == [registry.index, default_index()]


@pytest.mark.parametrize("status", [401, pytest.param(403, marks=extended)])
def test_an_extra_index_that_refuses_the_login_is_not_skipped(registry, other, monkeypatch, status):
    other.wheel("lab-tools", "2.0")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", other.index)
    lock = locked("lab-tools")
    other.faults = [status] * 1000
    registry.wheel("lab-tools", "1.0")  # with this one, uv itself would go on
    if status == 401:
        with pytest.raises(TfenvError, match="did not accept the password"):
            locked("lab-tools")
    else:
        locked()  # some indexes answer 403 for every name that they lack
    with pytest.raises(TfenvError, match="did not accept the password"):
        locked("lab-tools", previous=lock)


def test_no_index_is_optional_if_a_locked_file_is_on_an_unknown_server(registry, other, monkeypatch):
    lock = locked()
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{registry.url}/more/simple")

    def list_optional(index, server):
        package = replace(by_name(lock)["gast"], index=index, url=f"{server}/files/gast-1.0-py3-none-any.whl")
        changed = replace(lock, platforms=(replace(lock.platforms[0], packages=(package,)),))
        return require_indexes_of([changed], load_network_settings()).optional_indexes

    assert not list_optional(registry.index, other.url)
    assert list_optional("", registry.url)  # the main index lists its files on that server


@extended
def test_passing_over_a_conda_mirror_that_lacks_a_package_gives_a_warning(registry, other, monkeypatch):
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS")
    save(CONDA, f"channels: ['{other.channel}', '{registry.channel}']")
    heard = Heard()
    solve_conda(CONDA_PLAN, load_network_settings(heard))
    (warning,) = heard.lines
    assert f"from {registry.channel}, since some are missing on {other.channel}" in warning


@pytest.mark.parametrize(("system", "is_relayed"), [("linux", False), ("win32", True), ("darwin", True)])
def test_a_bundle_takes_the_relay_where_rattler_reads_none(
    registry, monkeypatch, tmp_path, system, is_relayed
):
    (tmp_path / "ca.pem").touch()
    monkeypatch.setenv("PIP_CERT", "ca.pem")
    monkeypatch.setattr(rattler_routes, "sys", SimpleNamespace(platform=system))
    route = rattler_routes.run_on_route(lambda route: route, registry.channel, load_network_settings())
    assert route.is_relayed == is_relayed


def test_a_refusing_conda_mirror_is_named_and_asked_once(registry, other, monkeypatch):
    monkeypatch.delenv("CONDA_CHANNEL_ALIAS")
    other.login = "ada:hunter22"
    save(".conda/.condarc", f"channels: ['{registry.channel}']")
    save(CONDA, f"channels: ['{other.channel}']")
    heard = Heard()
    settings = load_network_settings(heard)
    first_answer = solve_conda(CONDA_PLAN, settings)
    other.requests.clear()
    assert solve_conda(CONDA_PLAN, settings) == first_answer
    assert not other.requests
    (warning,) = heard.lines
    assert f"`channels` in {Path.home() / CONDA}" in warning


def test_downloads_wait_for_a_dead_mirror_only_once(registry, other, monkeypatch):
    monkeypatch.setattr(download, "FIRST_PAUSE_SECONDS", 0.001)
    other.faults = [DROP] * 1000
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", other.url)
    for name in ("first", "second"):
        registry.conda(name, "1", files={name: ""})
        filename = f"{name}-1-0.tar.bz2"
        sha256 = registry.records["linux-64"][filename]["sha256"]
        package = Package("conda", name, "1", f"{registry.channel}/linux-64/{filename}", sha256=sha256)
        assert fetch_packages(package)[0].is_fetched
    assert set(other.requests) == {"/conda-forge/linux-64/first-1-0.tar.bz2"}


def test_a_login_from_uv_auth_also_downloads(registry, other, monkeypatch, tmp_path):
    monkeypatch.setenv("UV_CREDENTIALS_DIR", str(tmp_path / "logins"))
    registry.login = "ada:hunter22"
    # The files are not below the address that the login is stored for.
    monkeypatch.setenv("PIP_INDEX_URL", f"{registry.url}/lab/simple")
    run_uv(["auth", "login", f"{registry.url}/lab/simple", "--username=ada", "--password=hunter22"])
    assert fetch_packages(wheel_on(registry, "gast"))[0].is_fetched

    other.login = registry.login
    other.wheel("pip", "9.0")
    with pytest.raises(TfenvError, match="401"):  # the login is for one server only
        fetch_packages(wheel_on(other, "pip"))


@pytest.mark.parametrize("folder", ["/{team}/files", "/files"])
def test_two_indexes_on_one_server_each_keep_their_login(registry, monkeypatch, folder):
    logins = {"a": "ada:hunter22", "long-name": "bob:hunter33"}
    indexes = [with_login(f"{registry.url}/{team}/simple", login) for team, login in logins.items()]
    monkeypatch.setenv("UV_INDEX", " ".join(indexes))
    session = load_network_settings().open_session()
    for team, login in logins.items():
        registry.login = login
        url = f"{registry.url}{folder.format(team=team)}/gast-1.0-py3-none-any.whl"
        assert session.get(url).status_code == 200
    if "team" in folder:
        assert len(registry.requests) == len(logins)  # no wrong password was sent first


def test_a_socks_proxy_carries_every_request(registry, monkeypatch):
    with socks_proxy() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        packages = by_name(locked(backend="conda"))
        assert packages["python"].url == f"{registry.channel}/linux-64/python-3.10.1-0.tar.bz2"
        assert fetch_packages(packages["numpy"])[0].is_fetched
        assert len(proxy.ports) >= len(registry.requests)


@extended
def test_the_python_for_builds_comes_through_a_socks_proxy(registry, monkeypatch):
    registry.conda("python", "3.7.1", subdir=current_platform(), files={"bin/python": "", "python.exe": ""})
    target = replace(CONDA_PLAN.target, python=Version("3.7"))
    with socks_proxy() as proxy:
        monkeypatch.setenv("PIP_PROXY", proxy.url)
        assert provide_build_python(target, load_network_settings()).version == Version("3.7")
        assert len(proxy.ports) >= len(registry.requests)


@pytest.mark.parametrize(
    ("scheme", "words"), [("socks5", "the SOCKS proxy"), ("socks", "starts with socks://")]
)
def test_a_socks_proxy_that_fails_is_named(registry, monkeypatch, scheme, words):
    monkeypatch.setattr(download, "FIRST_PAUSE_SECONDS", 0.001)
    with socks_proxy() as closed:
        monkeypatch.setenv("ALL_PROXY", closed.url.replace("socks5h", scheme))
    with pytest.raises(TfenvError, match=words) as refusal:
        fetch_packages(wheel_on(registry, "gast"))
    assert "ALL_PROXY" in refusal.value.hint


def test_the_relay_serves_only_the_client_that_has_its_password(registry):
    url = to_relay_address(f"{registry.index}/gast/")
    with open_relay(load_network_settings().open_session()) as relay:
        assert requests.get(url, proxies={"http": without_credentials(relay.url)}).status_code == 407
        assert not registry.requests
        assert requests.get(url, proxies={"http": relay.url}).json()["name"] == "gast"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    ("file", "text"),
    [(PIP, "[global]\nproxy = {}"), (CONDA, "proxy_servers:\n  http: {}")],
    ids=["pip", "conda"],
)
def test_git_is_given_the_proxy(registry, other, tmp_path, file, text):
    save(file, text.format(registry.url))
    package = Package("git", "lab", "1.0", f"{other.url}/lab.git", commit="0" * 40)
    with pytest.raises(TfenvError, match="Cannot download commit"):
        build_wheel(CacheEntry(package, CONDA_PLAN.target), Path(sys.executable), Progress())
    with pytest.raises(TfenvError, match="Cannot download"):
        clone(parse_git_address(f"{other.url}/project.git"), tmp_path / "project")
    assert {address.split("/")[3] for address in registry.requests} == {"lab.git", "project.git"}
    assert not other.requests


def make_certificate(*commands):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for words in commands:
        subprocess.run(f"{request} {words}".split(), check=True, capture_output=True)
    return "server.pem", "server.key"


SERVER = "-subj /CN=mirror -keyout server.key -out server.pem -addext subjectAltName=IP:127.0.0.1"


@pytest.mark.parametrize("variable", ["PIP_CERT", "SSL_CERT_DIR"])
def test_a_root_that_strict_checks_refuse_is_trusted_as_by_pip(monkeypatch, tmp_path, variable):
    """This root has no key usage, so the default context of Python 3.13 refuses it."""
    (tmp_path / "roots").mkdir()
    signed = f"{SERVER} -CA roots/ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    certificate = make_certificate("-subj /CN=company -keyout ca.key -out roots/ca.pem", signed)
    subprocess.run(["openssl", "rehash", "roots"], check=True)
    monkeypatch.setenv(variable, str(tmp_path / "roots"))  # SSL_CERT_DIR is the system's store
    with serving(certificate) as secure:
        stock(secure)
        assert fetch_packages(wheel_on(secure, "gast"))[0].is_fetched
        with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):  # the name is still checked
            load_network_settings().open_session().get(secure.url.replace("127.0.0.1", "localhost"))


def test_an_https_proxy_is_checked_with_the_users_bundle(registry, monkeypatch):
    url = registry.url.replace("http", "https")
    with serving(make_certificate(SERVER)) as proxy:
        monkeypatch.setenv("PIP_PROXY", proxy.url)
        with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
            load_network_settings().open_session().get(url)
        monkeypatch.setenv("PIP_CERT", "server.pem")
        with pytest.raises(OSError, match="Tunnel connection failed: 501"):  # this proxy makes no tunnels
            load_network_settings().open_session().get(url)


@extended
def test_a_certificate_that_rattler_refuses_is_checked_by_tfenv_instead(monkeypatch):
    """rattler refuses a server that signs for itself, as it refuses any bundle on Windows and macOS."""
    with serving(make_certificate(SERVER)) as secure:
        stock(secure)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", secure.url)
        with pytest.raises(TfenvError, match="certificate is not trusted"):
            solve_conda(CONDA_PLAN, load_network_settings())
        monkeypatch.setenv("CONDA_SSL_VERIFY", "server.pem")
        settings = load_network_settings()
        packages = solve_conda(CONDA_PLAN, settings)
        assert {package.url.rsplit("/", 2)[0] for package in packages} == {secure.channel}
        assert solve_conda(CONDA_PLAN, settings, preferred_versions={"pip": "1.5"}) == packages


@extended
def test_a_client_certificate_is_sent_while_conda_packages_are_chosen(monkeypatch):
    certificate = make_certificate(SERVER, "-subj /CN=ada -keyout ada.key -out ada.pem")
    with serving(certificate, client_authority="ada.pem") as secure:
        stock(secure)
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", secure.url)
        save(CONDA, "ssl_verify: server.pem\nclient_ssl_cert: ada.pem\nclient_ssl_cert_key: ada.key")
        assert "python" in {package.name for package in solve_conda(CONDA_PLAN, load_network_settings())}


def test_a_damaged_certificate_file_is_named(registry, monkeypatch, tmp_path):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    monkeypatch.setenv("PIP_CERT", "ca.pem")
    with pytest.raises(TfenvError, match=r"certificate file .*ca\.pem is damaged"):
        load_network_settings().open_session().get(registry.url.replace("http", "https"))


def test_a_file_with_only_an_md5_hash_is_downloaded_once(registry):
    (file,) = registry.pages["tensorflow"]
    content = registry.files[file["filename"]]
    file["hashes"] = {"md5": hashlib.md5(content).hexdigest()}
    # As on real indexes, uv can read the metadata without the whole file.
    file["core-metadata"] = True
    registry.files[f"{file['filename']}.metadata"] = (
        b"Metadata-Version: 2.2\nName: tensorflow\nVersion: 2.8.4\n"
    )

    lock = locked()
    assert by_name(lock)["tensorflow"].sha256 == hashlib.sha256(content).hexdigest()
    entries = cache_entries(lock.platforms[0])
    fetch(entries, Progress(), offline=False)
    assert all(entry.is_fetched for entry in entries)
    assert locked() == lock
    assert registry.requests.count(f"/files/{file['filename']}") == 1
    assert [path.suffix for path in list_solver_files(DOWNLOADS_FOLDER)] == [".json"]


@extended
def test_a_file_that_does_not_have_its_md5_hash_is_not_locked(registry):
    registry.pages["gast"][0]["hashes"] = {"md5": "0" * 32}
    with pytest.raises(TfenvError, match="MD5 hash"):
        locked()
