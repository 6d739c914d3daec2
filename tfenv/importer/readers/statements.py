"""This module finds the versions of TensorFlow, Keras and Python that a page states in plain English.

A wrong version does more harm than none, so a sentence that may be about something else yields nothing.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import unquote

from packaging.specifiers import SpecifierSet

from tfenv.importer.dependency import Dependency
from tfenv.importer.display import shorten
from tfenv.importer.readers.version_ranges import join_versions
from tfenv.importer.syntax.mentions import Mention, find_mentions
from tfenv.matrix.versions import ranges_overlap

_MAX_PARAGRAPH_CHARACTERS = 5000
_MAX_STATEMENTS = 200

_MAY_HAVE_VERSION = re.compile(r"tensorflow|keras|python|tf", re.IGNORECASE)
# The picture of a badge, whose address holds its text: `![](https://host/badge/tensorflow-1.14-blue)`.
_BADGE = re.compile(r"https?://[^\s()\"]*/badge/(?P<name>[A-Za-z]+)-(?P<versions>[^\s()\"-]+)-[^\s()\"]*")
_LINK = re.compile(r"\[(?P<text>[^\[\]\n]*)\]\((?P<address>[^()\n]*)\)")
# A link to a repository, unless that is TensorFlow's or Keras's, is about another project or branch.
_OTHER_REPOSITORY = re.compile(r"git(?:hub|lab)\.com/(?!tensorflow/tensorflow|[\w-]+/keras(?![\w-]))")
_MARKUP = re.compile(r"https?://\S+|</?[a-z][^<>\n]*>|`[^`\n]* (?:install|create) [^`\n]*`|[*`]|\\(?=[<>])")
_ENTITIES = {
    "&gt;": ">",
    "&lt;": "<",
    "&ge;": ">=",
    "&le;": "<=",
    "\u2265": ">=",
    "\u2264": "<=",
    "\xa0": " ",
}

_SPACES = re.compile(r"[ \t]+")
_SENTENCE = re.compile(r".+?(?:[.!?;](?=\s)|$)", re.DOTALL)
_CLAUSE_START = re.compile(
    r"\bbut\b|\bhowever\b|(?:[,(]|\band)\s*(?=(?:it |is |does |do )*not\b)", re.IGNORECASE
)
_DOUBT = re.compile(
    r"\?|\b(?:if|unless|when|since|plan(?:s|ned|ning)?|future|soon|upcoming|todo|would|might|will be"
    r"|deprecated|dropp\w+|no longer|rewrit\w+|ported|porting|original(?:ly)?|branch|fork|previous(?:ly)?"
    r"|old|legacy|upgrad\w+|migrat\w+|convert\w*|instead|visit|check out|looking for|bugs?|issues?|errors?"
    r"|fix(?:ed|es)?|faster|slower|untested|experimental|working on|in progress|e\.g|for example"
    r"|book|course)\b"
    r"|^\W*for\b.*\b(?:see|use|refer|go to|check)\b",
    re.IGNORECASE | re.DOTALL,
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['\u2019]t\b", re.IGNORECASE)
_REFUSAL = re.compile(
    r"(?:\bnot|n['\u2019]t|\bno)\s+(?:\w+\s+){0,2}?(?:compatible|support|work|run|use)"
    r"|\b(?:incompatible|unsupported)\b|^\W*not\s+(?:(?:with|on)\s+)?(?:tensorflow|tf|keras|python)",
    re.IGNORECASE,
)


class Paragraph(NamedTuple):
    """Some lines of a page, in which a sentence may run from one line to the next."""

    text: str
    line_number: int


def read_statements(paragraphs: Iterable[Paragraph]) -> Iterator[Dependency]:
    """Yield for each package the range of the versions that work, and then any limit that the page sets.

    Each is a constraint. A limit that rules out all the versions that work must have been misread.
    """
    working: list[Dependency] = []
    limits: list[Dependency] = []
    for paragraph in paragraphs:
        if len(working) + len(limits) > _MAX_STATEMENTS:
            break
        for statement, is_limit in _read_paragraph(paragraph):
            (limits if is_limit else working).append(statement)

    allowed: dict[str, SpecifierSet] = {}
    for line in join_versions(line for line in working if not _is_too_general(line, working)):
        allowed[line.name] = line.specifier
        yield line
    for line in limits:
        before = allowed.get(line.name, SpecifierSet())
        if ranges_overlap(before, line.specifier) and before & line.specifier != before:
            allowed[line.name] = before & line.specifier
            yield line


def _is_too_general(line: Dependency, others: Iterable[Dependency]) -> bool:
    """Tell whether this is a "TensorFlow 2" on a page that also says which 2.x."""
    return _names_only_majors(line) and any(
        other.name == line.name
        and not _names_only_majors(other)
        and ranges_overlap(other.specifier, line.specifier)
        for other in others
    )


def _names_only_majors(line: Dependency) -> bool:
    return all(clause.version.isdigit() for clause in line.specifier)


def _read_paragraph(paragraph: Paragraph) -> Iterator[tuple[Dependency, bool]]:
    """Yield each statement, and whether it is a limit on the versions rather than some that work."""
    if len(paragraph.text) > _MAX_PARAGRAPH_CHARACTERS or not _MAY_HAVE_VERSION.search(paragraph.text):
        return
    text = _remove_markup(paragraph.text)
    for sentence in _SENTENCE.finditer(text):
        if _DOUBT.search(sentence[0]):
            continue
        for clause in _CLAUSE_START.split(sentence[0]):
            for mention in find_mentions(clause):
                position = text.find(mention.text, sentence.start())
                line_number = paragraph.line_number + text.count("\n", 0, position)
                for statement, is_limit in _read_mention(mention, clause):
                    yield replace(statement, line_number=line_number), is_limit


def _read_mention(mention: Mention, clause: str) -> Iterator[tuple[Dependency, bool]]:
    statement = Dependency(" ".join(mention.text.split()), name=mention.name, is_constraint=True)
    if _REFUSAL.search(clause):
        quote = shorten(" ".join(clause.split()).strip("#>-. "))
        yield replace(statement, original_text=quote, specifier=mention.opposite), True
    elif not _NEGATION.search(clause):
        yield replace(statement, specifier=mention.versions), mention.is_upper_limit


def _remove_markup(text: str) -> str:
    """Return the words that a reader of the page sees, on the same lines."""
    text = _BADGE.sub(lambda badge: f"badge:{badge['name']} {unquote(badge['versions'])}", text)
    for _ in range(2):  # a badge is a link inside a link
        text = _LINK.sub(_replace_link, text)
    for entity, character in _ENTITIES.items():
        text = text.replace(entity, character)
    return _SPACES.sub(" ", _MARKUP.sub("", text))


def _replace_link(link: re.Match[str]) -> str:
    if link["address"].startswith("badge:"):
        return f" {link['address'].removeprefix('badge:')}; "
    is_badge = link["text"].endswith("; ")
    return "" if _OTHER_REPOSITORY.search(link["address"]) and not is_badge else link["text"]
