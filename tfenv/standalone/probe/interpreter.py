"""This module is the `interpreter` stage: it reports which Python this is, and what steers its imports."""

import contextlib
import os
import re
import struct
import sys
from typing import Any

from .paths import find_module_file, site_folders
from .state import Probe

# The modules whose file and version most often explain a failure.
KEY_MODULES = ("tensorflow", "keras", "tf_keras", "numpy", "google.protobuf", "h5py", "ml_dtypes")

# The variables that steer imports and the loading of libraries, such as LD_LIBRARY_PATH.
# Never report every TF_ name: Terraform keeps its tokens in some.
_REPORTED_VARIABLE = (
    r"(PATH|LD_LIBRARY_PATH|LD_PRELOAD|DYLD_LIBRARY_PATH"
    r"|CUDA_(VISIBLE_DEVICES|HOME|PATH)|(TF_)?XLA_FLAGS"
    r"|CONDA_PREFIX|VIRTUAL_ENV|PYTHON(PATH|HOME|NOUSERSITE|USERBASE)"
    r"|KERAS_BACKEND|TF_USE_LEGACY_KERAS|TFENV_NO_WIRING)$"
)


def describe_interpreter(probe: Probe) -> str:
    """Report this Python's version, folders and variables, and where it would import TensorFlow from."""
    wiring = wiring_state()
    version = ".".join(map(str, sys.version_info[:3]))
    site = sys.modules.get("site")
    user_site = site.USER_SITE if site and site.ENABLE_USER_SITE else None
    variables = {name: value for name, value in os.environ.items() if re.match(_REPORTED_VARIABLE, name)}
    probe.report(
        executable=sys.executable,
        prefix=sys.prefix,
        base_prefix=getattr(sys, "real_prefix", sys.base_prefix),  # old virtualenv sets `real_prefix`
        version=version,
        bits=struct.calcsize("P") * 8,
        platform=sys.platform,
        cwd=os.getcwd(),
        path=[os.path.abspath(folder) for folder in sys.path],
        user_site=user_site,
        site_packages=site_folders(),
        variables=variables,
        wiring=wiring,
        origins={name: find_module_file(name) for name in KEY_MODULES},
    )
    if os.path.isdir(os.path.join(sys.prefix, ".tfenv")):
        return "Python {}".format(version)  # the command has already named an environment that tfenv made
    return "Python {} at {}".format(version, sys.executable)


def wiring_state() -> str:
    """Return "on", "off" if the user has turned the wiring off, or "absent" if there is none."""
    hook = find_wiring_hook()
    if hook is None:
        return "absent"
    return "on" if hook.enabled() else "off"


def find_wiring_hook() -> Any:
    """Return the module that `import tensorflow` would call if tfenv wired this environment, or None.

    Any release of tfenv may have written it, so use only its `apply`, `enabled` and `outcomes`.
    """
    if any(type(finder).__name__ == "TfenvWiring" for finder in sys.meta_path):
        with contextlib.suppress(ImportError, SyntaxError):
            return __import__("_tfenv_wiring")
    return None
