"""This module clones a stranger's repository, in such a way that git runs none of it and asks nothing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from tfenv.errors import BadRequest, TfenvError
from tfenv.network.credentials import find_secrets, hide_secrets
from tfenv.network.git_addresses import GIT_SCHEMES, GitAddress
from tfenv.util.git import run_git
from tfenv.util.process import ChildResult

# The user's own settings may switch on any of these, and a repository could then make use of them.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "filter.lfs.smudge=",
    "filter.lfs.clean=",
    "filter.lfs.process=",
    "filter.lfs.required=false",
)
_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": ":".join(GIT_SCHEMES),
    # These keep git, ssh and Git Credential Manager from opening a window that asks for a password.
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_SHOWN_LINES = 6


def clone(address: GitAddress, folder: Path) -> None:
    """Clone the repository with its whole history into a new folder, and check out the address's ref."""
    options = ["--quiet", "--template=", "--no-recurse-submodules", "--origin=origin"]
    if address.ref:
        options.append("--no-checkout")
    from tfenv.network.settings import load_network_settings, proxy_variables  # `plan` starts faster without

    proxies = proxy_variables(load_network_settings().proxies)
    cloned = _run([*_login_options(address), "clone", *options, "--", address.url, folder], proxies)
    if cloned.returncode:
        raise TfenvError(
            f"Cannot download {address.url}",
            context=_quote_error(cloned, address),
            hint="Check the address. tfenv asks for no password, so run `git clone` yourself for a private "
            "repository, and give its folder to `--from`.",
        )
    if address.ref:
        checked_out = _run_in(folder, ["checkout", "--quiet", address.ref, "--"])
        if checked_out.returncode:
            raise BadRequest(
                f"Cannot check out {address.ref} of {address.url}",
                context=_quote_error(checked_out, address),
                hint="After @, give a branch, a tag or a commit that the repository has.",
            )


def is_clone_of(folder: Path, address: GitAddress) -> bool:
    """Tell whether this very folder, and not one above it, was cloned from the address."""
    urls = _run(["config", "--file", folder / ".git" / "config", "--get-regexp", r"^remote\..*\.url$"])
    return any(address.is_same_repository(line.partition(" ")[2]) for line in urls.stdout.splitlines())


def is_at_ref(folder: Path, ref: str) -> bool:
    """Tell whether a clone has this branch, tag or commit checked out."""
    commits = _run_in(folder, ["rev-parse", "HEAD", f"{ref}^{{commit}}"])
    return commits.returncode == 0 and len(set(commits.stdout.split())) == 1


def list_missing_parts(folder: Path) -> list[tuple[str, str]]:
    """Return each part of a repository that `clone` leaves out, with the command that gets it."""
    parts = []
    if os.path.lexists(folder / ".gitmodules"):
        parts.append(("submodules", "git submodule update --init"))
    if _run_in(folder, ["grep", "--quiet", "filter=lfs", "HEAD", "--", ".gitattributes"]).returncode == 0:
        parts.append(("large files (Git LFS)", "git lfs pull"))
    return parts


def _login_options(address: GitAddress) -> list[str]:
    """Give git the address's login for this run only. git would write an address that it clones to a file."""
    if address.url_with_login == address.url:
        return []
    with_login = address.url_with_login.replace("=", "%3D")  # `-c` ends its key at the first `=`
    options = ["-c", f"url.{with_login}.insteadOf={address.url}"]
    if urlsplit(address.url_with_login).password:
        options += ["-c", "credential.helper="]  # a helper would store the password
    return options


def _quote_error(result: ChildResult, address: GitAddress) -> str:
    secrets = find_secrets(address.url_with_login) if address.url_with_login != address.url else ()
    lines = hide_secrets(result.stderr, secrets).splitlines()[-_SHOWN_LINES:]
    return "\n".join("".join(filter(str.isprintable, line)) for line in lines)  # the server wrote some of it


def _run_in(folder: Path, arguments: Sequence[str]) -> ChildResult:
    """Run git on this clone, even if a variable such as GIT_DIR names another."""
    return _run(["-C", folder, "--git-dir=.git", "--work-tree=.", *arguments])


def _run(arguments: Sequence[str | Path], variables: Mapping[str, str] | None = None) -> ChildResult:
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    return run_git([*settings, *arguments], variables={**_VARIABLES, **(variables or {})})
