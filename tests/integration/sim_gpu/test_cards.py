"""The switches that describe the simulated cards."""

import csv
import subprocess

import pytest

from tests.sim_gpu import driver_variables

OUT_OF_MEMORY, DEVICE_UNAVAILABLE, NO_DEVICE, INVALID_DEVICE = 2, 46, 100, 101
CUDNN_INTERNAL_ERROR = 4
CONTEXT_MIB = 100


def test_cuda_nvml_and_nvidia_smi_describe_the_same_cards(run_program, sim_gpu):
    settings = {"name": "NVIDIA H100, Tesla T4", "cc": "9.0,7.5", "mib": 16000, "used_mib": "0,300"}
    cards = run_program("nvml_cards", **settings)
    fields = ("name", "compute_cap", "memory.total", "memory.used")
    assert [[card[field] for field in fields] for card in cards] == [
        ["NVIDIA H100", "9.0", "16000", "0"],
        ["Tesla T4", "7.5", "16000", "300"],
    ]
    assert cards[0]["uuid"] != cards[1]["uuid"]
    assert cards[0]["pci.bus_id"] != cards[1]["pci.bus_id"]

    command = ["nvidia-smi", f"--query-gpu={','.join(cards[0])}", "--format=csv,nounits"]
    table = subprocess.check_output(command, env=driver_variables(sim_gpu, **settings), text=True)
    assert list(csv.DictReader(table.splitlines(), skipinitialspace=True)) == cards

    for card in cards:
        del card["memory.used"]
    assert run_program("cuda_cards", **settings) == cards


@pytest.mark.parametrize(
    ("visible", "expected"),
    [
        ("2,0", "CA"),
        ("1", "B"),
        ("0,7,1", "A"),
        ("2,-1,1", "C"),
        ("GPU-3,GPU-10111213", "CA"),
        ("", NO_DEVICE),
        ("-1", NO_DEVICE),
        ("none", NO_DEVICE),
        pytest.param("GPU-", NO_DEVICE, id="ambiguous-uuid"),
        ("1,1", INVALID_DEVICE),
    ],
)
def test_cuda_visible_devices_picks_cards_for_cuda_alone(run_program, visible, expected):
    machine = {"name": "A,B,C", "variables": {"CUDA_VISIBLE_DEVICES": visible}}
    seen = run_program("cuda_cards", **machine)
    if isinstance(seen, list):
        seen = "".join(card["name"] for card in seen)
    assert seen == expected
    assert len(run_program("nvml_cards", **machine)) == 3


@pytest.mark.parametrize(("order", "expected"), [("", "new"), ("PCI_BUS_ID", "old")])
def test_cuda_numbers_the_fastest_card_first_unless_told_otherwise(run_program, order, expected):
    variables = {"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": order}
    (card,) = run_program("cuda_cards", name="old,new", cc="6.1,8.6", variables=variables)
    assert card["name"] == expected


@pytest.mark.parametrize(
    ("settings", "error"),
    [({"exclusive": "1,0"}, DEVICE_UNAVAILABLE), ({"used_mib": "6100,0"}, OUT_OF_MEMORY)],
)
def test_a_busy_card_gives_no_context_and_its_neighbour_does(run_program, settings, error):
    assert run_program("free_mib", 0, **settings) == [error, None]
    assert run_program("free_mib", 1, **settings) == [0, 6144 - CONTEXT_MIB]


@pytest.mark.parametrize(
    ("mib", "statuses"),
    [(1000, [0, 0]), (80500, [0, CUDNN_INTERNAL_ERROR]), (81000, [OUT_OF_MEMORY, 0])],
)
def test_memory_runs_out_and_cudnn_needs_some_of_it(run_program, mib, statuses):
    assert run_program("allocate_and_start_cudnn", mib, mib=81000, cudnn_needs_mib=600) == statuses


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"count": 3, "cc": "8.6,7.5"}, "SIM_GPU_CC has 2 values for 3 cards"),
        ({"mib": "6 GB"}, "SIM_GPU_MIB must be a number, not `6 GB`"),
        ({"count": 99}, "there can be 0 to 15 cards"),
    ],
)
def test_a_bad_value_is_named(run_program, settings, message):
    with pytest.raises(RuntimeError, match=message):
        run_program("cuda_cards", **settings)


def test_an_unknown_setting_is_named(sim_gpu):
    with pytest.raises(TypeError, match="no setting called memory"):
        driver_variables(sim_gpu, memory=1024)
