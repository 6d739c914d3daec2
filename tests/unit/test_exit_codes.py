import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfenv.diagnose.exit_codes import decode_exit, describe_exit, find_exit, parse_exit

ABORT = "STATUS_STACK_BUFFER_OVERRUN"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Process finished with exit code -1073740791 (0xC0000409)", ABORT),
        (" -1073740791", ABORT),
        ("Exception code: 0xc0000409", ABORT),
        ("Disposing session as kernel process died ExitCode: 3221226505, Reason:", ABORT),
        ("DLL load failed with error code -1073741795", "STATUS_ILLEGAL_INSTRUCTION"),
        ("Process finished with exit code 132 (interrupted by signal 4: SIGILL)", "SIGILL"),
        ("train-1 exited with code 137", "SIGKILL"),
        ("Exited (137) 2 minutes ago", "SIGKILL"),
        ("srun: error: node1: task 0: Exited with exit code 139", "SIGSEGV"),
        ("The command '/bin/sh -c python' returned a non-zero code: 132", "SIGILL"),
        ("returned non-zero exit status 134.", "SIGABRT"),
        ("Task exited with return code -9", "SIGKILL"),
        ("Command 'python' died with <Signals.SIGSEGV: 11>.", "SIGSEGV"),
        ("Command terminated by signal 11", "SIGSEGV"),
        ("exit code 245", "SIGSEGV"),
        ("$ echo $?\n139", "SIGSEGV"),
    ],
)
def test_each_spelling_is_decoded(text, name):
    code = find_exit(text).code
    assert decode_exit(code).name == name


@pytest.mark.parametrize(
    "text",
    [
        "Process finished with exit code 0",
        "exit code: 1",
        "exit code 255",
        "Epoch 139/200, step 137, loss 0.3221226505",
        "failed to allocate 3221225477 bytes",
        "goroutine at 0xc0000409a0",
        "Could not load library. Error code 126",
        "signal 11.5 dB",
        "exit code 1390",
    ],
)
def test_other_numbers_are_not_crashes(text):
    assert find_exit(text) is None


def test_a_description_keeps_the_spelling_and_adds_the_name():
    assert describe_exit(-1073740791).startswith(f"exit code -1073740791 (0xC0000409, {ABORT}: ")
    assert describe_exit(139).startswith("exit code 139 (SIGSEGV: ")
    assert describe_exit(2) == "exit code 2"


@settings(derandomize=True, deadline=None)
@given(st.text() | st.integers().map(str) | st.integers(0, 2**33).map(hex))
def test_any_word_is_a_code_or_not(word):
    code = parse_exit(word)
    assert code is None or describe_exit(code).startswith(f"exit code {code}")
