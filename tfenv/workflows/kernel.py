"""This module does the job of `tfenv kernel`: it makes an environment a Jupyter kernel."""

from tfenv.editors.kernel_spec import KernelSpec
from tfenv.editors.kernels import write_kernel
from tfenv.editors.requirements import IPYKERNEL, editor_requirements
from tfenv.install.inventory import read_installed_versions
from tfenv.store import Environment
from tfenv.workflows.add import add_editor_packages
from tfenv.workflows.user_interface import UserInterface


def register_kernel(environment: Environment, ui: UserInterface) -> KernelSpec:
    """Register the environment with Jupyter. Add ipykernel to it first, if it has none."""
    installed_names = {name for _installer, name in read_installed_versions(environment.prefix)}
    if IPYKERNEL not in installed_names:
        add_editor_packages(environment, editor_requirements(jupyter=True, spyder=False), ui)
    return write_kernel(environment)
