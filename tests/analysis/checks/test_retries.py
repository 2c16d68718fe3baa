import time
from contextlib import suppress

import pytest
from langchain.agents.middleware import (
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    ToolRetryMiddleware,
    before_agent,
    before_model,
    wrap_model_call,
)
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool

from tests.support.played import findings, only, play, retry, spans
from tests.support.script import calls, script
from tracer.analysis.findings import find

DOWN = ConnectionError("down")


def test_two_wrappers_of_three_attempts_make_nine_calls():
    finding = only(
        play([retry("outer"), retry("inner")], DOWN, fails=ConnectionError), "retries_multiplied"
    )
    assert finding.middleware == ("outer", "inner")
    assert "3 × 3" in finding.message
    assert "9 model calls" in finding.message


def test_three_layers_with_a_bystander_between_them_are_one_finding():
    bystander = wrap_model_call(lambda request, handler: handler(request), name="log")
    stack = [retry("a", 2), bystander, retry("b", 3), retry("c", 2)]
    finding = only(play(stack, DOWN, fails=ConnectionError), "retries_multiplied")
    assert finding.middleware == ("a", "b", "c")
    assert "2 × 3 × 2 attempts made 12 model calls" in finding.message


def test_tool_retries_multiply_too():
    @tool
    def flaky() -> str:
        """Fail."""
        raise DOWN

    class Again(ToolRetryMiddleware):
        pass

    stack = [Again(initial_delay=0), ToolRetryMiddleware(initial_delay=0, on_failure="error")]
    runs = play(stack, calls("flaky", {}), "Sorry.", tools=[flaky])
    assert "9 tool calls" in only(runs, "retries_multiplied").message


def test_one_wrapper_raises_nothing():
    assert findings(play([retry("only")], DOWN, DOWN, "Done.")) == []


def test_an_outer_wrapper_that_never_had_to_retry_raises_nothing():
    assert findings(play([retry("outer"), retry("inner")], DOWN, DOWN, "Done.")) == []


@pytest.mark.parametrize("name", ["small", "large"])
def test_a_retry_around_a_fallback_or_inside_one_raises_nothing(name):
    def fallback():
        return ModelFallbackMiddleware(script(DOWN, DOWN, "Done.", name=name))

    for stack in ([retry("retry"), fallback()], [fallback(), retry("retry")]):
        runs = play(stack, DOWN)
        assert len(spans(runs[0], kind="model")) == 6
        assert findings(runs) == []


def test_best_of_three_around_reflection_or_a_retry_raises_nothing():
    @wrap_model_call
    def best(request, handler):
        return max((handler(request) for _ in range(3)), key=lambda each: each.result[0].text)

    @wrap_model_call
    def reflect(request, handler):
        draft = handler(request).result
        return handler(request.override(messages=[*request.messages, *draft]))

    assert findings(play([best, reflect])) == []
    assert findings(play([best, retry("retry")], DOWN, "A", DOWN, "B", "C")) == []


def until_json(request, handler):
    for _ in range(3):
        response = handler(request)
        if response.result[0].text.startswith("{"):
            break
    return response


def with_feedback(request, handler):
    response, left = handler(request), 2
    while left and "please" not in response.result[0].text:
        again = [*request.messages, *response.result, HumanMessage("Be polite.")]
        response, left = handler(request.override(messages=again)), left - 1
    return response


def once_more(request, handler):
    response = handler(request)
    if len(response.result[0].text) > 10:
        return response
    return handler(request)


@pytest.mark.parametrize(
    ("outer", "inner", "made"),
    [
        (until_json, until_json, "3 × 3 attempts made 9"),
        (with_feedback, until_json, "3 × 3 attempts made 9"),
        (once_more, with_feedback, "2 × 3 attempts made 6"),
        (until_json, lambda request, handler: until_json(request, handler), "3 × 3"),
    ],
)
def test_wrappers_that_ask_again_for_an_answer_they_dislike_multiply(outer, inner, made):
    stack = [wrap_model_call(outer, name="outer"), wrap_model_call(inner, name="validate")]
    assert made in only(play(stack, "No."), "retries_multiplied").message
    assert findings(play(stack[:1], "No.")) == []
    assert findings(play(stack, "No.", '{"say": "please"}')) == []


def test_asking_again_around_a_retry_of_errors_or_planned_calls_raises_nothing():
    @wrap_model_call
    def vote(request, handler):
        drafts = []
        while len(drafts) < 3:
            drafts.append(handler(request))
        return drafts[-1]

    @wrap_model_call
    def reflect(request, handler):
        draft = handler(request)
        if draft.result[0].tool_calls:
            return draft
        return handler(request.override(messages=[*request.messages, *draft.result]))

    checked = wrap_model_call(until_json)
    assert findings(play([checked, retry("retry")], DOWN, "No.", DOWN, "{}")) == []
    for planned in (vote, reflect):
        assert findings(play([checked, planned])) == findings(play([planned, checked])) == []


def test_a_retry_of_an_inner_wrappers_apology_multiplies():
    @wrap_model_call
    def insist(request, handler):
        response = handler(request)
        return handler(request) if "failed" in response.result[0].text else response

    runs = play([insist, ModelRetryMiddleware(initial_delay=0)], DOWN)
    assert "2 × 3" in only(runs, "retries_multiplied").message


@pytest.mark.parametrize(("spares", "multiplies"), [((0, 1), False), ((0, 0), True)])
def test_a_custom_fallback_among_models_of_one_name_is_no_retry(spares, multiplies):
    regions = [script(DOWN), script(DOWN)]

    @wrap_model_call
    def fallback(request, handler):
        for model in (request.model, *(regions[each] for each in spares)):
            with suppress(ConnectionError):
                return handler(request.override(model=model))
        raise DOWN

    for stack in ([retry("retry"), fallback], [fallback, retry("retry")]):
        found = findings(play(stack, DOWN, fails=ConnectionError))
        assert [each.code for each in found] == ["retries_multiplied"] * multiplies


def timed(run, **own_ms):
    """Give the run a clock of its own, so that the machine's speed decides nothing."""
    clock = 0

    def lay_out(span):
        nonlocal clock
        span.start.at, span.end.overhead = clock, 0
        clock += 0 if span.attempts else own_ms.get(span.name, 0) * 1000
        for attempt in span.attempts:
            attempt.start.at = clock
            for child in span.children:
                if child.start.attempt == attempt.start.attempt:
                    lay_out(child)
            attempt.end.at = clock
            clock += own_ms.get(span.name, 0) * 1000 * (attempt.end.status == "error")
        span.end.at = clock

    for root in run.roots:
        lay_out(root)
    run.end.at = clock
    return find(run)


def idle():
    return before_agent(lambda state, runtime: None, name="profile")


def test_a_slow_hook_is_given_with_its_own_time_and_how_often():
    [finding] = timed(play([idle()])[0], profile=300, large=100)
    assert (finding.code, finding.middleware) == ("slow_hook", ("profile",))
    assert "300 ms in 1 call" in finding.message
    assert "75% of the run" in finding.message


def test_a_hook_that_really_sleeps_is_found():
    @before_agent
    def sleeper(state, runtime):
        time.sleep(0.3)

    [run] = play([sleeper])
    run.end.at = run.spans[0].end.at
    assert [each.middleware for each in find(run)] == [("sleeper",)]


def test_a_quick_hook_a_small_share_and_a_slow_model_inside_raise_nothing():
    assert timed(play([idle()])[0], profile=90, large=10) == []
    assert timed(play([idle()])[0], profile=150, large=5000) == []
    assert timed(play([retry("retry")])[0], large=5000) == []


def test_back_off_is_named_as_such():
    [run] = play([ModelRetryMiddleware(initial_delay=0)], DOWN, DOWN, "Done.")
    [finding] = timed(run, ModelRetryMiddleware=200, large=10)
    assert "400 ms in 1 call on retry back-off" in finding.message


def test_quick_calls_that_add_up_are_slow_together():
    count = before_model(lambda state, runtime: None, name="count")
    [run] = play([count], *(calls("lookup", {"query": "a"}) for _ in range(5)), "Done.")
    [finding] = timed(run, count=60, large=10)
    assert "360 ms in 6 calls" in finding.message
    assert timed(run, count=40, large=10) == []


def test_a_model_with_fallbacks_of_its_own_goes_by_its_name():
    model = script(DOWN, name="small").with_fallbacks([script("Done.", name="tiny")])
    route = wrap_model_call(lambda r, handler: handler(r.override(model=model)), name="route")
    [run] = play([route], tools=[])
    assert [each.start.model for each in run.spans[0].attempts] == ["small"]
    assert [each.name for each in spans(run, kind="model")] == ["small", "tiny"]
