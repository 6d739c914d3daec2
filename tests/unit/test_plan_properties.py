"""A few seeded examples of the planner's properties. tests/integration has the full run."""

import pytest
from hypothesis import given, settings

from tests import plan_properties as properties


@settings(max_examples=30)
@given(request_=properties.requests, host=properties.hosts())
def test_a_plan_or_a_refusal_whose_suggestions_resolve(request_, host):
    properties.assert_plan_or_working_suggestions(request_, host)


@settings(max_examples=10)
@given(request_=properties.requests, platforms=properties.team_platforms)
def test_a_team_gets_one_plan_a_platform_or_a_refusal(request_, platforms):
    properties.assert_one_plan_a_platform_or_a_refusal(request_, platforms)


@settings(max_examples=60)
@given(field=properties.text_fields, text=properties.typed_texts)
def test_no_typed_text_gives_a_traceback(field, text):
    properties.assert_no_traceback(field, text)


@pytest.mark.parametrize(
    ("series", "backend", "packages"),
    [("2.8", "conda", ("torch",)), ("2.17", "pip", ("torch", "jax[cuda12]"))],
)
def test_a_shared_stack_suits_tensorflow_and_its_frameworks(series, backend, packages):
    assert properties.check_shared_stack(series, backend, packages) == len(packages)
