"""Reading a package's page on an index, in either form of the simple API."""

from html.parser import HTMLParser
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import requests

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.targets: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "a":
            self.targets.append(dict(attrs).get("href") or "")


def listed_files(session: requests.Session, index: str, name: str) -> dict[str, str]:
    """Each file's address by its name; nothing where the index has no usable answer."""
    try:
        page = session.get(f"{index}/{name}/", headers={"Accept": _ACCEPT})
        page.raise_for_status()
        if "json" in page.headers.get("Content-Type", ""):
            targets = [file["url"] for file in page.json()["files"]]
        else:
            links = _Links()
            links.feed(page.text)
            targets = links.targets
        urls = [urldefrag(urljoin(page.url, target)).url for target in targets]
        return {unquote(urlsplit(url).path.rpartition("/")[2]): url for url in urls}
    except (OSError, ValueError, KeyError, TypeError, AssertionError):
        return {}
