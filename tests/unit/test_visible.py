"""Which cards CUDA_VISIBLE_DEVICES selects."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from tfenv.host.combine import combine_nodes
from tfenv.host.model import Gpu, Host
from tfenv.host.visible import count_visible, visible_gpus, with_visible_gpus

SMALL = Gpu("small", Version("5.2"), 4096, "GPU-aaaa1111")
LARGE = Gpu("large", Version("8.6"), 24576, "GPU-aaaa2222")
HOST = Host("linux-64", (SMALL, LARGE))


@pytest.mark.parametrize(
    ("setting", "names"),
    [
        (None, ["small", "large"]),
        ("", []),
        ("-1", []),
        ("2", []),
        ("NoDevFiles", []),
        ("0", ["large"]),
        ("1, 0", ["small", "large"]),
        ("1,-1,0", ["small"]),
        ("GPU-aaaa1111", ["small"]),
        ("GPU-aaaa2,GPU-aaaa1", ["large", "small"]),
        ("GPU-aaaa", []),
        ("GPU-ffff,0", []),
        ("MIG-GPU-aaaa2222/1/0", ["large"]),
        ("MIG-0c757cd7", ["small", "large"]),
    ],
)
def test_the_setting_is_read_as_the_driver_reads_it(setting, names):
    assert [gpu.name for gpu in visible_gpus(replace(HOST, visible_devices=setting))] == names


def test_numbers_follow_the_bus_only_when_asked():
    assert visible_gpus(replace(HOST, visible_devices="0", device_order="PCI_BUS_ID")) == (SMALL,)


def test_the_drivers_own_answer_wins_over_the_guess():
    assert visible_gpus(replace(HOST, visible_devices="0", selected_gpus=(SMALL,))) == (SMALL,)


def test_a_uuid_that_cannot_be_checked_hides_nothing():
    host = Host("linux-64", (Gpu("a"), Gpu("b")), visible_devices="GPU-aaaa")
    assert visible_gpus(host) == host.gpus


def test_each_node_has_its_own_setting():
    nodes = [replace(HOST, visible_devices="GPU-aaaa2"), Host("linux-64", (LARGE, LARGE))]
    assert visible_gpus(combine_nodes(nodes)) == (LARGE, LARGE)


@pytest.mark.parametrize(
    ("setting", "visible"),
    [("", 0), ("2", 0), ("NoDevFiles", 0), ("0", 1), ("1, 0", 2), ("0,-1,1", 1), ("GPU-8932f937", 1)],
)
def test_the_count_of_two_cards(setting, visible):
    assert count_visible(setting, 2) == visible


@given(st.text() | st.text("012,-GPUa"))
def test_any_setting_selects_among_the_cards_and_only_once(setting):
    host = replace(HOST, visible_devices=setting)
    assert set(visible_gpus(host)) <= set(HOST.gpus)
    assert 0 <= count_visible(setting, 2) <= 2
    assert with_visible_gpus(with_visible_gpus(host)) == with_visible_gpus(host)
