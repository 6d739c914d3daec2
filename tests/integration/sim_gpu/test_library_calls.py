"""The simulated cuBLAS, cuDNN and NCCL, and the switches that trace, spoil or hang their calls."""

import subprocess

import pytest

DOT_PRODUCT = 11 + 3 * 2**-12
RIGHT_RESULTS = {
    "gemm NN 1x1x2 GPU:0": DOT_PRODUCT,
    "gemm TN 1x1x2 GPU:0": DOT_PRODUCT,
    "gemm NN bias relu 1x1x2 GPU:0": DOT_PRODUCT + 5,
    "convolution forward 1x1x1x2 by 1x1x1x2 GPU:0": DOT_PRODUCT,
    "convolution forward bias relu 1x1x1x2 by 1x1x1x2 GPU:0": DOT_PRODUCT + 5,
    "convolution backward data 1x1x1x2 by 1x1x1x2 GPU:0": 40,
    "convolution backward filter 1x1x1x2 by 1x1x1x2 GPU:0": 20,
    "pooling forward 1x1x1x2 GPU:0": 2,
    "pooling backward 1x1x1x2 GPU:0": 10,
}


def test_the_calls_compute_and_the_trace_names_them(run_program, tmp_path):
    trace = tmp_path / "trace"
    assert run_program("library_calls", trace=trace) == list(RIGHT_RESULTS.values())
    assert trace.read_text().splitlines() == [f"call {name}" for name in RIGHT_RESULTS]


@pytest.mark.parametrize("spoiled", RIGHT_RESULTS)
def test_each_call_can_be_wrong_on_its_own(run_program, spoiled):
    expected = {**RIGHT_RESULTS, spoiled: 1.1 * RIGHT_RESULTS[spoiled]}
    results = run_program("library_calls", wrong=spoiled, wrong_by=1.1)
    assert results == pytest.approx(list(expected.values()))


def test_wrong_results_are_zero_unless_a_factor_is_given(run_program):
    assert set(run_program("library_calls", wrong=".")) == {0}


@pytest.mark.parametrize(("capability", "expected"), [("8.6", 11), ("7.5", DOT_PRODUCT)])
def test_tf32_drops_bits_on_the_cards_that_have_it(run_program, capability, expected):
    assert run_program("library_calls", tf32="truncate", cc=capability)[0] == expected


def test_an_all_reduce_can_be_wrong_on_one_card(run_program):
    assert run_program("all_reduce", count=2, wrong="GPU:1", wrong_by=2) == [3, 6]


def test_a_call_can_hang(run_program, tmp_path):
    trace = tmp_path / "trace"
    with pytest.raises(subprocess.TimeoutExpired):
        run_program("all_reduce", count=2, hang="nccl.*GPU:1", trace=trace, timeout=3)
    assert "call nccl all-reduce GPU:1" in trace.read_text()


def test_a_bad_pattern_is_named(run_program):
    with pytest.raises(RuntimeError, match="SIM_GPU_WRONG must be a regular expression"):
        run_program("library_calls", wrong="(")
