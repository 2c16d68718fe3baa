"""Erasing by value finds a thread by what the runner alone keeps about it."""

from dataclasses import dataclass

import pytest
from langchain.agents import middleware as lc
from langgraph.types import TracePolicy, omit_payload

import tracer
from tests.support.script import script
from tracer.runner import jobs, replays, saved_stacks, stacks
from tracer.runner.bulk import checks
from tracer.runner.bulk.models import Check
from tracer.runner.bulk.plans import Plan
from tracer.runner.models import Job, Launch
from tracer.store import erasure
from tracer.store.access import log


def test_a_thread_is_erased_by_an_argument_of_its_stack(bench):
    @tracer.middleware("greet")
    def greet(people: list[str]):
        return lc.before_agent(lambda state, runtime: None, name="greet")

    bench.agent(script())
    add = ['greet={"people": ["For\\nÉmile Quillon"]}']
    stack = stacks.edited(stacks.own("agent"), stacks.Edit(add=add))
    plain, greeted = bench.send("Hello"), bench.send("Hello", stack=stack)
    queued = replays.start(plain.thread, stack, replays.Options(), "ana")

    assert set(erasure.erase_value("émile quillon", "ana")) == {greeted.thread.id, queued.id}
    assert [job.thread for job in Job.objects.all()] == [plain.thread]
    assert [launch.run for launch in Launch.objects.all()] == plain.runs


def test_a_thread_is_found_by_a_context_or_decision_that_no_worker_has_taken(bench):
    bench.agent(script(), interrupt_before=["model"])
    waiting = bench.send("Hello").thread
    jobs.resume(waiting, {"note": "Ask Vollmer"}, "ana")
    queued = jobs.send("agent", "Hello", context={"user": "Quillon"}, author="ana").thread

    assert erasure.threads_holding("Quillon") == [queued]
    assert erasure.threads_holding("Vollmer") == [waiting]
    assert erasure.threads_holding("decision") == []


@dataclass
class Profile:
    name: str


def test_a_thread_is_found_by_state_that_a_policy_kept_from_its_recording(bench):
    class State(lc.AgentState):
        profile: Profile

    @lc.before_agent(state_schema=State)
    def identify(state, runtime):
        return {"profile": Profile("Quillon")} if state["messages"][0].text == "Me" else None

    identify.trace_policy = TracePolicy(process_outputs=omit_payload)
    bench.agent(script(), middleware=[identify])
    known, _ = bench.send("Me"), bench.send("Nobody")

    assert erasure.threads_holding("quillon") == [known.thread]


@pytest.mark.parametrize("by_page", [True, False])
def test_saved_stacks_and_checks_are_erased_by_an_argument(bench, api_as, client_as, by_page):
    def hiding(name):
        return stacks.Edit(add=[f'PIIMiddleware={{"pii_type": "name", "detector": "{name}"}}'])

    bench.agent(script())
    saves = [("was", "Quillon"), ("was", "Roth"), ("is", "Roth"), ("is", "Quillon")]
    for stack, name in saves:
        saved_stacks.save(stack, stacks.edited(stacks.own("agent"), hiding(name)), "ana")
    thread = bench.send("Hello").thread
    _, kept = (checks.start([thread], Plan(edit=hiding(n)), "ana") for n in ("Quillon", "Roth"))

    asked = {"value": "quillon", "reason": "Quillon asked"}
    if by_page:
        admin = client_as("admin")
        page = admin.post("/audit/erase", asked)
        assert "go too: is@2; is@1; was@1." in page.text
        admin.post("/audit/erase/confirm", asked | {"search": "of another tab"})
        assert len(saved_stacks.latest()) == 2
        admin.post("/audit/erase", asked)
        admin.post("/audit/erase/confirm", asked | {"search": page.context["search"]})
    else:
        reply = api_as("admin").post("/api/v1/audit/erasures", asked, "application/json")
        assert reply.json()["stacks"] == ["is@2", "is@1", "was@1"]

    assert [each.stack.label for each in saved_stacks.latest()] == ["was@2"]
    assert len(saved_stacks.versions("was")) == 1
    assert list(Check.objects.all()) == [kept]
    assert {entry.reason for entry in log.entries("erase")} == {"‹the erased value› asked"}
