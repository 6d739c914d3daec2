from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest

from tfenv.network.credentials import hide_credentials
from tfenv.network.index_pages import IndexFile, read_index_page
from tfenv.network.urls import file_url_to_path, origin_of

HOST = "https://packages.example"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("https://ada:p@ss@packages.example/a", "https://****@packages.example/a"),
        ("https://ada:p#s?s@packages.example/a", "https://****@packages.example/a"),
        ("a @ git+https://token@packages.example/a.git@v1", "a @ git+https://****@packages.example/a.git@v1"),
        (f"{HOST}/t/ab-0123456789/conda-forge", f"{HOST}/t/****/conda-forge"),
        (f"Cannot get `{HOST}/a.zip?token=abc`: 403", f"Cannot get `{HOST}/a.zip?token=****`: 403"),
        (f"{HOST}/a?ref=v1&private_token=abc#egg=a", f"{HOST}/a?ref=v1&private_token=****#egg=a"),
        (f"{HOST}/a?X-Amz-Signature=a&apikey=b&sig=c", f"{HOST}/a?X-Amz-Signature=****&apikey=****&sig=****"),
        ("with url: /t/ab-0123456789/a?key=abc (Caused", "with url: /t/****/a?key=**** (Caused"),
    ],
)
def test_credentials_are_hidden(message, shown):
    assert hide_credentials(message) == shown
    assert hide_credentials(shown) == shown


@pytest.mark.parametrize(
    "message",
    [
        "a @ git+ssh://git@packages.example/a.git@v1",
        f"{HOST}/search?keyword=cudnn&design=a&version=2.8",
        f"{HOST}?mail=ada@packages.example",
        "https://forum.example/t/cudnn-is-not-found/1234",
        "/home/t/experiments/run.py",
        f"Ask ada@packages.example about {HOST}. Which token? key=value",
    ],
)
def test_ordinary_text_is_left_alone(message):
    assert hide_credentials(message) == message


def test_an_origin_ignores_the_login_the_case_and_the_default_port():
    assert origin_of("https://ada:pw@Packages.Example:443/a") == origin_of(HOST)


def test_a_file_address_gives_its_path(tmp_path):
    assert file_url_to_path((tmp_path / "a b.whl").as_uri()) == tmp_path / "a b.whl"
    assert file_url_to_path("file://localhost/wheels/a.whl") == Path("/wheels/a.whl")
    assert file_url_to_path("file://server/share/a.whl") == Path("//server/share/a.whl")


def read_page(content_type, **body):
    page = SimpleNamespace(
        url=f"{HOST}/simple/a/", headers={"Content-Type": content_type}, raise_for_status=lambda: None, **body
    )
    return read_index_page(SimpleNamespace(get=lambda *_, **__: page), f"{HOST}/simple", "a")


def test_a_json_page_gives_sizes_and_dates():
    entry = {"url": "/a%2B1.whl#sha256=0", "size": 7, "upload-time": "2022-02-02T16:56:02Z", "yanked": "bad"}
    assert read_page("application/json", json=lambda: {"files": [entry]}) == [
        IndexFile("a+1.whl", f"{HOST}/a%2B1.whl", yanked=True, size=7, uploaded=date(2022, 2, 2), sha256="0")
    ]


def test_an_html_page_marks_yanked_files():
    files = read_page("text/html", text='<a href="1.whl" data-yanked>1</a><a href="2.whl">2</a>')
    assert [(file.filename, file.yanked) for file in files] == [("1.whl", True), ("2.whl", False)]


def test_a_page_of_another_shape_is_an_error():
    with pytest.raises(ValueError, match="not a list of files"):
        read_page("application/json", json=lambda: {"files": [{}]})
