"""Turns what a log says of versions into the words and commands of its findings."""

from collections.abc import Collection, Mapping

Caught = Mapping[str, tuple[str, ...]]

# Phrases that a finding's text takes only when the log gives the value.
_NOTES = {
    "capability_note": ("capability", " (compute capability {})"),
    "gpu_option": ("capability", "--gpu {}"),
    "exit_note": ("exit", ", with {}"),
    "kernel_module": ("kernel_version", " ({})"),
    "driver_library": ("library_version", " ({})"),
    "driver_version": ("driver", " ({})"),
    "cudnn_found": ("cudnn_loaded", "cuDNN {}"),
    "create": ("tensorflow", "tfenv create --tf {}"),
}


def wording_values(caught: Caught, clues: Collection[str]) -> dict[str, str]:
    values = {name: found[0] for name, found in caught.items()}
    values["library"] = ", ".join(caught.get("library", ()))
    return values | {
        note: text.format(values[name]) for note, (name, text) in _NOTES.items() if name in values
    }
