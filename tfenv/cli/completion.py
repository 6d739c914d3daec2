"""What the Tab key offers. A fault here offers nothing: an error would land in the line being typed."""

from contextlib import suppress

from tfenv import store
from tfenv.errors import TfenvError


def releases(incomplete: str) -> list[str]:
    """Series, newest first; and patches, once the second dot is typed."""
    with suppress(TfenvError, OSError):
        from tfenv.matrix import load_matrix

        versions = sorted(load_matrix().versions, reverse=True)
        parts = 3 if incomplete.count(".") > 1 else 2
        names = (".".join(map(str, version.release[:parts])) for version in versions)
        return _starting_with(incomplete, ["latest", *names])
    return []


def environment_names(incomplete: str) -> list[str]:
    with suppress(TfenvError, OSError):
        return _starting_with(incomplete, sorted(environment.name for environment in store.environments()))
    return []


def kernel_names(incomplete: str) -> list[str]:
    from tfenv.editors.kernels import visible_kernels

    return _starting_with(incomplete, sorted(visible_kernels()))


def _starting_with(start: str, names: list[str]) -> list[str]:
    return [name for name in dict.fromkeys(names) if name.startswith(start)]
