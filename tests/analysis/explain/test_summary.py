import pytest
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelFallbackMiddleware,
    ModelRetryMiddleware,
    before_agent,
    wrap_model_call,
)
from langchain_core.messages import AIMessage

from tests.support.played import play, retry, spans
from tests.support.script import calls, script
from tracer.analysis import pricing
from tracer.analysis.changes import chips
from tracer.analysis.findings import find
from tracer.analysis.summary import summarize
from tracer.recording.events import Usage

DOWN = ConnectionError("down")


def summary(*arguments, **options):
    return summarize(play(*arguments, **options)[-1])


def test_a_plain_run_adds_up_its_calls_and_tokens():
    found = summary([], calls("lookup", {"query": "a"}), "Done.", turns=["Where?"])
    assert (found.outcome, found.question, found.answer, found.route) == (
        "Answered",
        "Where?",
        "Done.",
        "large",
    )
    assert (found.model_calls, found.tool_calls, found.tokens) == (2, 1, 30)
    assert (found.cost, found.unpriced) == (None, 2)


def test_a_guard_that_ends_the_run_is_named_and_its_model_does_not_answer():
    @before_agent(can_jump_to=["end"])
    def guard(state, runtime):
        script("yes", name="judge").invoke("Is it bad?")
        return {"jump_to": "end"}

    found = summary([guard])
    assert (found.outcome, found.by, found.answer) == ("Stopped by guard", "guard", "")
    assert (found.model_calls, found.answering_models) == (1, ())
    assert [(use.calls, use.jumps) for use in found.hooks] == [(1, 1)]


def test_three_attempts_around_a_fallback_show_both_models():
    fallback = ModelFallbackMiddleware(script(DOWN, DOWN, "Done.", name="small"))
    found = summary([retry("retry"), fallback], DOWN)
    assert (found.outcome, found.route) == ("Recovered after 5 failures", "large → small")
    assert [(use.model, use.calls, use.errors) for use in found.models] == [
        ("large", 3, 3),
        ("small", 3, 2),
    ]


@pytest.mark.parametrize("replies", [(DOWN, "Done."), (calls("lookup", {"query": "a"}), DOWN)])
def test_a_model_that_shared_the_calls_is_added_to_the_requested_one(replies):
    spare = script(calls("lookup", {"query": "a"}) if replies[0] is DOWN else "Done.", name="small")
    assert summary([ModelFallbackMiddleware(spare)], *replies).route == "large + small"


def test_an_apology_in_place_of_an_answer_is_no_recovery():
    found = summary([ModelRetryMiddleware(initial_delay=0)], DOWN)
    assert found.outcome == "ModelRetryMiddleware gave up after 3 failures"


def test_a_short_circuit_is_named():
    cache = wrap_model_call(lambda request, handler: AIMessage("Cached."), name="cache")
    assert summary([cache]).outcome == "Answered by cache"


def test_a_pause_is_outside_errors_and_latencies():
    found = summary([HumanInTheLoopMiddleware({"lookup": True})], calls("lookup", {"query": "a"}))
    assert found.outcome == "Waiting for approval"
    assert [(use.calls, use.errors, use.own_us) for use in found.hooks] == [(1, 0, [])]


def test_an_error_is_charged_to_where_it_was_raised_whatever_its_text():
    @wrap_model_call
    def broken(request, handler):
        raise RuntimeError("GraphInterrupt")

    found = summary([retry("outer"), broken], fails=RuntimeError)
    assert found.outcome == "Failed in broken: RuntimeError"
    assert {use.middleware: use.errors for use in found.hooks} == {"outer": 0, "broken": 1}
    assert (
        summary([retry("outer")], DOWN, fails=OSError).outcome
        == "Failed in model large: ConnectionError"
    )


def test_a_running_run_says_where_it_is():
    [run] = play([retry("retry")])
    run.end = run.spans[0].end = run.spans[0].attempts[0].end = run.spans[1].end = None
    found = summarize(run)
    assert (found.code, found.now, found.now_span) == (
        "running",
        "Calling model large",
        run.spans[1].id,
    )


@pytest.mark.parametrize("name", ["gpt-4o-mini", "openai/gpt-4o-mini"])
def test_a_known_model_is_priced_with_its_cached_tokens(name):
    [run] = play([], model=script(name=name))
    [call] = spans(run, kind="model")
    call.end.usage = Usage(input=1_000_000, output=1_000_000, cache_read=500_000)
    assert pricing.cost(call) == summarize(run).cost == pytest.approx(0.075 + 0.0375 + 0.6)


def test_a_window_on_a_long_thread_is_summed_up_without_reading_what_it_dropped():
    @wrap_model_call
    def window(request, handler):
        return handler(request.override(messages=request.messages[-2:]))

    [run] = play([window], turns=[{"messages": [f"old {n}" for n in range(300)]}])
    fetch, fetched = run.contents.fetch, []
    run.contents.fetch = lambda digest: fetched.append(digest) or fetch(digest)
    assert (chips(run.spans[0]), find(run)) == (["−298 messages"], [])
    assert len(fetched) < 20


def test_checking_a_run_that_neither_paused_nor_failed_reads_no_earlier_run():
    class Untouchable:
        def __len__(self):
            return 500

    assert find(play([retry("retry")], turns=["One", "Two"])[-1], Untouchable()) == []
