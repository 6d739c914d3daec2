"""Real shells, each with a start-up file that puts another Python first, as `conda init` does."""

import os
import select
import shutil
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.unit.test_store import give_python, lay_down
from tfenv.store.activation import constraints_file_in, program_dirs

REPORT = 'echo "<$MINE|$UV_CONSTRAINT|$CONDA_PREFIX|$PATH>" > report; exit 7\n'
STARTUP = 'export MINE=kept UV_CONSTRAINT=mine.txt CONDA_PREFIX=/base PATH="/base/bin:$PATH"\n'
POWERSHELL_REPORT = (
    'Set-Content report "<$env:MINE|$env:UV_CONSTRAINT|$env:CONDA_PREFIX|$env:PATH>"; prompt; exit 7\n'
)
POSIX_SHELLS = {
    "bash": (".bashrc", STARTUP, REPORT),
    "zsh": (".zshrc", STARTUP, REPORT),
    "fish": (".config/fish/config.fish", STARTUP, REPORT),
    "pwsh": (
        ".config/powershell/profile.ps1",
        "$env:MINE='kept'; $env:UV_CONSTRAINT='mine.txt'; "
        "$env:CONDA_PREFIX='/base'; $env:PATH='/base/bin:' + $env:PATH",
        POWERSHELL_REPORT.replace("\n", "\r"),
    ),
}


@pytest.fixture
def awkward(tmp_path):
    return give_python(lay_down(tmp_path.resolve() / "it's $HOME & (more) %OS% `x`"))


def type_at_terminal(argv, keys, cwd):
    """Type the keys at the environment's prompt, and return what the screen showed."""
    import fcntl
    import pty
    import termios

    terminal, its_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 400, 0, 0))
    screen, typed = b"", False
    with subprocess.Popen(
        argv,
        **dict.fromkeys(("stdin", "stdout", "stderr"), its_end),
        cwd=cwd,
        env={**os.environ, "TERM": "dumb"},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    ) as child:
        os.close(its_end)
        with suppress(OSError):  # how Linux says that the other end has closed
            while select.select([terminal], [], [], 60)[0] and (chunk := os.read(terminal, 4096)):
                screen += chunk
                if b"\x1b[6n" in chunk:  # PowerShell asks where the cursor is
                    os.write(terminal, b"\x1b[1;1R")
                if not typed and b"(thesis) " in screen:
                    typed = os.write(terminal, keys.encode())
        os.close(terminal)
        child.kill()
    return screen.decode(errors="replace")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
@pytest.mark.parametrize("shell", POSIX_SHELLS)
def test_the_environment_comes_first_after_the_users_start_up_file(shell, awkward, tmp_path, monkeypatch):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    name, startup, keys = POSIX_SHELLS[shell]
    (Path.home() / name).parent.mkdir(parents=True, exist_ok=True)
    (Path.home() / name).write_text(startup)
    (Path.home() / ".local/share/fish/generated_completions").mkdir(
        parents=True
    )  # else it reads every manual
    monkeypatch.setenv("SHELL", shutil.which(shell))
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    monkeypatch.delenv("ZDOTDIR", raising=False)
    monkeypatch.setenv("UV_CONSTRAINT", "mine.txt")
    constraints_file_in(awkward.prefix).touch()
    constraints = f"mine.txt {constraints_file_in(awkward.prefix).as_uri()}"
    screen = type_at_terminal([sys.executable, "-m", "tfenv", "shell", awkward.prefix], keys, tmp_path)
    assert "(thesis) " in screen
    assert (
        (tmp_path / "report")
        .read_text()
        .startswith(f"<kept|{constraints}|{awkward.prefix}|{awkward.prefix}/bin:/base/bin:")
    )


@pytest.mark.skipif(sys.platform != "win32", reason="cmd and Windows PowerShell")
@pytest.mark.parametrize(
    ("shell", "keys"),
    [("cmd", "set PATH&exit 7\n"), ("powershell", "'PATH=' + $env:PATH; prompt; exit 7\r\n")],
)
def test_a_windows_shell(shell, keys, tmp_path):
    if shell == "powershell" and "WINEPREFIX" in os.environ:
        pytest.skip("Wine's PowerShell is a stub")
    environment = give_python(lay_down(tmp_path.resolve() / "a & (b)"))
    argv = [sys.executable, "-m", "tfenv", "shell", environment.prefix, "--shell", shell]
    done = subprocess.run(argv, input=keys, capture_output=True, text=True, errors="replace")
    assert done.returncode == 7
    assert "(thesis) " in done.stdout
    assert f"{environment.prefix.name}\\Library\\bin;" in done.stdout
    assert f"path={program_dirs(environment.prefix)[0].drive}".lower() in done.stdout.lower()


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere SHELL names it")
def test_on_windows_the_shell_is_the_one_that_started_tfenv(tmp_path):
    script = tmp_path / "ask.py"
    script.write_text(
        "import os; from tfenv.editors.shells import find_user_shell\n"
        "os.environ['COMSPEC'] = 'other'; print(find_user_shell())"
    )
    said = subprocess.check_output(["cmd", "/c", sys.executable, script.name], cwd=tmp_path, text=True)
    assert said.strip().lower().endswith("system32\\cmd.exe")


def test_a_shell_that_is_not_there_is_refused(awkward, cli):
    done = cli("shell", awkward.prefix, "--shell", "no-such-shell")
    assert (done.returncode, "--shell" in done.stderr) == (2, True)
