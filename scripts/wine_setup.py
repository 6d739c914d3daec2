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
from tfenv.network.settings import CHANNEL, load_sources

CHECKOUT = Path(__file__).resolve().parents[1]
STATE = platformdirs.user_cache_path("tfenv-wine")
DRIVE_C = STATE / "prefix" / "drive_c"
USER = "Zoë Łoś"  # a space, a letter of Windows' western code page, and two outside it
PYTHON_DIR = DRIVE_C / "Python"
CHANNELS_DIR = DRIVE_C / "channels"

# The first runs tfenv too. The second needs help to find its own DLLs.
PYTHONS = ("3.10", "3.7")
TEST_PACKAGES = ("hypothesis", "pytest", "pytest-xdist")
DEBIAN_PACKAGES = ("wine64", "wine", "gcc-mingw-w64-x86-64-win32")
COMPILER = "x86_64-w64-mingw32-gcc"

# Rust's standard library, so uv and rattler, takes random bytes from a DLL that Wine 8 lacks.
RANDOM_BYTES_SOURCE = """
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
"""


def windows_path(path: Path) -> str:
    if path.is_relative_to(DRIVE_C):
        return "C:\\" + "\\".join(path.relative_to(DRIVE_C).parts)
    return "Z:" + str(path).replace("/", "\\")


def linux_path(path: str) -> Path:
    root = DRIVE_C if path[0] in "Cc" else Path("/")
    return root.joinpath(*path[3:].split("\\"))


def wine_variables() -> dict[str, str]:
    """Of this machine's own settings, only the way to the packages."""
    sources = load_sources()
    variables = {
        "PATH": os.defpath,
        "HOME": str(STATE),
        "USER": USER,
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(DRIVE_C.parent),
        "WINEDEBUG": "-all",
        # The real C runtime where conda-forge ships it, and no offer to download Mono or Gecko.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",
        "WINEPATH": windows_path(PYTHON_DIR),
        "CONDA_CHANNEL_ALIAS": _serve_channel(),
        **sources.child_variables(),
    }
    variables.pop("NETRC", None)  # a Linux path
    variables["NO_PROXY"] = ",".join(filter(None, ["127.0.0.1", variables.pop("no_proxy", None)]))
    if sources.index:
        variables["PIP_INDEX_URL"] = variables["UV_DEFAULT_INDEX"] = sources.with_login(sources.index)
    if bundle := sources.ca_bundle():
        shutil.copy(bundle, STATE / "ca.pem")
        variables["SSL_CERT_FILE"] = variables["PIP_CERT"] = windows_path(STATE / "ca.pem")
    return variables


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_words: Any) -> None:
        pass


@cache
def _serve_channel() -> str:
    """Wine cannot check a certificate's revocation, so rattler gets its packages by HTTP on loopback."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=str(CHANNELS_DIR)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def run_in_wine(
    *words: str,
    env: Mapping[str, str] | None = None,
    cwd: Path = CHECKOUT,
    input: str = "",
    echo: bool = False,
) -> subprocess.CompletedProcess[str]:
    pipe = subprocess.PIPE  # Windows Python cannot start on a Linux file
    variables = wine_variables() | dict(env or {})
    with subprocess.Popen(
        [_wine() or "wine", *words], env=variables, cwd=cwd, stdin=pipe, stdout=pipe, stderr=pipe
    ) as child:
        assert child.stdin and child.stdout and child.stderr  # noqa: PT018
        child.stdin.write(input.encode())
        child.stdin.close()
        output = {child.stdout.fileno(): b"", child.stderr.fileno(): b""}
        # Wine's services inherit the pipes and outlive the command, so their end is no signal.
        while True:
            ended = child.poll() is not None
            chunks = {fd: os.read(fd, 65536) for fd in select.select(list(output), [], [], 0.2)[0]}
            output = {fd: before + chunks.get(fd, b"") for fd, before in output.items()}
            if echo:
                sys.stdout.buffer.write(b"".join(chunks.values()))
                sys.stdout.flush()
            if ended and not any(chunks.values()):
                break
    texts = (raw.decode(errors="replace").replace("\r\n", "\n") for raw in output.values())
    return subprocess.CompletedProcess(words, child.returncode, *texts)


def set_up() -> None:
    STATE.mkdir(parents=True, exist_ok=True)
    if not (_wine() and shutil.which(COMPILER)):
        _install_wine()
    _once("Making a Windows 10 prefix", USER, _make_prefix)
    # Wine's cmd leaves this file, cutting %TEMP% at its space. Python 3.7's launcher would try to run it.
    (DRIVE_C / "users" / USER.split()[0]).unlink(missing_ok=True)
    _once("Copying packages from conda-forge", repr(PYTHONS), _make_channel)
    project = tomli.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = repr((CHECKOUT, TEST_PACKAGES, project["dependencies"]))
    _once("Installing tfenv for Windows Python", wanted, _install_tfenv)


def _wine() -> str | None:
    return shutil.which("wine64", path=f"/usr/lib/wine:{os.environ['PATH']}") or shutil.which("wine")


def _install_wine() -> None:
    install = ["apt-get", "install", "--yes", "--no-install-recommends", *DEBIAN_PACKAGES]
    if not shutil.which("apt-get") or os.geteuid() != 0:
        sys.exit(f"Install Wine and MinGW first. On Debian or Ubuntu: sudo {' '.join(install)}")
    for command in (["apt-get", "update"], install):
        subprocess.run(command, check=True, env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})


def _once(label: str, inputs: str, step: Callable[[], None]) -> None:
    done = STATE / f"{step.__name__.strip('_')}.done"
    digest = hashlib.sha256(inputs.encode()).hexdigest()
    if not done.exists() or done.read_text() != digest:
        print(f"{label}...", file=sys.stderr, flush=True)
        step()
        done.write_text(digest)


def _must_run(*words: str) -> None:
    done = run_in_wine(*words)
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed under Wine:\n{done.stdout}{done.stderr}")


def _make_prefix() -> None:
    _must_run("wineboot", "--init")
    _must_run("winecfg", "-v", "win10")
    library = DRIVE_C / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        build = [COMPILER, "-shared", "-o", str(library), "-x", "c", "-", "-ladvapi32"]
        subprocess.run(build, input=RANDOM_BYTES_SOURCE, text=True, check=True)


def _make_channel() -> None:
    sources = load_sources()
    channel = sources.with_login(sources.channels[0]) if sources.channels else CHANNEL
    variables = sources.child_variables() | {"PYTHONPATH": str(CHECKOUT)}
    # The child finds a function by its module's name, which __main__ is not.
    wine_setup = import_module("scripts.wine_setup")
    for url in call_in_child(wine_setup.solve_for_windows, channel, variables=variables):
        path = (CHANNELS_DIR / CHANNEL).joinpath(*url.split("/")[-2:])
        path.parent.mkdir(parents=True, exist_ok=True)
        response = sources.session(retries=3).get(url)
        response.raise_for_status()
        path.write_bytes(response.content)
    call_in_child(wine_setup.index_and_install, None, variables=variables)


async def solve_for_windows(channel: str) -> list[str]:
    return sorted({record.url for python in PYTHONS for record in await _solve(channel, python)})


async def index_and_install(_payload: None) -> None:
    import rattler
    from rattler.index import index_fs

    await index_fs(CHANNELS_DIR / CHANNEL, force=True, write_shards=False)
    records = await _solve((CHANNELS_DIR / CHANNEL).as_uri(), PYTHONS[0])
    await rattler.install(
        records,
        PYTHON_DIR,
        cache_dir=STATE / "conda",
        platform=rattler.Subdir("win-64"),
        show_progress=False,
    )


async def _solve(channel: str, python: str) -> list[Any]:
    import rattler

    windows = rattler.GenericVirtualPackage(
        rattler.PackageName("__win"), rattler.Version("10"), rattler.BuildString("0")
    )
    specs = [f"python {python}.*", "pip", "setuptools", "wheel"]
    gateway = rattler.Gateway(cache_dir=STATE / "repodata")
    return await rattler.solve(
        [channel], specs, gateway=gateway, platforms=["win-64", "noarch"], virtual_packages=[windows]
    )


def _install_tfenv() -> None:
    _must_run("python", "-m", "pip", "install", "uv")
    install = ("uv", "pip", "install", "--system", "--compile-bytecode", "--editable", ".")
    _must_run("python", "-m", *install, *TEST_PACKAGES)


if __name__ == "__main__":
    sys.path.insert(0, str(CHECKOUT))
    set_up()
    if sys.argv[1:]:
        sys.exit(run_in_wine(*sys.argv[1:], cwd=Path.cwd(), echo=True).returncode)
