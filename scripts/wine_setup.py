"""Set up Wine with Windows Python and this checkout of tfenv, or run a Windows command there.

    python scripts/wine_setup.py                       set up; finished steps are skipped
    python scripts/wine_setup.py python -m tfenv list  run a command, with that Python first on PATH

Everything lives in the user's cache folder, under `tfenv-wine`. Delete that to start again.
"""

import hashlib
import os
import select
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from typing import Any

import platformdirs
import tomli

from tfenv.network.rattler import call_in_child
from tfenv.network.settings import CONDA_CHANNEL, load_network_settings

CHECKOUT = Path(__file__).resolve().parents[1]
STATE_DIR = platformdirs.user_cache_path("tfenv-wine")
DRIVE_C = STATE_DIR / "prefix" / "drive_c"
USER = "Zoë Łoś"  # a space, a letter of Windows' western code page, and two outside it
PYTHON_DIR = DRIVE_C / "Python"
CHANNELS_DIR = DRIVE_C / "channels"
LOCAL_CHANNEL_DIR = CHANNELS_DIR / CONDA_CHANNEL  # a copy of the few Windows packages that the tests need

# The local channel offers these. The first also runs tfenv, and the second needs help to find its DLLs.
PYTHONS = ("3.10", "3.7")
TEST_PACKAGES = ("hypothesis", "pytest", "pytest-xdist")
DEBIAN_PACKAGES = ("wine64", "wine", "gcc-mingw-w64-x86-64-win32")
COMPILER = "x86_64-w64-mingw32-gcc"
_PIPE_READ_BYTES = 65536
_PIPE_WAIT_SECONDS = 0.2

# uv and rattler are written in Rust, whose standard library takes random bytes from a DLL that Wine 8 lacks.
RANDOM_BYTES_SOURCE = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
"""


def windows_path(path: Path) -> str:
    """Return the name that programs under Wine have for a Linux path. Drive Z is the whole of Linux."""
    if path.is_relative_to(DRIVE_C):
        return "C:\\" + "\\".join(path.relative_to(DRIVE_C).parts)
    return "Z:" + str(path).replace("/", "\\")


def linux_path(path: str) -> Path:
    """Return the Linux path of a file that a program under Wine names."""
    drive_letter = path[0].upper()
    root = DRIVE_C if drive_letter == "C" else Path("/")
    parts = path[len("C:\\") :].split("\\")
    return root.joinpath(*parts)


def wine_variables() -> dict[str, str]:
    """Return the whole environment for Wine. Of this machine's own, it has only the network settings."""
    settings = load_network_settings()
    variables = {
        "PATH": os.defpath,
        "HOME": str(STATE_DIR),
        "USER": USER,
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(DRIVE_C.parent),
        "WINEDEBUG": "-all",
        # The real C runtime where conda-forge ships it, and no offer to download Mono or Gecko.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",
        "WINEPATH": windows_path(PYTHON_DIR),
        "CONDA_CHANNEL_ALIAS": _serve_channel(),
        **settings.child_variables(),
    }
    variables.pop("NETRC", None)  # it is a Linux path

    # The local channel must bypass any proxy. Windows ignores a variable's case, so keep one spelling.
    hosts_without_proxy = variables.pop("no_proxy", None)
    variables["NO_PROXY"] = f"127.0.0.1,{hosts_without_proxy}" if hosts_without_proxy else "127.0.0.1"

    if settings.index:
        index = settings.with_login(settings.index)
        variables["PIP_INDEX_URL"] = index
        variables["UV_DEFAULT_INDEX"] = index
    ca_bundle = settings.combine_ca_bundles()
    if ca_bundle:
        ca_copy = STATE_DIR / "ca.pem"
        shutil.copy(ca_bundle, ca_copy)
        variables["SSL_CERT_FILE"] = windows_path(ca_copy)
        variables["PIP_CERT"] = windows_path(ca_copy)
    return variables


class _QuietHandler(SimpleHTTPRequestHandler):
    """A handler that serves files and logs nothing."""

    def log_message(self, *_words: Any) -> None:
        pass


@cache
def _serve_channel() -> str:
    """Serve the local channel on loopback for as long as this process lives, and return its address.

    Wine cannot check a certificate's revocation, so rattler must get its packages by plain HTTP.
    """
    handler = partial(_QuietHandler, directory=str(CHANNELS_DIR))
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def run_in_wine(
    *words: str,
    env: Mapping[str, str] | None = None,
    cwd: Path = CHECKOUT,
    input: str = "",
    echo: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Run a Windows command, and return its output. With `echo`, also show the output as it comes."""
    command = [_find_wine() or "wine", *words]
    variables = wine_variables()
    variables.update(env or {})
    pipe = subprocess.PIPE  # Windows Python cannot start with a Linux file as a standard stream
    with subprocess.Popen(command, env=variables, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        assert child.stdin is not None
        child.stdin.write(input.encode())
        child.stdin.close()
        stdout, stderr = _read_until_exit(child, echo=echo)
    return subprocess.CompletedProcess(words, child.returncode, _decode(stdout), _decode(stderr))


def _read_until_exit(child: subprocess.Popen[bytes], *, echo: bool) -> tuple[bytes, bytes]:
    """Return a child's stdout and stderr, once it has ended and both pipes are quiet.

    `communicate` would wait for ever, because Wine's services inherit the pipes and outlive the command.
    """
    assert child.stdout is not None
    assert child.stderr is not None
    stdout_pipe = child.stdout.fileno()
    stderr_pipe = child.stderr.fileno()
    output = {stdout_pipe: b"", stderr_pipe: b""}
    while True:
        had_ended = child.poll() is not None  # ask before reading, so that its last output is not missed
        readable_pipes, _, _ = select.select(list(output), [], [], _PIPE_WAIT_SECONDS)
        new_output = b""
        for pipe in readable_pipes:
            chunk = os.read(pipe, _PIPE_READ_BYTES)
            output[pipe] += chunk
            new_output += chunk
        if echo:
            sys.stdout.buffer.write(new_output)
            sys.stdout.flush()
        if had_ended and not new_output:
            return output[stdout_pipe], output[stderr_pipe]


def _decode(output: bytes) -> str:
    return output.decode(errors="replace").replace("\r\n", "\n")


def set_up() -> None:
    """Install Wine, Windows Python and tfenv, skipping each step that is done."""
    STATE_DIR.mkdir(parents=True, exist_ok=True)
    if not _find_wine() or not shutil.which(COMPILER):
        _install_wine()
    _run_step_once(_make_prefix, label="Making a Windows 10 prefix", inputs=USER)

    # Wine's cmd leaves this file, cutting %TEMP% at its space. Python 3.7's launcher would try to run it.
    stray_file = DRIVE_C / "users" / USER.split()[0]
    stray_file.unlink(missing_ok=True)
    _run_step_once(_make_channel, label="Copying packages from conda-forge", inputs=repr(PYTHONS))

    pyproject = tomli.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
    inputs = repr((CHECKOUT, TEST_PACKAGES, pyproject["project"]["dependencies"]))
    _run_step_once(_install_tfenv, label="Installing tfenv for Windows Python", inputs=inputs)


def _find_wine() -> str | None:
    # Debian keeps wine64 outside PATH.
    return shutil.which("wine64", path=f"/usr/lib/wine:{os.environ['PATH']}") or shutil.which("wine")


def _install_wine() -> None:
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *DEBIAN_PACKAGES]
    if not shutil.which("apt-get") or os.geteuid() != 0:
        sys.exit(f"Install Wine and MinGW first. On Debian or Ubuntu: sudo {' '.join(install)}")
    for command in (["apt-get", "update"], install):
        subprocess.run(command, check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def _run_step_once(step: Callable[[], None], *, label: str, inputs: str) -> None:
    """Run a step, unless it has finished before with the same inputs. A file named after it records that."""
    done_file = STATE_DIR / f"{step.__name__.strip('_')}.done"
    digest = hashlib.sha256(inputs.encode()).hexdigest()
    if done_file.exists() and done_file.read_text() == digest:
        return
    print(f"{label}...", file=sys.stderr, flush=True)
    step()
    done_file.write_text(digest)


def _run_or_exit(*words: str) -> None:
    result = run_in_wine(*words)
    if result.returncode != 0:
        sys.exit(f"{' '.join(words)} failed under Wine:\n{result.stdout}{result.stderr}")


def _make_prefix() -> None:
    """Make Wine's Windows installation, with the DLL for random bytes if Wine has none."""
    _run_or_exit("wineboot", "--init")
    _run_or_exit("winecfg", "-v", "win10")
    library = DRIVE_C / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        build = [COMPILER, "-shared", "-o", str(library), "-x", "c", "-", "-ladvapi32"]
        subprocess.run(build, input=RANDOM_BYTES_SOURCE, text=True, check=True)


def _make_channel() -> None:
    """Copy the Windows packages of `PYTHONS` into the local channel, and install the first Python."""
    settings = load_network_settings()
    channel = settings.with_login(settings.channels[0]) if settings.channels else CONDA_CHANNEL
    variables = settings.child_variables() | {"PYTHONPATH": str(CHECKOUT)}
    # The child finds a function by its module's name, which __main__ is not.
    wine_setup = import_module("scripts.wine_setup")
    for url in call_in_child(wine_setup.solve_for_windows, channel, variables=variables):
        subdir, filename = url.split("/")[-2:]
        path = LOCAL_CHANNEL_DIR / subdir / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        response = settings.open_session(retries=3).get(url)
        response.raise_for_status()
        path.write_bytes(response.content)
    call_in_child(wine_setup.index_and_install, None, variables=variables)


async def solve_for_windows(channel: str) -> list[str]:
    """Return the addresses of all the packages that `PYTHONS` need. This runs in a child process."""
    urls: set[str] = set()
    for python in PYTHONS:
        records = await _solve(channel, python)
        urls.update(record.url for record in records)
    return sorted(urls)


async def index_and_install(_payload: None) -> None:
    """Index the local channel, and install the first Python from it. This runs in a child process."""
    import rattler  # slow to import, and only the child needs it
    from rattler.index import index_fs

    await index_fs(LOCAL_CHANNEL_DIR, force=True, write_shards=False)
    records = await _solve(LOCAL_CHANNEL_DIR.as_uri(), PYTHONS[0])
    await rattler.install(
        records,
        PYTHON_DIR,
        cache_dir=STATE_DIR / "conda",
        platform=rattler.Subdir("win-64"),
        show_progress=False,
    )


async def _solve(channel: str, python: str) -> list[Any]:
    """Return rattler's records of one Python for Windows 10, with pip."""
    import rattler  # slow to import, and only the child needs it

    windows = rattler.GenericVirtualPackage(
        rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
    )
    specs = [f"python {python}.*", "pip", "setuptools", "wheel"]
    gateway = rattler.Gateway(cache_dir=STATE_DIR / "repodata")
    return await rattler.solve(
        [channel], specs, gateway=gateway, platforms=["win-64", "noarch"], virtual_packages=[windows]
    )


def _install_tfenv() -> None:
    _run_or_exit("python", "-m", "pip", "install", "uv")
    install = ("uv", "pip", "install", "--system", "--compile-bytecode", "--editable", ".")
    _run_or_exit("python", "-m", *install, *TEST_PACKAGES)


def main(command: list[str]) -> int:
    sys.path.insert(0, str(CHECKOUT))  # so that this file can be imported as `scripts.wine_setup`
    set_up()
    if not command:
        return 0
    return run_in_wine(*command, cwd=Path.cwd(), echo=True).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
