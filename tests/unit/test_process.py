import os
import subprocess
import sys

import psutil
import pytest

from tfenv.util.process import quote_command, run_child, start_child

SLEEPER = "import time; time.sleep(120)"
PARENT = f"""
import subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", {SLEEPER!r}], start_new_session=sys.argv[1] == "True")
print(child.pid, flush=True)
time.sleep(120)
"""


def assert_ends(pid):
    try:
        process = psutil.Process(pid)
        for _ in range(300):
            if process.status() == psutil.STATUS_ZOMBIE or psutil.wait_procs([process], timeout=0.1)[0]:
                return
    except psutil.NoSuchProcess:
        return
    process.kill()
    pytest.fail("a process was left behind")


def test_a_child_gets_its_words_and_input_as_they_are():
    word = "a b; $(c) 'd' \"e\""
    code = "import sys; print(sys.argv[1], input()); sys.exit(7)"
    done = run_child([sys.executable, "-c", code, word], input="typed\n")
    assert (done.returncode, done.stdout, done.timed_out) == (7, f"{word} typed\n", False)


def test_a_child_past_its_time_limit_is_reported():
    assert run_child([sys.executable, "-c", SLEEPER], timeout=0.2).timed_out


@pytest.mark.parametrize("own_session", [False, True])
def test_leaving_the_block_ends_grandchildren(own_session):
    with start_child([sys.executable, "-c", PARENT, str(own_session)], stdout=subprocess.PIPE) as child:
        grandchild = int(child.stdout.readline())
    assert_ends(grandchild)


def test_children_end_when_tfenv_is_killed():
    code = (
        "import sys, time\nfrom tfenv.util.process import start_child\n"
        f"with start_child([sys.executable, '-c', {SLEEPER!r}]) as child:\n"
        "    print(child.pid, flush=True); time.sleep(120)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as tfenv:
        child = int(tfenv.stdout.readline())
        tfenv.kill()
    assert_ends(child)


def test_a_shown_command_can_be_pasted():
    expected = 'add "numpy<2" "my env"' if os.name == "nt" else "add 'numpy<2' 'my env'"
    assert quote_command(["add", "numpy<2", "my env"]) == expected
