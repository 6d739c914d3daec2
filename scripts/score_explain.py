"""Score `tfenv explain` on a folder of logs, whose `cases.toml` gives the cause of each.

Each `[[case]]` has a `file`, its `cause`, and under `also` any other ids that count as right.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomli

from tfenv.diagnose.explain import explain_log
from tfenv.diagnose.explain.decoding import decode_log
from tfenv.diagnose.finding import Finding, has_error

Result = Literal["right", "no answer", "wrong, with doubt", "wrong"]

_WORDS_OF_DOUBT = ("not enough to be sure", "does not show")


class ScoredCase(NamedTuple):
    """What `explain` made of one log."""

    file: str
    cause: str
    result: Result
    first: Finding | None


def score_folder(folder: Path) -> Iterator[ScoredCase]:
    """Explain each log that the folder's `cases.toml` lists."""
    for case in tomli.loads((folder / "cases.toml").read_text(encoding="utf-8"))["case"]:
        with (folder / case["file"]).open("rb") as stream:
            findings = explain_log(decode_log(stream, case["file"])).findings
        first = findings[0] if findings else None
        yield ScoredCase(case["file"], case["cause"], _judge(case, findings), first)


def _judge(case: dict[str, Any], findings: tuple[Finding, ...]) -> Result:
    if case["cause"] == "harmless" and not has_error(findings):
        return "right"
    if findings and findings[0].id in (case["cause"], *case["also"]):
        return "right"
    if not has_error(findings):
        return "no answer"
    has_doubt = any(words in findings[0].summary for words in _WORDS_OF_DOUBT)
    return "wrong, with doubt" if has_doubt else "wrong"


def main() -> None:
    """Print each miss, and then the counts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    cases = list(score_folder(parser.parse_args().folder))
    for case in cases:
        if case.result != "right":
            print(f"{case.file}: {case.result}: {case.first.id if case.first else '-'}, not {case.cause}")
    counts = Counter(case.result for case in cases)
    print(f"{len(cases)} logs:", "; ".join(f"{result}: {count}" for result, count in counts.most_common()))


if __name__ == "__main__":
    main()
