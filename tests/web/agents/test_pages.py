import random
from itertools import combinations

import pytest
from langchain.agents.middleware import after_model, before_model

from tests.store.stored import store
from tests.support.played import play, retry
from tracer.recording.agents import HOOKS, AgentCode, HookCode, MiddlewareCode
from tracer.runner import catalog
from tracer.web.agents.diagram import lay_out


def idle(hook, name, *targets):
    return hook(lambda state, runtime: None, name=name, can_jump_to=list(targets))


def stack():
    return [
        idle(after_model, "last", "model", "tools"),
        retry("outer"),
        idle(before_model, "first", "end"),
        idle(after_model, "<review>"),
        retry("inner"),
    ]


def test_the_diagram_reads_downwards_in_the_order_that_the_hooks_really_ran():
    [run] = play(stack())
    drawing = lay_out(run.agent)
    boxes = [box for box in drawing.boxes if box.kind in ("hook", "layer", "call")]
    names = [box.name for box in sorted(boxes, key=lambda box: box.y) if box.name != "lookup"]
    assert names == [span.name for span in run.spans]
    assert {edge.title for edge in drawing.edges if edge.title} == {
        "first.before_model can jump to end",
        "last.after_model can jump to model",
        "last.after_model can jump to tools",
    }


@pytest.mark.parametrize("size", [0, 1, 5, 100])
def test_any_stack_fits_its_drawing_and_no_two_labels_collide(size):
    rng = random.Random(size)
    hooks = [{hook: HookCode() for hook in rng.sample(HOOKS, 3)} for _ in range(size)]
    middleware = tuple(
        MiddlewareCode("m" * rng.randint(1, 60) + str(n), hooks=each)
        for n, each in enumerate(hooks)
    )
    drawing = lay_out(AgentCode("a", "large", ("lookup",) * (size > 1), middleware))
    for box in drawing.boxes:
        assert 0 <= box.x < box.x + box.width <= drawing.width
        assert 0 <= box.y < box.y + box.height <= drawing.height
    for a, b in combinations(drawing.boxes, 2):
        assert abs(a.text_at[1] - b.text_at[1]) >= 14 or a.x + a.width < b.x or b.x + b.width < a.x


def test_an_agent_from_another_program_is_drawn_from_its_latest_run(client_as):
    store("Hello", middleware=stack(), name="shop/eu 1")
    client = client_as("developer")
    assert 'href="/agents/shop%2Feu%201"' in client.get("/agents").text
    page = client.get("/agents/Shop%2FEU%201").text
    assert "&lt;review&gt;" in page
    assert "<review>" not in page
    assert "Start a thread" not in page
    detail = client.get("/api/v1/agents/shop%2Feu%201").json()
    assert (detail["registered"], detail["runs"]) == (False, 1)
    assert [each["middleware"] for each in detail["hooks"]] == [
        "first",
        "outer",
        "inner",
        "<review>",
        "last",
    ]


def test_code_that_failed_to_load_is_shown_with_its_traceback(client_as):
    error = catalog.LoadError("shop.py", "No module named 'stripe'", "line 3, in <module>")
    catalog.publish("worker", catalog.Catalog(errors=(error,)))
    client = client_as("auditor")
    assert "line 3, in &lt;module&gt;" in client.get("/agents").text
    assert client.get("/api/v1/agents").json()["load_errors"][0]["source"] == "shop.py"


def test_only_those_who_may_run_get_the_form_and_an_unknown_name_lists_the_known(client_as):
    catalog.publish("worker", catalog.Catalog((catalog.Agent("shop", AgentCode("shop")),)))
    assert "Start a thread" in client_as("developer").get("/agents/shop").text
    assert "Start a thread" not in client_as("auditor").get("/agents/shop").text
    reply = client_as("auditor").get("/api/v1/agents/shoe")
    assert reply.status_code == 404
    assert reply.json()["detail"].endswith("There are: shop.")
