"""This module turns the output of a failed download or build into an error with a cause and a hint."""

import re
from typing import NamedTuple

from tfenv.errors import TfenvError

PROXY_HINT = "Check HTTPS_PROXY, ALL_PROXY, pip's `proxy`, uv's `https-proxy` and conda's `proxy_servers`."


class NetworkFailure(TfenvError):
    """A server could not be read. `context` is the output of the tool that has tried."""


class _Cause(NamedTuple):
    """A reason for a failure. `{name}` in its texts is the pattern's group of that name."""

    pattern: str
    description: str
    advice: str


# In each table, the first pattern that matches wins.
_NETWORK_CAUSES = (
    _Cause(r"\bsocks", "the SOCKS proxy did not let the request through", PROXY_HINT),
    _Cause(r"\b407\b|proxy|tunnel", "the proxy did not let the request through", PROXY_HINT),
    _Cause(
        r"\b40[13]\b|valid authentication",
        "the server did not accept the password or token",
        "Put a valid password or token in the address in your pip, uv or conda settings, or in ~/.netrc.",
    ),
    _Cause(
        r"certificate|UnknownIssuer",
        "its certificate is not trusted",
        "Name your organisation's certificate file in pip's `cert`, conda's `ssl_verify` or SSL_CERT_FILE.",
    ),
    _Cause(r"\b429\b|\b50[0234]\b", "the server is busy or down", "Try again in a few minutes."),
    _Cause(r"\b404\b|could not find subdir", "the server has no such file", "Check the address."),
    _Cause(r"timed out|timeout", "the server stopped answering", "Try again, or raise pip's `timeout`."),
)

_BUILD_CAUSES = (
    _Cause(
        r"Microsoft Visual C\+\+ [\d.]+ (or greater )?is required",
        "it needs a C compiler",
        "Install the Microsoft C++ Build Tools",
    ),
    _Cause(
        r"(gcc|g\+\+|cl\.exe|clang\+*|\bcc|c\+\+)'?( failed)?: (No such file|(command )?not found)"
        r"|No such file or directory: '[^']*(cc|\+\+|clang)'"
        r"|Unknown compiler|invalid active developer path|xcrun: error|No CMAKE_C(XX)?_COMPILER",
        "it needs a C compiler",
        "Install one (`build-essential` on Debian or Ubuntu, `xcode-select --install` on macOS)",
    ),
    _Cause(
        r"cannot find -l(?P<name>[\w.+-]+)", "it needs the library {name}", "Install its development package"
    ),
    _Cause(
        r"can't find Rust compiler|Cargo, the Rust package manager",
        "it needs a Rust compiler",
        "Install Rust",
    ),
    _Cause(
        r"(?:fatal error: '?|Cannot open include file: ')(?P<name>[\w./+-]+\.h\w*)",
        "it needs the header {name}",
        "Install the development package that holds {name}",
    ),
    _Cause(
        r"(?<![\w.+-])(?P<name>[\w.+-]+)"
        r"(?:' failed: No such file| executable not found|: (?:command )?not found| must be installed)",
        "it needs the program {name}",
        "Install {name}",
    ),
    _Cause(
        r"No module named '(?P<name>[\w.]+)'",
        "its build script needs the module {name}, and does not declare it",
        "Ask its authors to declare {name}",
    ),
)

_BUILD_LINES_SHOWN = 25
_BUILD_CHARACTERS_SEARCHED = 100_000


def explain_network_failure(subject: str, output: str) -> NetworkFailure:
    """Return the error for a failure to read `subject`. The output must hold no credential."""
    # A port could pass for a status code, and a package's name in a path for any other word.
    without_urls = re.sub(r"(\w+://|url: /)\S+", "", output)
    for cause in _NETWORK_CAUSES:
        if re.search(cause.pattern, without_urls, re.IGNORECASE):
            message = f"Cannot read {subject}: {cause.description}"
            return NetworkFailure(message, context=output, hint=cause.advice)
    return NetworkFailure(
        f"Cannot read {subject}: the connection failed",
        context=output,
        hint="Check the network, and the mirror in your pip, uv or conda settings.",
    )


def explain_build_failure(requirement: str, output: str) -> TfenvError:
    """Return the error for a source package that did not build, naming what it lacks if the output shows."""
    alternative = "choose a version that has a wheel for this Python and platform."
    return explain_build(f"Cannot build {requirement} from source", output, alternative)


def explain_folder_build_failure(path: str, output: str) -> TfenvError:
    """Return the error for a local package that failed when it was built to learn its requirements."""
    if "Failed to fetch" in output:
        return explain_network_failure("the package index", output)
    alternative = "write its version and requirements in `[project]` of its pyproject.toml."
    return explain_build(f"Cannot build the package in the folder {path}", output, alternative)


def explain_build(message: str, output: str, alternative: str) -> TfenvError:
    """Return the error for any failed build. The hint ends in `alternative`, which is another way out."""
    last_lines = "\n".join(output.strip().splitlines()[-_BUILD_LINES_SHOWN:])
    for cause in _BUILD_CAUSES:
        match = re.search(cause.pattern, output[-_BUILD_CHARACTERS_SEARCHED:])
        if match:
            description = cause.description.format(**match.groupdict())
            advice = cause.advice.format(**match.groupdict())
            return TfenvError(
                f"{message}: {description}", context=last_lines, hint=f"{advice}, or {alternative}"
            )
    return TfenvError(message, context=last_lines, hint=f"See the lines above, or {alternative}")
