"""The full run of the planner's properties, which is too slow for tests/unit."""

import pytest
from hypothesis import given, settings

from tests import plan_properties as properties


@settings(max_examples=300)
@given(request_=properties.requests, host=properties.hosts())
def test_a_plan_or_a_refusal_whose_suggestions_resolve(request_, host):
    properties.assert_plan_or_working_suggestions(request_, host)


@settings(max_examples=60)
@given(request_=properties.requests, platforms=properties.team_platforms)
def test_a_team_gets_one_plan_a_platform_or_a_refusal(request_, platforms):
    properties.assert_one_plan_a_platform_or_a_refusal(request_, platforms)


@settings(max_examples=300)
@given(field=properties.text_fields, text=properties.typed_texts)
def test_no_typed_text_gives_a_traceback(field, text):
    properties.assert_no_traceback(field, text)


@pytest.mark.parametrize("backend", ["conda", "pip"])
@pytest.mark.parametrize("packages", properties.FRAMEWORK_PACKAGES, ids=" ".join)
def test_every_shared_stack_suits_tensorflow_and_its_frameworks(backend, packages):
    sharing_builds = [
        properties.check_shared_stack(series, backend, packages) for series in properties.SERIES
    ]
    assert sum(sharing_builds) >= 8
