"""This module finds out who chose each value of a request, so that a plan gives its true reasons."""

from dataclasses import fields

from tfenv.plan.model import Origins
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.util.spellings import standard_request
from tfenv.workflows.steps.requests import RequestOptions


def find_origins(asked: RequestOptions, project: Project | None, request: Request) -> Origins:
    """Return the origins of the request that `build_request` made from these options and this project."""
    if asked.from_path is not None:
        other_origin = "it is the best fit for the project that tfenv read"
    elif project is not None:
        other_origin = f"{project.path.name} asks for it"
    else:
        return Origins()

    typed = standard_request(asked.apply_to(Request()))
    whole = standard_request(request)
    names = [field.name for field in fields(Origins)]
    return Origins(**{name: other_origin for name in names if getattr(typed, name) != getattr(whole, name)})
