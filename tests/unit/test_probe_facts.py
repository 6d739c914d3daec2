"""The typed records of the probe's facts, and their agreement with what the probe sends."""

import json
from dataclasses import fields
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from tfenv.probe.facts import LibraryFile, read_probe_facts
from tfenv.probe.model import STAGES, ProbeRun, Stage

NO_FACTS = read_probe_facts({})


def facts_of(stage, **reported):
    return ProbeRun(None, (Stage(stage, "passed", facts=reported),)).facts


def test_a_stage_that_never_ran_has_defaults():
    facts = ProbeRun(None, ()).facts
    assert (facts.training.device_type, facts.devices.gpus, facts.libraries.xla_tools) == (None, (), {})


def test_nested_facts_become_records():
    library = {"name": "libcudnn.so.8", "path": "/env/libcudnn.so.8", "copies": ["/usr/libcudnn.so.8"]}
    assert facts_of("libraries", libraries=[library]).libraries.libraries == (
        LibraryFile("libcudnn.so.8", path=Path("/env/libcudnn.so.8"), copies=(Path("/usr/libcudnn.so.8"),)),
    )
    assert facts_of("import", modules={"numpy": {"version": "1.2"}}).import_.modules["numpy"].version == "1.2"
    assert Stage("xla", "failed", facts={"error": {"type": "OSError"}}).common_facts.error.type == "OSError"


def test_a_missing_tool_is_told_from_one_that_was_never_looked_for():
    assert facts_of("libraries", ptxas=None).libraries.xla_tools == {"ptxas": None}


def test_the_facts_in_verifys_json_come_out_as_they_went_in():
    ptxas = {"path": "/cuda//bin/ptxas", "version": None, "source": "path"}
    libdevice = {"path": "/cuda/libdevice.10.bc", "source": "system"}
    gpu = {"name": "Tesla T4", "capability": None}
    tools = facts_of("libraries", ptxas=ptxas, libdevice=libdevice).libraries
    (listed,) = facts_of("devices", gpus=[gpu]).devices.gpus
    shown = [tools.ptxas.as_json(), tools.libdevice.as_json(), listed.as_json()]
    assert json.dumps(shown) == json.dumps([ptxas, libdevice, gpu])


def test_a_value_of_the_wrong_type_counts_as_never_reported():
    assert facts_of("devices", gpus="many", busy_cards=[7], eager=[], unknown=1) == NO_FACTS


FIELD_NAMES = sorted({field.name for record in vars(NO_FACTS).values() for field in fields(record)})
KEYS = st.sampled_from(FIELD_NAMES)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=5,
)


@settings(max_examples=50)
@given(st.dictionaries(KEYS, JSON))
def test_no_report_gives_a_traceback(reported):
    read_probe_facts(dict.fromkeys(STAGES, reported))
