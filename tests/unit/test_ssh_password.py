"""`--via ssh` can ask for a password. A script stands in for ssh, and nothing is connected to."""

import json
import os
import subprocess
import sys
import time

import pytest

from tests.unit.test_process import SLEEPER, assert_ends
from tfenv.cli import screen
from tfenv.cli.live_rows import live_rows
from tfenv.cli.step_display import StepDisplay
from tfenv.host.launch import start_jobs
from tfenv.progress import child_may_prompt
from tfenv.util.process import start_child

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX terminal and shell")

# Like ssh, it reads the password from the terminal itself, and not from its input.
ASKS = 'read -r answer < /dev/tty && [ "$answer" = sesame ] || exit 255\n'
RUNS = 'shift\nexec sh -c "$*"\n'
TFENV_IN_TERMINAL = """
import fcntl, termios
from tfenv.cli import main
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
main()
"""
PARENT = f"""
import sys, time
from tfenv.util.process import start_child
with start_child([sys.executable, "-c", {SLEEPER!r}], shares_terminal=True) as child:
    print(child.pid, flush=True)
    time.sleep(120)
"""


def write_ssh(folder, body):
    (folder / "ssh").write_text(f"#!/bin/sh\n{body}")
    (folder / "ssh").chmod(0o755)
    return str(folder / "ssh")


def test_ssh_reads_a_password_from_the_terminal(tmp_path):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"sesame\n")
    via = f"{write_ssh(tmp_path, ASKS + RUNS)} node"
    argv = [sys.executable, "-c", TFENV_IN_TERMINAL, "plan", "--tf", "2.15", "--via", via, "--json"]
    done = subprocess.run(argv, stdin=terminal, capture_output=True, start_new_session=True, check=False)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["tensorflow"].startswith("2.15")


def test_no_progress_is_drawn_until_the_node_answers(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(screen, "can_redraw", lambda _stream: True)
    monkeypatch.setattr(live_rows, "draw", drawn.extend)
    launcher = [write_ssh(tmp_path, RUNS), "node"]
    with start_jobs({"job": ["true"]}, launcher=launcher, relay_python=sys.executable) as events:
        StepDisplay().update(time.monotonic() + 5)
        assert not drawn
        next(event for event in events if event)
        StepDisplay().update(time.monotonic() + 5)
        assert drawn
    assert not child_may_prompt.is_set()


def test_a_child_that_shares_the_terminal_ends_with_its_block():
    with start_child([sys.executable, "-c", SLEEPER], shares_terminal=True) as child:
        assert os.getpgid(child.pid) == os.getpgrp()
    assert child.poll() is not None


def test_a_child_that_shares_the_terminal_ends_when_tfenv_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child_id = int(parent.stdout.readline())
        parent.kill()
    assert_ends(child_id)
