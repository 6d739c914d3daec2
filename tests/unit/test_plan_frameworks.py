"""Which PyTorch or JAX the plan takes beside each TensorFlow, and which CUDA packages it refuses."""

from datetime import date

import pytest

from tfenv.errors import BadRequest
from tfenv.host.model import Host
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request


def plan(tf, *packages, platform="linux-64", device="gpu", **more):
    return make_plan(Request(tf, device=device, packages=packages, **more), Host(platform), load_matrix())


def summary(found):
    builds = ", ".join(map(str, found.frameworks))
    return f"{found.target.tensorflow.minor}: {builds}; CUDA {found.target.cuda}, cuDNN {found.target.cudnn}"


@pytest.mark.parametrize(
    ("tf", "package", "more", "expected"),
    [
        ("2.22", "torch", {}, "22: PyTorch 2.10.0; CUDA 12.8, cuDNN 9.10"),
        ("2.22", "ultralytics", {}, "22: PyTorch 2.10.0; CUDA 12.8, cuDNN 9.10"),
        ("2.17", "torch", {}, "17: PyTorch 2.3.1; CUDA 12.1, cuDNN 8.9"),
        ("2.8", "torch", {}, "8: PyTorch 2.0.1; CUDA 11.7, cuDNN 8.5"),
        ("2.8", "torch", {"python": "3.7"}, "8: PyTorch 1.13.1; CUDA 11.7, cuDNN 8.5"),
        ("2.8", "torch==1.12.1", {}, "8: PyTorch 1.12.1; CUDA 11.2, cuDNN 8.1"),
        ("1.15", "torch", {}, "15: PyTorch 1.12.1; CUDA 10.0, cuDNN 7.6"),
        (None, "torch==2.3.1", {}, "17: PyTorch 2.3.1; CUDA 12.1, cuDNN 8.9"),
        ("2.19", "torch", {"gpus": ("GTX 1080",)}, "19: PyTorch 2.7.1; CUDA 12.6, cuDNN 9.5"),
        ("2.19", "torch", {"as_of": date(2025, 5, 1)}, "19: PyTorch 2.7.0; CUDA 12.6, cuDNN 9.5"),
        ("2.18", "jax[cuda12]", {}, "18: JAX 0.10.2; CUDA 12.9, cuDNN 9.10"),
        ("2.17", "jax[cuda12]", {}, "17: JAX 0.4.28; CUDA 12.3, cuDNN 8.9"),
        ("2.18", "JAX[cuda12_pip]", {"python": "3.9"}, "18: JAX 0.4.30; CUDA 12.5, cuDNN 9.3"),
        ("2.22", "jax", {}, "22: ; CUDA 12.5, cuDNN 9.10"),
        ("2.13", "torch==2.5.1+cpu", {}, "13: ; CUDA 11.8, cuDNN 8.9"),
        ("2.22", "torch; sys_platform == 'win32'", {}, "22: ; CUDA 12.5, cuDNN 9.10"),
        ("2.10", "torch", {"platform": "win-64"}, "10: ; CUDA 11.8, cuDNN 8.9"),
    ],
)
def test_the_newest_build_that_can_share_the_stack(tf, package, more, expected):
    found = plan(tf, package, **more)
    assert summary(found) == expected
    for build in found.frameworks:
        assert any(reason.startswith(f"{build}: ") for reason in found.reasons)


@pytest.mark.parametrize(
    ("tf", "package", "more", "reason"),
    [
        ("2.13", "torch", {}, "PyTorch 2.0.1 needs cuDNN 8.5, but TensorFlow 2.13 needs cuDNN 8.6"),
        ("2.13", "ultralytics", {}, "No version of PyTorch, for ultralytics, can share"),
        ("2.22", "torch>=2.11", {}, "needs CUDA 13, but TensorFlow 2.22 needs CUDA 12"),
        ("2.4", "torch", {}, "but no CUDA there fits TensorFlow 2.4"),
        ("2.22", "torch", {"gpus": ("GTX 1080",)}, "PyTorch 2.10.0 has no GPU code for"),
        ("2.18", "torch", {"glibc": "2.17"}, "PyTorch 2.10.0 needs Linux with glibc 2.28"),
        ("2.8", "jax[cuda12]", {}, "needs CUDA 12, but TensorFlow 2.8 needs CUDA 11"),
        ("2.22", "jax[cuda13]", {}, "needs CUDA 13"),
        ("2.22", "jax[cuda12]==0.4.21", {}, "The oldest version for CUDA is JAX 0.4.22"),
        ("2.8", "jax[cuda11_pip]", {}, "jax[cuda11_pip] is not available"),
        ("2.10", "jax[cuda12]", {"platform": "win-64"}, "Plain `jax` runs on the CPU"),
        (
            "2.18",
            "nvidia-cudnn-cu13",
            {},
            "nvidia-cudnn-cu13 is for CUDA 13, but TensorFlow 2.18 needs CUDA 12",
        ),
        ("2.18", "nvidia-cublas", {}, "nvidia-cublas is for CUDA 13"),
        ("2.18", "cupy-cuda11x", {}, "cupy-cuda11x is for CUDA 11"),
        ("2.18", "nvidia-cudnn-cu12==9.1.0.70", {}, "needs nvidia-cudnn-cu12==9.3.0.75"),
        ("2.8", "nvidia-cudnn-cu11", {"backend": "conda"}, "would be a second copy"),
    ],
)
def test_a_refusal_gives_the_reason_and_a_way_out(tf, package, more, reason):
    with pytest.raises(BadRequest) as refusal:
        plan(tf, package, **more)
    assert reason in f"{refusal.value}\n{refusal.value.context}"
    assert "`--" in refusal.value.hint


@pytest.mark.parametrize("package", ["nvidia-cudnn-cu12", "cupy-cuda12x", "nvidia-ml-py", "tensorrt-cu12"])
def test_packages_of_the_same_generation_or_of_none_are_welcome(package):
    assert plan("2.18", package).target == plan("2.18").target


def test_a_cpu_plan_says_how_much_cuda_pytorch_brings():
    reasons = plan("2.18", "torch==2.10.0", device="cpu").reasons
    assert any(reason.startswith("PyTorch 2.10.0 downloads about 3.0 GB of CUDA 12") for reason in reasons)


def test_a_cpu_plan_refuses_two_named_generations():
    with pytest.raises(
        BadRequest, match="nvidia-nccl-cu12 is for CUDA 12, but nvidia-nccl-cu13 is for CUDA 13"
    ):
        plan("2.18", "nvidia-nccl-cu12", "nvidia-nccl-cu13", device="cpu")


@pytest.mark.parametrize(("series", "is_older"), [("2.22", True), ("2.18", False)])
def test_the_plan_says_when_pytorch_takes_nccl_back(series, is_older):
    reasons = plan(series, "torch").reasons
    assert any(reason.startswith("NCCL 2.27.5, instead of") for reason in reasons) == is_older
