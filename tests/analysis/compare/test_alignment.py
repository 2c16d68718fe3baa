import random

import pytest
from langchain.agents.middleware import wrap_tool_call

from tests.analysis.compare.takes import appends, guard, idle, looks_up, thread, trim
from tests.support.script import calls, script
from tracer.analysis.compare.alignment import align
from tracer.analysis.compare.identity import Identities
from tracer.analysis.compare.steps import courses_of


@wrap_tool_call
def watch(request, handler):
    return handler(request)


def rows_of(a, b):
    return align(*courses_of(a[0].read(), b[0].read(), (Identities(), Identities())))


def lines(a, b):
    first, second = ({span.id: span.name for span in side[0].read().spans} for side in (a, b))
    return [(first.get(row.a), second.get(row.b), row.state) for row in rows_of(a, b)]


def test_calls_stay_side_by_side_when_the_stacks_differ():
    brief = appends("brief", "Be brief.")
    assert lines(thread(idle, model=script()), thread(brief, model=script())) == [
        ("idle", None, "idle"),
        (None, "brief", "different"),
        ("large", "large", "different"),
    ]


def test_an_extra_turn_of_the_loop_stands_alone():
    once = thread(idle, model=script("Done."))
    twice = thread(idle, model=script(calls("lookup", {"query": "a"}), "Done."))
    assert lines(once, twice) == [
        ("idle", "idle", "same"),
        ("large", "large", "different"),
        (None, "lookup", "different"),
        (None, "idle", "idle"),
        (None, "large", "different"),
    ]


def test_a_tool_call_meets_the_one_with_its_arguments():
    both, one = thread(watch, model=looks_up("a", "b")), thread(watch, model=looks_up("b"))
    spans = {span.id: span for span in both[0].read().spans}
    shared = [spans[row.a] for row in rows_of(both, one) if None not in (row.a, row.b)]
    assert [span.input["args"] for span in shared if "args" in span.input] == [{"query": "b"}] * 2


def test_hooks_in_another_order_are_marked_as_moved():
    states = [state for *_, state in lines(thread(idle, trim), thread(trim, idle))]
    assert set(states) == {"same", "moved"}


def test_a_row_names_the_fields_that_a_call_was_sent_differently():
    rows = rows_of(thread(model=script()), thread(appends("brief", "Be brief."), model=script()))
    assert rows[-1].fields == ("system",)


@pytest.mark.parametrize("seed", range(8))
def test_every_span_of_both_runs_is_in_exactly_one_row(seed):
    chance = random.Random(seed)
    offered = [idle, trim, watch, guard, appends("brief", "Be brief."), appends("kind", "Be kind.")]
    a, b = (
        thread(*chance.sample(offered, 3), model=looks_up(*chance.sample("abcd", 2))) for _ in "ab"
    )
    rows = rows_of(a, b)
    for side, shown in ((a, [row.a for row in rows]), (b, [row.b for row in rows])):
        ids = [span.id for span in side[0].read().spans]
        assert sorted(each for each in shown if each is not None) == sorted(ids)
