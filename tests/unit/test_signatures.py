"""The catalogue: every signature finds its own example, however that is pasted."""

import re
import shutil
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scripts import score_explain, write_findings
from tfenv.diagnose.catalog import load_clues, load_templates, make_finding, read_clues
from tfenv.diagnose.explain import explain_log, explain_text
from tfenv.diagnose.explain.phrases import compile_signature, parse_phrase, phrase_to_pattern
from tfenv.errors import BadRequest

ROOT = Path(__file__).parents[2]
CASES = ROOT.parent / "shared" / "cases" / "logs"
SHIPPED = read_clues(ROOT)
EXAMPLES = [clue for clue in SHIPPED.values() if clue.example]


def wording(template):
    """The longest stretch of its summary that no value changes."""
    return max(re.split(r"\{[^{}]*\}", template.summary), key=len)


def hard_wrapped(text, width):
    return "\n".join(line[at : at + width] for line in text.splitlines() for at in range(0, len(line), width))


def prefixed(prefix):
    return lambda text: textwrap.indent(hard_wrapped(text, 37), prefix)


PASTES = {
    "cut-mid-word": lambda text: hard_wrapped(text, 11),
    "run-on": lambda text: text.replace("\n", ""),
    "coloured": lambda text: re.sub(r"\w+", "\x1b[1;31m\\g<0>\x1b[0m", text),
    "typographic": lambda text: text.translate({39: "\u2019", 34: "\u201c", 45: "\u2011", 32: "\xa0"}),
    "capitals": str.upper,
    "jupyter": prefixed("[W 2024-05-16 10:02:11.512 ServerApp] "),
    "quoted": prefixed("> "),
    "compose": prefixed("train-1  | "),
}


@pytest.mark.parametrize("template", EXAMPLES, ids=lambda template: template.key)
def test_an_example_gets_its_own_finding_first(template):
    findings = [it for it in explain_log([template.example]).findings if it.severity == template.severity]
    assert findings[0].id == template.id
    assert wording(template) in findings[0].summary
    assert findings[0].evidence in " ".join(map(str.strip, template.example.splitlines()))
    if template.severity != "error":
        assert all(it.severity != "error" for it in explain_log([template.example]).findings)


@pytest.mark.parametrize("paste", PASTES)
def test_a_messy_paste_reads_like_a_clean_one(paste):
    for template in EXAMPLES:
        if template.phrases:
            found = explain_log([PASTES[paste](template.example)]).findings
            assert any(wording(template) in it.summary for it in found), template.key


def test_the_catalogue_holds_together():
    for clue in SHIPPED.values():
        for phrase in (*clue.phrases, *clue.endings):
            compile_signature(parse_phrase(phrase).pattern)
        for phrase in clue.messages:
            compile_signature(phrase_to_pattern(phrase))
        named = {key.strip() for keys in (*clue.requires, *clue.unless) for key in keys.split("|")}
        assert named <= SHIPPED.keys(), clue.key
    for template in load_templates().values():
        assert template.example or not template.has_signature, template.key


def as_printed(template, evidence):
    finding = template.fill(evidence, {})
    return f"{finding.severity}: {finding.summary} [{finding.id}]\nseen:\n{evidence}\nfix: {finding.fix}\n"


def test_the_words_of_a_finding_are_not_mistaken_for_another_problem():
    for template in load_templates().values():
        found_ids = {finding.id for finding in explain_text(as_printed(template, ""))}
        assert found_ids <= {template.id}, template.key


def test_a_finding_that_is_pasted_back_keeps_its_id():
    for template in EXAMPLES:
        # These recommend WSL2, and a log that names WSL2 does not count as one from Windows itself.
        if template.phrases and template.id != "windows-native-no-gpu":
            found_ids = [finding.id for finding in explain_text(as_printed(template, template.example))]
            assert template.id in found_ids, template.key


def test_no_signature_can_run_away_on_a_long_line():
    for clue in SHIPPED.values():
        for phrase in (*clue.phrases, *clue.messages, *clue.endings):
            assert not re.search(r"[*+]|,\}", re.sub(r"\\.|\[[^\]]*\]|0\*", "x", phrase)), phrase


def test_the_page_of_findings_is_current():
    current = write_findings.PAGE.read_text(encoding="utf-8") == write_findings.render()
    assert current, "run `python scripts/write_findings.py`"


@pytest.mark.skipif(not CASES.is_dir(), reason="the logs from bug reports are not in this checkout")
def test_logs_from_bug_reports_get_an_accepted_cause_first():
    cases = list(score_explain.score_folder(CASES))
    missed = [case for case in cases if case.result != "right"]
    assert not [case for case in missed if case.result == "wrong" or case.file.startswith("seed")]
    assert len(missed) <= len(cases) * 0.05, missed


@pytest.fixture
def team_recipes(tmp_path, monkeypatch):
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(tmp_path))
    (tmp_path / "recipes").mkdir()
    return tmp_path / "recipes" / "signatures.toml"


def test_a_team_adds_signatures_in_the_first_format(team_recipes):
    shutil.copy(ROOT / "tests" / "samples" / "signatures-v1.toml", team_recipes)
    first, second = explain_text(f"{load_clues()['quota-spent'].example}\nlibdevice not found")
    assert first.summary == "The project p042 has no GPU hours left."
    assert second.id == "libdevice-missing"
    assert make_finding("quota-spent", "").summary == "The project that you use has no GPU hours left."
    assert explain_text("allocation p042 is exhausted") == []


def test_a_team_may_use_the_first_names_of_placeholders(team_recipes):
    team_recipes.write_text(
        "[[finding]]\nkey = 'lock-drift'\nseverity = 'warning'\nsummary = 's'\nfix = '{cure} {wire|Ask.}'"
    )
    assert make_finding("lock-drift", "", repair_advice="Repair.").fix == "Repair. Ask."
    assert make_finding("lock-drift", "", cure="Own.", library_advice="Load.").fix == "Own. Load."


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("format = 2", "reads format 1"),
        ("finding = 3", "neither"),
        ("[[finding]]\nkey = 'a'", "has no `severity`"),
        ("[[clue]]\nkey = 'a'\nexits = ['SIGNONE']", "unknown exit SIGNONE"),
        ("[[clue]]\nkey = 'a'\nmessages = ['(']", "not valid"),
        (
            "[[finding]]\nkey = 'a'\nseverity = 'info'\nsummary = ''\nfix = ''\nat_start = 1",
            "`true` or `false`",
        ),
        ("[[clue]]\nkey = 'a'\nphrase = []", "unknown key `phrase`"),
        ("[[clue]]\nkey = 'a'\nphrases = 'abc'", "list of texts"),
        ("[[clue]]\nkey = 'a'\n[[clue]]\nkey = 'a'", "repeats the key"),
        ("[[clue]]\nkey = 'a'\nphrases = ['(a|b)']", "plain text"),
        ("[[clue]]\nkey = 'a'\nphrases = ['abc(']", "not valid"),
    ],
)
def test_a_faulty_template_is_refused_with_its_cause(team_recipes, text, complaint):
    team_recipes.write_text(text)
    with pytest.raises(BadRequest, match=complaint):
        explain_text("abc")


_VALUES = ["'error'", "'a'", "3", "[]", "['a']", "['abc(?P<tensorflow>.)']", "['abc{99999999999}']", "{}"]
_FIELDS = [
    "key",
    "severity",
    "summary",
    "fix",
    "rank",
    "phrases",
    "messages",
    "lines",
    "endings",
    "requires",
    "unless",
]


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.dictionaries(st.sampled_from(_FIELDS), st.sampled_from(_VALUES), max_size=2))
def test_any_template_is_used_or_refused(tmp_path_factory, monkeypatch, fields):
    table = {"key": "'a'", "severity": "'error'", "summary": "'s'", "fix": "'f'", **fields}
    folder = tmp_path_factory.mktemp("team")
    monkeypatch.setenv("TFENV_MATRIX_DIR", str(folder))
    (folder / "recipes").mkdir()
    (folder / "recipes" / "signatures.toml").write_text(
        "\n".join(["[[finding]]", *map(" = ".join, table.items())])
    )
    try:
        found = explain_text("abcd libdevice not found")
    except BadRequest as refusal:
        found, hint = None, refusal.hint
    assert hint if found is None else "libdevice-missing" in [it.id for it in found]
