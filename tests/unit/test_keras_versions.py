"""Stand-alone Keras gets a version that works with TensorFlow, whether a flag or a file asks for it."""

import pytest

from tfenv.host.model import Host
from tfenv.importer.import_project import import_project
from tfenv.matrix import load_matrix
from tfenv.plan.planner import make_plan
from tfenv.request import Request


def plan(request):
    return make_plan(request, Host("linux-64"), load_matrix())


@pytest.mark.parametrize(
    ("series", "asked", "planned"),
    [
        ("1.15", "keras", "keras<2.4"),
        ("1.13", "keras==2.1.6", "keras<2.4,==2.1.6"),
        ("2.1", "Keras", "keras==2.3.*"),
        ("2.4", "keras", "keras<2.5,>=2.3"),
        ("2.10", "keras", "keras==2.10.*"),
        ("2.16", "keras", "keras>=3"),
    ],
)
def test_keras_follows_tensorflow(series, asked, planned):
    made = plan(Request(series, packages=(asked,)))
    assert made.packages == (planned,)
    assert not [warning for warning in made.warnings if "keras=" in warning]


def test_a_keras_that_cannot_work_stays_with_a_warning():
    made = plan(Request("1.15", packages=("keras==2.11.0",)))
    assert made.packages == ("keras==2.11.0",)
    assert "keras<2.4" in made.warnings[-1]


@pytest.mark.parametrize(
    ("pin", "series", "carried"),
    [
        ("keras==2.0.5", "1.13", "keras==2.0.5"),
        ("keras==2.3.1", "1.15", "keras==2.3.1"),
        ("keras==2.9.0", "1.15", "keras<2.4"),
        ("keras==2.0.5", "2.2", "keras==2.3.*"),
        ("keras==2.9.0", "2.2", "keras<2.5,>=2.3"),
        ("keras==2.0.5", "2.10", "keras==2.10.*"),
        ("keras==2.0.5", "2.18", "keras>=3"),
        ("keras==3.0.5", "2.18", "keras"),
    ],
)
def test_an_old_projects_keras_moves_no_further_than_it_must(tmp_path, pin, series, carried):
    path = tmp_path / "requirements.txt"
    path.write_text(f"tensorflow==1.1.0\n{pin}\n")
    imported = import_project(
        path, Request(series), load_matrix(), lambda request: (plan(request),), platform="linux-64"
    )
    assert imported.request.packages == (carried,)
