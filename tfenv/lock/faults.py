"""Plain words for a download or a build that failed, from the tool's own output."""

import re

from tfenv.errors import TfenvError

_NETWORK_CAUSES = (
    (
        r"\b407\b|proxy|tunnel",
        "the proxy did not let the request through",
        "Check HTTPS_PROXY, pip's `proxy` and conda's `proxy_servers`.",
    ),
    (
        r"\b40[13]\b|valid authentication",
        "the server refused the credentials",
        "Put a valid credential in the address that is set for pip, uv or conda, or in ~/.netrc.",
    ),
    (
        r"certificate|UnknownIssuer",
        "its certificate is not trusted",
        "Name your organisation's bundle in pip's `cert`, conda's `ssl_verify` or SSL_CERT_FILE.",
    ),
    (r"\b429\b|\b50[0234]\b", "the server is busy or down", "Try again in a few minutes."),
    (r"\b404\b|could not find subdir", "the server has no such file", "Check the address."),
    (r"timed out|timeout", "the server stopped answering", "Try again, or raise pip's `timeout`."),
)

_GET_A_COMPILER = "Install one (`build-essential` on Debian or Ubuntu, `xcode-select --install` on macOS)"
_BUILD_CAUSES = (
    (
        r"Microsoft Visual C\+\+ [\d.]+ (or greater )?is required",
        "it needs a C compiler",
        "Install the Microsoft C++ Build Tools",
    ),
    (
        r"(gcc|g\+\+|cl\.exe|clang\+*|\bcc|c\+\+)'?( failed)?: (No such file|(command )?not found)"
        r"|No such file or directory: '[^']*(cc|\+\+|clang)'|Unknown compiler|invalid active developer path",
        "it needs a C compiler",
        _GET_A_COMPILER,
    ),
    (r"xcrun: error|No CMAKE_C(XX)?_COMPILER", "it needs a C compiler", _GET_A_COMPILER),
    (r"cannot find -l(?P<name>[\w.+-]+)", "it needs the library {name}", "Install its development package"),
    (r"can't find Rust compiler|Cargo, the Rust package manager", "it needs a Rust compiler", "Install Rust"),
    (
        r"(?:fatal error: '?|Cannot open include file: ')(?P<name>[\w./+-]+\.h\w*)",
        "it needs the header {name}",
        "Install the development package that holds {name}",
    ),
    (
        r"(?<![\w.+-])(?P<name>[\w.+-]+)"
        r"(?:' failed: No such file| executable not found|: (?:command )?not found| must be installed)",
        "it needs the program {name}",
        "Install {name}",
    ),
    (
        r"No module named '(?P<name>[\w.]+)'",
        "its build script needs the module {name}, and does not declare it",
        "Ask its authors to declare {name}",
    ),
)


def network_failure(what: str, output: str) -> TfenvError:
    """`output` must be redacted already."""
    words = re.sub(r"\w+://\S+", "", output)  # a port or a path is no status code
    known = (found for pattern, *found in _NETWORK_CAUSES if re.search(pattern, words, re.IGNORECASE))
    cause, hint = next(
        known,
        ["the connection failed", "Check the network, and the mirror that is set for pip, uv or conda."],
    )
    return TfenvError(f"Cannot read {what}: {cause}", context=output, hint=hint)


def build_failure(requirement: str, output: str) -> TfenvError:
    context = "\n".join(output.strip().splitlines()[-25:])
    other_way = "choose a version that has a wheel for this Python and platform."
    for pattern, cause, cure in _BUILD_CAUSES:
        if found := re.search(pattern, output[-100_000:]):
            return TfenvError(
                f"Cannot build {requirement} from source: {cause.format(**found.groupdict())}",
                context=context,
                hint=f"{cure.format(**found.groupdict())}, or {other_way}",
            )
    return TfenvError(
        f"Cannot build {requirement} from source",
        context=context,
        hint=f"See the lines above, or {other_way}",
    )
