"""Lines of code that fail on one release, drawn by a seeded choice from the tables of names."""

import random
from typing import NamedTuple

from packaging.version import Version

from tfenv.matrix.names import load_name_table

MODULES = {
    "tensorflow": ("", ".data", ".image", ".math", ".nn", ".random", ".strings", ".summary", ".train"),
    "tensorflow.keras": (".backend", ".callbacks", ".layers", ".losses", ".metrics", ".optimizers", ".utils"),
    "keras": (".backend", ".layers", ".utils", ".saving"),
    "numpy": ("",),
}
KEYWORDS = ("dim", "dimension", "keep_dims", "reduction_indices", "seq_dim", "squeeze_dims", "keep_prob")


class Drawn(NamedTuple):
    code: str
    last_part: str  # of the name, or else the keyword


def list_names(top_module):
    table = load_name_table(top_module.partition(".")[0])
    for module in (top_module + rest for rest in MODULES[top_module]):
        for member in table.list_members(module):
            if not member.startswith("_"):
                yield table, module, member


def is_nearest(having, installed, wanted):
    """Tell whether `wanted` is the nearest release that has a name. An older one comes first."""
    older = [release for release in having if release < installed]
    return installed not in having and wanted == (max(older) if older else min(having, default=None))


def draw_names(top_module, installed, wanted, count, seed):
    """Half of them use the name as an attribute, and half import it."""
    installed, wanted = Version(installed), Version(wanted)
    names = [
        (module, member)
        for table, module, member in list_names(top_module)
        if installed in table.releases_with(module)
        and is_nearest(table.releases_with(f"{module}.{member}"), installed, wanted)
    ]
    forms = ("import {top}\n{module}.{member}", "from {module} import {member}")
    top = top_module.partition(".")[0]
    return [
        Drawn(forms[number % 2].format(top=top, module=module, member=member), member)
        for number, (module, member) in enumerate(random.Random(seed).sample(names, count))
    ]


def draw_keywords(installed, wanted, count, seed):
    """Each call lacks its other arguments, so on any release it fails. Only the error differs."""
    installed, wanted = Version(installed), Version(wanted)
    calls = []
    for table, module, member in list_names("tensorflow"):
        for keyword in KEYWORDS:
            support = table.look_up(f"{module}.{member}", keyword)
            exists = installed in table.releases_with(f"{module}.{member}")
            if exists and support.keyword and is_nearest(support.releases, installed, wanted):
                code = f"import tensorflow as tf\n{module.replace('tensorflow', 'tf')}.{member}({keyword}=1)"
                calls.append(Drawn(code, keyword))
    return random.Random(seed).sample(calls, count)
