"""The settings of pip, uv and conda are read, and their credentials stay hidden. No solver runs here."""

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.lock.settings_files import CONDA, MIRROR, PIP, UV, save, with_login
from tfenv.errors import TfenvError
from tfenv.network.credentials import without_credentials
from tfenv.network.index_pages import list_file_urls
from tfenv.network.settings import load_network_settings


@pytest.mark.parametrize(
    ("file", "text", "field", "value"),
    [
        (PIP, f"\ufeff[global]\r\nindex_url = {MIRROR}/\r\n", "index", MIRROR),
        (PIP, f"[global]\nindex-url = http://old.example\n[install]\nindex-url = {MIRROR}", "index", MIRROR),
        (PIP, f"[global]\nextra-index-url =\n file:///wheels\n {MIRROR}", "extra_indexes", (MIRROR,)),
        (PIP, "[global]\nindex-url = file:///wheels\nfind-links = /wheels", "index", ""),
        (
            PIP,
            "[global]\ntrusted-host = a.example b.example:8443",
            "insecure_hosts",
            ("a.example", "b.example:8443"),
        ),
        (UV, f'[[index]]\nurl = "{MIRROR}"\ndefault = true', "index", MIRROR),
        (UV, f'[[index]]\nurl = "{MIRROR}"', "extra_indexes", (MIRROR,)),
        (UV, f'[[index]]\nname = "one"\nurl = "{MIRROR}"\nexplicit = true', "extra_indexes", ()),
        (UV, f'[pip]\nindex-url = "{MIRROR}"', "index", MIRROR),
        (CONDA, f"channel_alias: {MIRROR}/", "channels", (f"{MIRROR}/conda-forge",)),
        (CONDA, f"custom_channels:\n  conda-forge: {MIRROR}", "channels", (f"{MIRROR}/conda-forge",)),
        (CONDA, f"channels: [defaults, '{MIRROR}/conda-forge/']", "channels", (f"{MIRROR}/conda-forge",)),
        (CONDA, f"mirrored_channels:\n  conda-forge: [{MIRROR}]", "channels", (MIRROR,)),
        (CONDA, "channels: [conda-forge, defaults]\nclient_ssl_cert: null", "channels", ()),
        (CONDA, "proxy_servers:\n  https: proxy.example:80", "proxies", {"https": "http://proxy.example:80"}),
        (CONDA, "ssl_verify: False", "verify_conda", False),
        (CONDA, "", "channels", ()),
    ],
)
def test_settings_are_read(file, text, field, value):
    save(file, text)
    assert getattr(load_network_settings(), field) == value


def test_a_named_uv_index_takes_its_login_from_variables(monkeypatch):
    save(UV, f'[[index]]\nname = "our-lab"\nurl = "{MIRROR}"')
    monkeypatch.setenv("UV_INDEX_OUR_LAB_USERNAME", "ada")
    monkeypatch.setenv("UV_INDEX_OUR_LAB_PASSWORD", "p@ss/word")
    settings = load_network_settings()
    assert settings.with_login(f"{MIRROR}/six/") == with_login(f"{MIRROR}/six/", "ada:p%40ss%2Fword")
    for other in (
        "https://other.example/mirror",
        "http://packages.example/mirror",
        "https://packages.example:444/",
    ):
        assert settings.with_login(other) == other
    assert "word" not in repr(settings) + settings.redact("denied: p@ss/word")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (PIP, "index-url = https://ada:hunter22@packages.example"),
        (PIP, "[global]\nindex-url = https://ada:hunter22/x@packages.example"),
        (CONDA, "channel_alias: [https://ada:hunter22@packages.example"),
    ],
)
def test_a_broken_setting_is_refused_without_its_password(file, text):
    save(file, text)
    with pytest.raises(TfenvError) as refusal:
        load_network_settings()
    assert "hunter22" not in f"{refusal.value} {refusal.value.context}"


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://ada:pw@packages.example/a.whl", "https://packages.example/a.whl"),
        ("https://packages.example/t/ab-0123456789/conda-forge", "https://packages.example/conda-forge"),
        ("a @ git+https://token@packages.example/a.git@v1", "a @ git+https://packages.example/a.git@v1"),
        ("a @ git+ssh://git@packages.example/a.git", "a @ git+ssh://git@packages.example/a.git"),
        ("https://packages.example/a.zip?private_token=x&ref=v1", "https://packages.example/a.zip?ref=v1"),
        ("https://packages.example/a.zip?token=x", "https://packages.example/a.zip"),
    ],
)
def test_credentials_are_taken_out(url, public):
    assert without_credentials(url) == public


KEYS = "index-url index url proxy cert timeout channels channel_alias custom_channels ssl_verify pip".split()  # noqa: SIM905
VALUES = st.lists(
    st.sampled_from([*"[]{}:@/\"', \n=~$%²", "http://", "a", "1", "conda-forge"]), max_size=8
).map("".join)


@given(st.sampled_from([PIP, UV, CONDA]), st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_no_settings_file_gives_a_traceback(file, settings):
    form = {PIP: "{} = {}\n", UV: "{} = '{}'\n", CONDA: "{}: {}\n"}[file]
    save(file, "[global]\n" * (file == PIP) + "".join(form.format(*pair) for pair in settings.items()))
    try:
        assert "@" not in load_network_settings().with_login(MIRROR)
    except TfenvError as error:
        hint = error.hint
        assert hint
    finally:
        save(file, "")


@given(st.sampled_from(["text/html", "application/json"]), st.text('<>a href="[]{}:/!-1', max_size=40))
def test_no_index_page_gives_a_traceback(registry, kind, text):
    registry.answer = lambda *_: (200, kind, text.encode())
    with requests.Session() as session:
        assert isinstance(list_file_urls(session, registry.index, "six"), dict)
