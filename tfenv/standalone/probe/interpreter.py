"""The `interpreter` stage: which Python this is, and what steers its imports."""

import contextlib
import os
import re
import struct
import sys
from typing import Any

from .paths import origin_of, site_folders
from .state import Probe

MODULES = ("tensorflow", "keras", "tf_keras", "numpy", "google.protobuf", "h5py", "ml_dtypes")

# Never every TF_ name: Terraform keeps its tokens in some.
_VARIABLES = (
    r"(PATH|LD_LIBRARY_PATH|LD_PRELOAD|DYLD_LIBRARY_PATH|CUDA_(VISIBLE_DEVICES|HOME|PATH)|(TF_)?XLA_FLAGS|CONDA_PREFIX"
    r"|VIRTUAL_ENV|PYTHON(PATH|HOME|NOUSERSITE|USERBASE)|KERAS_BACKEND|TF_USE_LEGACY_KERAS|TFENV_NO_WIRING)$"
)


def describe_interpreter(probe: Probe) -> str:
    site, hook = sys.modules.get("site"), wiring()
    version = ".".join(map(str, sys.version_info[:3]))
    probe.note(
        executable=sys.executable,
        prefix=sys.prefix,
        base_prefix=getattr(sys, "real_prefix", sys.base_prefix),
        version=version,
        bits=struct.calcsize("P") * 8,
        platform=sys.platform,
        cwd=os.getcwd(),
        path=[os.path.abspath(it) for it in sys.path],
        user_site=site.USER_SITE if site and site.ENABLE_USER_SITE else None,
        site_packages=site_folders(),
        variables={name: value for name, value in os.environ.items() if re.match(_VARIABLES, name)},
        wiring="absent" if hook is None else "on" if hook.enabled() else "off",
        origins={name: origin_of(name) for name in MODULES},
    )
    return "Python {} at {}".format(version, sys.executable)


def wiring() -> Any:
    """The hook that `import tensorflow` would call in an environment wired by tfenv."""
    if any(type(finder).__name__ == "TfenvWiring" for finder in sys.meta_path):
        with contextlib.suppress(ImportError, SyntaxError):
            return __import__("_tfenv_wiring")
    return None
