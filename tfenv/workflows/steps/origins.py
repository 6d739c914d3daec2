"""This module finds out who chose each value of a request, so that a plan gives its true reasons."""

from dataclasses import fields, replace

from tfenv.plan.model import Origins
from tfenv.project.model import Project
from tfenv.request import Request
from tfenv.util.spellings import standard_request
from tfenv.workflows.steps.requests import BuiltRequest, RequestOptions


def find_origins(asked: RequestOptions, project: Project | None, built: BuiltRequest) -> Origins:
    """Return the origins of the request that was built from these options and this project."""
    typed = standard_request(asked.apply_to(Request()))
    whole = standard_request(built.request)
    names = {field.name for field in fields(Origins)} & {field.name for field in fields(Request)}
    not_typed = [name for name in names if getattr(typed, name) != getattr(whole, name)]
    if built.origins:
        from_evidence = {name: getattr(built.origins, name) for name in not_typed}
        return replace(Origins(series=built.origins.series), **from_evidence)
    if project:
        return Origins(**dict.fromkeys(not_typed, f"{project.path.name} asks for it"))
    return Origins()
