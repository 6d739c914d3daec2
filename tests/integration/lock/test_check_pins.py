"""The online check of an imported project's lines, with the real resolver and a toy index."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from tests.unit.lock.stack import plan_for
from tfenv.importer.check_pins import relax_uninstallable_pins
from tfenv.importer.model import ImportedProject
from tfenv.importer.syntax.pip import parse_pip_requirement
from tfenv.progress import Progress
from tfenv.request import Request

DAY = date(2020, 6, 1)


def check(*own, inferred=(), day=DAY, **fields):
    """Return each line as the check leaves it. In the place of a dropped line stands the reason."""
    lines = [parse_pip_requirement(line) for line in own]
    lines += [replace(parse_pip_requirement(line), is_inferred=True, **fields) for line in inferred]
    project = ImportedProject(Path("requirements.txt"), Request("2.8", prefer_date=day), (), tuple(lines))

    def planner(request):
        return [plan_for(*request.packages, prefer_date=day)]

    checked = relax_uninstallable_pins(project, planner, Progress()).dependencies
    return [package.reasons[0] if package.dropped else package.line for package in checked]


@pytest.mark.parametrize("day", [DAY, None])
def test_a_pin_that_must_go_moves_to_the_nearest_version_that_works(registry, day):
    for version in range(1, 7):
        registry.wheel("lab", f"{version}.0", "numpy<1.19" if version < 3 else "numpy")
    assert check("lab~=1.0", day=day) == ["lab==3.0"]


def test_a_pin_that_is_too_new_moves_back_only_as_far_as_it_must(registry):
    assert check("pandas==3.0.0") == ["pandas==2.2.0"]


def test_an_inferred_line_never_costs_a_pin_or_needs_a_compiler(registry):
    registry.wheel("greedy", "1.0", "pandas>=2")
    registry.source("native", "1.0")
    registry.wheel("native", "1.0", tag="cp310-cp310-win_amd64")
    registry.wheel("wrapper", "1.0", "native")
    registry.source("plain", "1.0")
    registry.wheel("limited", "1.0", "pandas>=2")
    registry.wheel("limited", "2.0")

    assert check("pandas==1.5.0", inferred=["greedy", "wrapper", "plain", "gone", "limited<2"]) == [
        "pandas==1.5.0",
        "it conflicts with pandas==1.5.0",
        "it needs native, which comes only as source code that needs a compiler",
        "plain",
        "no package of that name is on the package index",
        "limited",
    ]
    assert check("native", inferred=["wrapper"]) == ["native", "wrapper"]


def test_only_an_import_that_the_project_needs_may_bring_a_very_large_package(registry):
    registry.wheel("mxnet", "1.0")
    registry.wheel("graphs", "1.0", "mxnet")
    assert check(inferred=["graphs"]) == ["graphs"]
    assert "it brings the very large mxnet" in check(inferred=["graphs"], is_for_examples=True)[0]
