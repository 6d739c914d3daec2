"""This module undoes what terminals, editors and web pages do to a log on its way to us."""

import re

from tfenv.diagnose.explain.masking import hide_logins
from tfenv.diagnose.explain.own_output import remove_quoted_errors

# Colour codes, also as a notebook file or a paste spells them once the escape character is lost.
_COLOUR_CODE = re.compile(
    r"\x1b\[[0-?]{0,32}[@-~]|\x1b\][^\x07\x1b\n]{0,256}\x07|\x1b\(B"
    r"|\\(?:u001b|x1b|033)\[[0-9;]{0,32}m|\^\[\[[0-9;]{0,32}m|\ufffd\[[0-9;]{0,32}m|\[[0-9][0-9;]{0,15}m"
)
# Control characters, soft hyphens, zero-width spaces, direction marks and byte order marks.
_INVISIBLE_CHARACTER = "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
_INVISIBLE = re.compile(f"{_INVISIBLE_CHARACTER}{_INVISIBLE_CHARACTER}*")  # with `+`, the search is slower
# What other programs put before each line. Up to four of them can be stacked.
_LINE_PREFIX = re.compile(
    r"""\n\s*(?:(?:
        [>|│┃]                                                                 # a quoted reply, or pip
      | \[[DIWEC]\ [-\d:. ]{8,26}\ \w{1,24}\]                                  # Jupyter
      | (?:info|warn|error)\ [\d:.]{8,12}:(?:\ StdErr\ from\ Kernel\ Process)? # VS Code
      | [\w.-]{1,40}[-_]\d{1,3}\ {1,20}\|                                      # docker compose
      | [A-Z][a-z]{2}\ [ \d]\d\ [\d:]{8}\ \S{1,64}\ \S{1,64}\[\d{1,8}\]:       # journald
      | \d{4}-\d\d-\d\dT[\d:.]{8,18}Z                                          # docker logs -t
      | \([\w .]{0,40}pid=\d{1,8}[^)\n]{0,40}\)                                # Ray
      | \#\d{1,3}\ \d{1,5}\.\d{1,3}                                            # docker build
      | \[\d{1,3},\d{1,4}\]<std(?:err|out)>:                                   # mpirun
      | \#>                                                                    # R's reprex
      | E(?=\ {3})                                                             # pytest
      | \d{1,4}:(?=\ )                                                         # srun
    )[ \t]*){0,4}""",
    re.VERBOSE,
)
_LOOKALIKES = {
    **dict.fromkeys('"`\u00b4\u00ab\u00bb\u2018\u2019\u201a\u201c\u201d\u201e\u2032\u2033', "'"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
    "\xa0": " ",
    "\uff08": "(",
    "\uff09": ")",
    "\uff1a": ":",
    "\u0130": "I",  # the one letter whose lower case is longer
}
# How HTML and JSON spell these characters.
_ESCAPED_CHARACTERS = {
    "&#39;": "'",
    "&#x27;": "'",
    "&quot;": '"',
    "&gt;": ">",
    "&lt;": "<",
    '\\"': '"',
    "\\'": "'",
}


def clean_log_text(raw: str) -> str:
    """Remove colour codes, invisible characters, escaping, line prefixes, logins and what tfenv quotes.

    In the result every line, the first included, starts with a newline.
    """
    text = _COLOUR_CODE.sub("", raw)
    text = _INVISIBLE.sub("", text)
    for escaped, plain in _ESCAPED_CHARACTERS.items():
        text = text.replace(escaped, plain)
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n")
    text = hide_logins(remove_quoted_errors(text))
    return _LINE_PREFIX.sub("\n", text)


def normalize_punctuation(text: str) -> str:
    """Write every kind of quote as `'` and every kind of dash as `-`. The length stays the same."""
    for lookalike, plain in _LOOKALIKES.items():
        text = text.replace(lookalike, plain)
    return text
