"""Stand-ins for NVIDIA's driver and card, built with the C compiler on Linux.

They let real TensorFlow and the real CUDA libraries run their GPU start-up. They run no
kernel, so they can prove detection, wiring and failure, and never a success.
"""

import os
import shutil
import subprocess
from pathlib import Path

from tfenv.store import Environment
from tfenv.wiring.libraries import stack_libraries

_HERE = Path(__file__).parent
_CARD_SETTINGS = {"name", "cc", "count", "mib", "driver", "cuda", "init_error", "nvml_error"}
_NULL_COMPONENTS = ("cudart", "cublas", "cublasLt", "cudnn")


def compile_library(library: Path, source: str, *options: str | Path) -> Path:
    library.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-w", "-shared", "-fPIC", f"-Wl,-soname,{library.name}", "-o", library, "-x", "c", "-"]
    subprocess.run([*command, *options], input=source, text=True, check=True)
    return library


def build_driver(folder: Path) -> Path:
    """The folder that holds `libcuda.so.1`, `libnvidia-ml.so.1` and `nvidia-smi`."""
    driver = folder / "driver"
    if not (driver / "nvidia-smi").exists():
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            compile_library(driver / name, (_HERE / "driver.c").read_text(), "-Wl,-Bsymbolic")
        (driver / "libcuda.so").symlink_to("libcuda.so.1")
        shutil.copyfile(_HERE / "nvidia-smi", driver / "nvidia-smi")
        (driver / "nvidia-smi").chmod(0o755)
    return driver


def driver_variables(folder: Path, **card: object) -> dict[str, str]:
    """The variables that give a process an RTX 3060, or the card described.

    `name`, `cc` ("8.6"), `count`, `mib`, `driver` ("570.86.15"), `cuda` (12080 is 12.8),
    `init_error` (cuInit: 100 is no device, 803 a mismatch), `nvml_error` (18 is a mismatch).
    """
    assert set(card) <= _CARD_SETTINGS, card
    driver = build_driver(folder)
    return {
        "LD_LIBRARY_PATH": str(driver),
        "PATH": f"{driver}{os.pathsep}{os.environ['PATH']}",
        **{f"FAKE_GPU_{name.upper()}": str(value) for name, value in card.items()},
    }


def null_gpu_variables(folder: Path, prefix: Path, **card: object) -> dict[str, str]:
    """A card that accepts every call from this environment of tfenv's, and computes nothing.

    CUDA 11 runs every stage on it, and CUDA 12 runs matmul. TensorFlow 1.15 has its own CUDA runtime.
    """
    driver, target = build_driver(folder), Environment(prefix).target
    versions = (
        f"-DCUDA_VERSION={target.cuda.major * 1000 + target.cuda.minor * 10}",
        f"-DCUDNN_MAJOR={target.cudnn.major}",
        f"-DCUDNN_MINOR={target.cudnn.minor}",
    )
    preloaded = []
    for library in stack_libraries(target.cuda, target.cudnn, "linux"):
        if library.component not in _NULL_COMPONENTS:
            continue
        preloaded.append(folder / f"null-{target.cuda}-{target.cudnn}" / library.name)
        if preloaded[-1].exists():
            continue
        places = (f"lib/{library.name}", f"lib/python*/site-packages/nvidia/*/lib/{library.name}")
        real = next(path for place in places for path in prefix.glob(place))
        idle = (f"__attribute__((weak)) long {name}() {{ return 0; }}" for name in _exported_functions(real))
        options = (
            f"-D{library.component}",
            _HERE / "null.c",
            "-Wl,--default-symver",
            f"-L{driver}",
            "-lcuda",
        )
        compile_library(preloaded[-1], "\n".join(idle), *versions, *options)
    return {**driver_variables(folder, **card), "LD_PRELOAD": " ".join(map(str, preloaded))}


def stray_cudnn(folder: Path, version: int = 8302) -> Path:
    """A folder with another cuDNN 8, late parts included, as a system installer leaves one."""
    stray = folder / f"cudnn-{version}"
    compile_library(stray / "libcudnn.so.8", f"long cudnnGetVersion() {{ return {version}; }}")
    for part in ("ops", "cnn", "adv"):
        for use in ("infer", "train"):
            check = f"int cudnn{part.title()}{use.title()}VersionCheck() {{ return 14; }}"
            compile_library(stray / f"libcudnn_{part}_{use}.so.8", check)
    return stray


def _exported_functions(library: Path) -> list[str]:
    command = ["nm", "-D", "--defined-only", "--without-symbol-versions", str(library)]
    rows = (line.split() for line in subprocess.check_output(command, text=True).splitlines())
    return [row[2] for row in rows if row[1] == "T" and row[2].lstrip("_").startswith("cu")]
