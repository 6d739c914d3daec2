"""The text that users read has none of our private words, and none that are rare in everyday English."""

import re

import pytest

from tests.unit.user_text import code_texts, recipe_texts

# Each pattern, and what to write instead.
AVOIDED_WORDS = {
    r"cure[sd]?|mend(s|ed)?": "fix",
    r"outlast(s|ed)?|outlives?": "stays, or still happens",
    r"wiring|wire[sd]?": "say what it does, such as `makes TensorFlow find its libraries`",
    r"caps?|capped": "version limit",
    r"eras?": "name the versions",
    r"companions?": "name the package",
    r"late parts?": "part of cuDNN",
    r"stacks?": "versions, or CUDA and cuDNN",
    r"probes?": "test",
    r"stale": "out of date",
    r"settle[sd]?": "decide, or show",
    r"drift(s|ed)?": "no longer matches",
    r"shadow(s|ed)?": "is used instead of",
    r"malformed": "not valid",
    r"seldom": "rarely",
    r"obeys?": "follows, or keeps",
    r"back ends?": "conda, or pip",
    r"hung": "did not finish",
    r"\w+\(s\)": "the right plural, from `format_count`",
}
# Commands, flags, keys and file names are not prose, and cannot change.
NOT_PROSE = re.compile(r"`[^`]*`|\S*[/_=]\S*|\S+\.(toml|md|py)\b|\[\[\w+\]\]")
# The text of a program that tfenv runs, or of another tool's message that tfenv only looks for.
NOT_SHOWN = re.compile(r"^(import|with) .*[;:(]|^Got unexpected extra", re.MULTILINE)


def find_avoided_words(words):
    if NOT_SHOWN.search(words):
        return []
    prose = NOT_PROSE.sub(" ", words)
    matches = [
        (re.search(rf"(?<![\w.-])({pattern})(?![\w-])", prose, re.IGNORECASE), instead)
        for pattern, instead in AVOIDED_WORDS.items()
    ]
    return [f"{match[0]!r} (instead: {instead})" for match, instead in matches if match]


@pytest.mark.parametrize("texts", [recipe_texts, code_texts])
def test_users_read_only_plain_words(texts):
    assert len(texts()) > 300
    found = [
        f"{text.place}: {word} in {text.words!r}"
        for text in texts()
        for word in find_avoided_words(text.words)
    ]
    assert not found, "\n".join(found)


def test_a_rare_word_is_noticed_in_prose_but_not_in_a_name():
    assert len(find_avoided_words("If the failure outlasts the fix above, mend 2 package(s).")) == 3
    assert (
        find_avoided_words("Unset TFENV_NO_WIRING, or edit `[[cap]]` in recipes/caps.toml. It is secure.")
        == []
    )
