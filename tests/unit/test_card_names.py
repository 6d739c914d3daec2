"""What `--gpu` reads, and what it refuses."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.inputs.named_cards import parse_named_cards
from tfenv.plan.planner import make_plan
from tfenv.request import Request

NAMES = {
    "12.1": ["NVIDIA GB10", "DGX Spark"],
    "12.0": ["RTX 5070 Ti", "5090", "120", "sm_120", "12.0a", "NVIDIA RTX PRO 6000 Blackwell Server Edition"],
    "10.0": ["NVIDIA B200", "100"],
    "9.0": ["H100 NVL", "NVIDIA H100 80GB HBM3", "NVIDIA GH200 480GB", "sm_90a", "90"],
    "8.9": ["4090", "RTX 4070S", "rtx4070tisuper", "L2", "RTX 6000 Ada Generation", "RTX 4000 SFF Ada"],
    "8.7": ["Jetson AGX Orin", "Jetson Orin Nano", "Orin (nvgpu)"],
    "8.6": [
        *(
            "NVIDIA GeForce RTX 3060 Laptop GPU",
            "3060",
            "rtx3060ti",
            "GeForceRTX3090",
            "NVIDIA A10",
            "RTX A4000",
            "rtxa6000",
            "NVIDIA A10-24Q",
        ),
        *("86", "8.6", "8,6", "sm86", "compute_86"),
        *("RTX 3060, 12GB", "NVIDIA GeForce RTX 3060, 12288 MiB", "GeForce RTX 3060 Mobile / Max-Q"),
    ],
    "8.0": ["NVIDIA A100-SXM4-40GB", "NVIDIA A100-SXM4-40GB MIG 1g.5gb"],
    "7.5": [
        "T550",
        "Quadro RTX 6000",
        "RTX 8000",
        "1660 super",
        "2080ti",
        "GeForce GTX 1650 Ti",
        "TU104GL [Tesla T4]",
    ],
    "7.0": ["Tesla V100-PCIE-32GB"],
    "6.1": ["1080ti", "GT1030", "NVIDIA TITAN X", "TITAN X (Pascal)", "NVIDIA TITAN Xp"],
    "5.2": ["Quadro M2200", "GeForce GTX TITAN X", "NVIDIA GeForce GTX TITAN X", "GTX 960", "Tesla M4"],
    "5.0": ["920MX", "940mx", "GTX 960M", "Quadro M2000M"],
    "3.7": ["Tesla K80"],
    "3.5": ["GeForce GTX TITAN", "GeForce 920M"],
}


def capabilities(text):
    return [str(gpu.capability) for gpu in parse_named_cards(text, load_matrix())]


def refusal_of(text):
    with pytest.raises(BadRequest) as refusal:
        capabilities(text)
    return refusal.value


@pytest.mark.parametrize(
    ("name", "capability"), [(name, capability) for capability, names in NAMES.items() for name in names]
)
def test_a_name_gives_its_capability(name, capability):
    assert capabilities(name) == [capability]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RTX 3060, K80", ["8.6", "3.7"]),
        ("RTX 3060 K80", ["8.6", "3.7"]),
        ("3060 and 1080ti", ["8.6", "6.1"]),
        ("T4/V100; A100 + 9.0", ["7.5", "7.0", "8.0", "9.0"]),
        ("8.6,7.5", ["8.6", "7.5"]),
        ("2x H100", ["9.0", "9.0"]),
        ("T4 x2", ["7.5", "7.5"]),
    ],
)
def test_every_card_in_a_list_is_read(text, expected):
    assert capabilities(text) == expected


def test_the_second_card_in_a_list_counts_in_the_plan():
    made = make_plan(Request(gpus=("RTX 3060, K80",)), Host("linux-64"), load_matrix())
    assert str(made.target.tensorflow) == "2.11.1"


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("RTX 3060, Z900", "Z900"),
        ("RTX 3060 Z900", "Z900"),
        ("RTX 3060 Z9", "Z9"),
        ("RTX 3060, RTX 6000", "RTX 6000"),
        ("RTX 3060 + RX 580", "RX 580"),
    ],
)
def test_the_plan_warns_of_an_unknown_card_beside_a_known_one(text, unknown):
    made = make_plan(Request(gpus=(text,)), Host("linux-64"), load_matrix())
    assert any(f"runs on the {unknown}." in warning for warning in made.warnings)


@pytest.mark.parametrize(
    ("text", "capability"),
    [("RTX 3060 or newer", "8.6"), ("V100 (p3.2xlarge)", "7.0"), ("Intel i7 RTX 3060", "8.6")],
)
def test_a_remark_that_old_project_files_may_hold_does_not_refuse_the_card(text, capability):
    assert capabilities(text)[0] == capability


@pytest.mark.parametrize("text", ["", ",", "12GB", "42", "0.5", "NVIDIA"])
def test_text_that_names_no_card_is_refused(text):
    assert "`--gpu 8.6`" in refusal_of(text).hint


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        ("RTX 6000", "Quadro RTX 6000"),
        ("rtx4000", "RTX 4000 Ada"),
        ("Titan", "GTX TITAN X"),
    ],
)
def test_a_name_of_several_cards_asks_which(text, choice):
    assert f"`--gpu '{choice}'`" in refusal_of(text).hint


@pytest.mark.parametrize(
    ("text", "name", "capability"),
    [
        ("Titan X", "GTX TITAN X", "5.2"),
        ("GeForce GTX 860M", "GTX 860M Maxwell", "5.0"),
        ("GT 730", "GT 730 Kepler", "3.5"),
        ("M4", "Tesla M4", "5.2"),
    ],
)
def test_a_name_that_old_project_files_may_hold_keeps_its_meaning(text, name, capability):
    (gpu,) = parse_named_cards(text, load_matrix())
    assert (gpu.name, str(gpu.capability)) == (name, capability)


def test_the_choices_of_each_ambiguous_name_are_different_cards():
    for row in load_matrix().ambiguous_cards:
        found = {capabilities(choice)[0] for choice in row.choices if not choice.startswith("Apple")}
        assert len(found) == sum(not choice.startswith("Apple") for choice in row.choices)


@pytest.mark.parametrize(
    ("text", "vendor"),
    [("Apple M4", "Apple"), ("M4 Pro", "Apple"), ("RX 580", "AMD"), ("MI300X", "AMD"), ("Arc A40", "Intel")],
)
def test_another_vendors_card_is_not_taken_for_nvidias(text, vendor):
    assert f"is made by {vendor}" in str(refusal_of(text))
    assert load_matrix().capability_of(text) is None


@pytest.mark.parametrize("name", ["NVIDIA card (PCI 10de:1050)", "RTX 6000"])
def test_a_detected_card_of_uncertain_name_gets_no_capability(name):
    assert load_matrix().capability_of(name) is None


@given(st.lists(st.sampled_from(["RTX", "3060", "sm_", "x", "2", ",", "/", " ", ".", "²", "0"])).map("".join))
def test_any_text_gives_cards_or_a_hint(text):
    try:
        outcome = capabilities(text)
    except BadRequest as refusal:
        outcome = refusal.hint
    assert outcome
