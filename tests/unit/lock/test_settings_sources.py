"""Settings are read as their own tools read them, and each knows its file. No solver runs here."""

from pathlib import Path

import pytest

from tests.unit.lock.settings_files import CONDA, MIRROR, PIP, UV, save
from tfenv.errors import BadRequest
from tfenv.network import outages
from tfenv.network.credentials import hide_credentials, without_credentials
from tfenv.network.settings import load_network_settings

CHANNEL = f"{MIRROR}/conda-forge"
OTHER = "https://other.example/conda-forge"
WEAKER_CONDA = ".conda/.condarc"


@pytest.mark.parametrize(
    "text",
    [
        f"channel_alias: {MIRROR}",
        f"custom_channels: {{conda-forge: '{MIRROR}'}}",
        f"channels: ['{CHANNEL}']",
        f"mirrored_channels: {{conda-forge: ['{CHANNEL}']}}",
    ],
)
def test_the_users_mirror_comes_before_those_of_miniforge(monkeypatch, text):
    save("miniforge/.condarc", f"channels: [conda-forge]\nmirrored_channels:\n  conda-forge: ['{OTHER}']")
    monkeypatch.setenv("CONDA_EXE", str(Path.home() / "miniforge/bin/conda"))
    monkeypatch.setenv("CONDA_PREFIX", str(Path.home() / "miniforge"))  # `base` is active
    save(CONDA, text)
    assert load_network_settings().channels == (CHANNEL, OTHER)


@pytest.mark.parametrize(
    ("weaker", "stronger", "field", "value"),
    [
        ("", f"channels: ['{CHANNEL}/win-64/', '{CHANNEL}/noarch']", "channels", (CHANNEL,)),
        (f"channels: ['{CHANNEL}']", "channels: [defaults]", "channels", (CHANNEL,)),
        (f"channels: ['{OTHER}']", f"channels: ['{CHANNEL}']", "channels", (CHANNEL, OTHER)),
        (f"channels: #!final\n  - {OTHER}", f"channels: ['{CHANNEL}']", "channels", (OTHER,)),
        ("channel_alias: https://other.example", f"channel_alias: {MIRROR}", "channels", (CHANNEL,)),
        ("", "channels: ['${LAB}/conda-forge']", "channels", (CHANNEL,)),
        ("", "proxy_servers:\n  https: $LAB", "proxies", {"https": MIRROR}),
        ("", "client_cert: $CERTS/me.pem", "client_certificate", (Path("certs/me.pem"),)),
        ("ssl_verify: true", "verify_ssl: false", "verify_conda", False),
        (f"proxy_servers: {{http: '{MIRROR}'}}", "proxy_servers: {http: null}", "proxies", {}),
        (
            "",
            f"proxy_servers:\n  http: &p {MIRROR}\n  https: *p",
            "proxies",
            {"http": MIRROR, "https": MIRROR},
        ),
        ("", f"a: &a {{conda-forge: '{MIRROR}'}}\ncustom_channels:\n  <<: *a", "channels", (CHANNEL,)),
    ],
)
def test_condarc_is_read_as_conda_reads_it(monkeypatch, weaker, stronger, field, value):
    monkeypatch.setenv("LAB", MIRROR)
    monkeypatch.setenv("CERTS", "certs")
    save(WEAKER_CONDA, weaker)
    save(CONDA, stronger)
    assert getattr(load_network_settings(), field) == value


def test_a_variable_in_the_path_of_a_bundle_is_expanded(monkeypatch):
    monkeypatch.setenv("CERTS", "certs")
    save(CONDA, "ssl_verify: $CERTS/ca.pem")
    assert Path("certs/ca.pem") in load_network_settings().ca_bundles


def test_aliases_cannot_exhaust_the_memory_or_go_round():
    lines = [f"a{level + 1}: &a{level + 1} [*a{level}, *a{level}]" for level in range(60)]
    save(CONDA, "\n".join(["a0: &a0 x", *lines, "ssl_verify: *a60", "channels: *a60"]))
    assert load_network_settings().channels == ()
    save(CONDA, "channels: &own [*own]")
    with pytest.raises(BadRequest, match="not a valid conda configuration file"):
        load_network_settings()


@pytest.mark.parametrize(
    ("file", "text", "key"),
    [
        (PIP, "[global]\nno-index = true\nfind-links = /wheels", "no-index"),
        (PIP, "[global]\nindex-url = file:///wheels", "index-url"),
        (PIP, f"[global]\nextra-index-url = /wheels {MIRROR} file:///more", "extra-index-url"),
        (UV, "[pip]\nno-index = true", "no-index"),
        (UV, '[[index]]\nurl = "./wheels"', "[[index]]"),
    ],
)
def test_a_setting_that_is_not_followed_gets_one_note(file, text, key):
    save(file, text)
    (note,) = load_network_settings().notes
    assert f"`{key}` in {Path.home() / file}" in note


def test_a_note_names_a_variable_and_spares_a_setting_that_is_off(monkeypatch):
    save(PIP, "[global]\nno-index = false")
    assert load_network_settings().notes == ()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert "the variable PIP_NO_INDEX" in load_network_settings().notes[0]


def test_a_faulty_address_names_its_file():
    save(PIP, "[global]\nproxy = http://proxy.example:port")
    with pytest.raises(BadRequest) as refusal:
        load_network_settings()
    assert f"`proxy` in {Path.home() / PIP}" in refusal.value.context


@pytest.mark.parametrize(
    "path",
    [
        "packages/source/t/termcolor/termcolor-1.1.0.tar.gz",
        "t/tensorflow-io2/0.1/tensorflow_io2-0.1-py3-none-any.whl",
        "t/tensorflow/linux/tf_nightly-2.8-py3-none-any.whl",
        "simple/t/termcolor/",
        "t/training-team/simple",
        "t/training-team/model.git",
    ],
)
def test_a_folder_under_t_is_no_token(path):
    url = f"{MIRROR}/{path}"
    assert without_credentials(url) == hide_credentials(url) == url


@pytest.mark.parametrize(
    ("token", "path"),
    [("onlyletters", "conda-forge/noarch/six-1-0.conda"), ("ab-0123456789", "lab/simple/six/six-1.tar.gz")],
)
def test_a_token_is_still_taken_out(token, path):
    assert without_credentials(f"{MIRROR}/t/{token}/{path}") == f"{MIRROR}/{path}"


def test_an_outage_covers_only_what_lies_below_it_and_ends(monkeypatch):
    outages.remember_outage(MIRROR)
    urls = [f"{MIRROR}/a.whl", f"{MIRROR}-2/a.whl"]
    assert outages.working_first(urls) == urls[::-1]
    monkeypatch.setattr(outages, "_REMEMBERED_SECONDS", -1)
    assert outages.working_first(urls) == urls
