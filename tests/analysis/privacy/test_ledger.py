import re

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    after_model,
    before_agent,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.agents.middleware.pii import PIIDetectionError
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.types import TracePolicy, omit_payload

from tests.analysis.privacy.redactors import EMAIL, echo, replacing, rewriting, rows
from tests.support.openai_server import OpenAIServer, streams
from tests.support.played import play, resume
from tests.support.script import ask, calls, script
from tracer.analysis.privacy import leaks
from tracer.analysis.privacy.ledger import ledger, of
from tracer.analysis.privacy.masks import Masks
from tracer.analysis.privacy.notices import notices

SAID = f"Please reply to {EMAIL} today."


@pytest.mark.parametrize("strategy", ["redact", "mask", "hash"])
def test_a_value_that_was_redacted_in_time_reached_nothing(strategy):
    [row] = rows([PIIMiddleware("email", strategy=strategy)], echo, turns=[SAID, "And again"])
    [stop] = row.redactions
    assert (row.mask, row.verdict, row.reached) == ("‹email 1›", "redacted", [])
    assert (stop.name, stop.hook) == ("PIIMiddleware[email]", "before_model")
    assert (stop.strategy, stop.field) == (strategy, "user message")
    assert leaks.findings([row]) == []


def masking_guard(*, keeps_id):
    masker = script(lambda messages: messages[-1].text.replace("mlopez", "****"), name="small")

    @before_agent
    def guard(state, runtime):
        last = state["messages"][-1]
        masked = masker.invoke([last]).text
        return {"messages": [HumanMessage(masked, id=last.id if keeps_id else None)]}

    return guard


def test_a_masked_copy_beside_the_original_is_a_redaction_and_a_leak():
    turns = ["I can't open /home/mlopez/notes.txt"]
    [row] = rows([masking_guard(keeps_id=False)], lambda sent: sent[0].text, turns=turns)
    assert (row.type, row.middleware, row.verdict) == ("user_name", "guard", "leak")
    assert (row.reached, row.detectors) == (["model", "answer"], ["small"])
    [finding] = leaks.findings([row])
    assert (finding.code, finding.middleware) == ("redaction_leak", ("guard",))
    assert "the model (large) and the answer" in finding.message
    assert "left the original" in finding.message
    assert "mlopez" not in finding.message


def test_the_model_that_a_redactor_asks_is_its_detector_and_no_leak():
    [row] = rows([masking_guard(keeps_id=True)], echo, turns=["Open /home/mlopez/notes.txt"])
    assert (row.verdict, row.reached, row.detectors) == ("redacted", [], ["small"])


def test_an_email_in_a_text_block_is_redacted_and_one_in_tool_arguments_is_missed():
    turns = [ask([{"type": "text", "text": SAID}])]
    replies = calls("lookup", {"query": "bo@corp.example"}), "Done."
    missed, redacted = rows([PIIMiddleware("email")], *replies, turns=turns)
    assert (redacted.middleware, redacted.reached) == ("PIIMiddleware[email]", [])
    assert (missed.middleware, missed.verdict) == (None, "unredacted")
    assert "tool" in missed.reached


@pytest.mark.parametrize("summary_first", [True, False])
def test_a_summary_before_the_redactor_leaks_to_the_summary_model(summary_first):
    model = script("They talked.", name="summariser")
    stack = [SummarizationMiddleware(model, trigger=("messages", 3), keep=("messages", 1))]
    stack.insert(int(summary_first), PIIMiddleware("email"))
    history = [HumanMessage(SAID), AIMessage("Sure."), HumanMessage(f"Yes, {EMAIL}")]
    [row] = rows(stack, turns=[{"messages": history}])
    assert row.verdict == ("leak" if summary_first else "redacted")
    if summary_first:
        assert leaks.places(row.escapes) == "SummarizationMiddleware's model (summariser)"
        assert leaks.cause(row).advice == "Put PIIMiddleware[email] before SummarizationMiddleware."


def test_values_that_touch_chinese_are_found_though_the_middleware_misses_them():
    stack = [PIIMiddleware("email"), PIIMiddleware("credit_card")]
    found = rows(stack, turns=["电话13800138000，卡号4111111111111111，邮箱是li@corp.example"])
    assert [(row.type, row.middleware, row.reached) for row in found] == [
        (kind, None, ["model"]) for kind in ("phone", "credit_card", "email")
    ]


def test_a_block_is_listed_as_blocked():
    stack = [PIIMiddleware("badge", detector=r"B-\d+", strategy="block")]
    [row] = rows(stack, turns=["I am B-7741"], fails=PIIDetectionError)
    assert (row.mask, row.verdict, row.reached) == ("‹badge 1›", "blocked", [])
    assert (row.middleware, row.redactions[0].field) == ("PIIMiddleware[badge]", "user message")


def test_a_value_that_a_guard_turned_away_leaks_if_it_stays_in_the_history():
    @before_agent(can_jump_to=["end"])
    def pii_guard(state, runtime):
        if "@" in state["messages"][-1].text:
            return {"messages": [AIMessage("No.")], "jump_to": "end"}

    assert [row.verdict for row in rows([pii_guard], turns=[SAID])] == ["blocked"]
    assert [row.verdict for row in rows([pii_guard], turns=[SAID, "Sorry"])] == ["leak"]


def test_a_name_that_is_redacted_in_run_five_leaked_in_run_one():
    stack = [replacing("I am Zelda", "I am [NAME]")]
    [row] = rows(stack, turns=["Is Zelda in?", "b", "c", "d", "I am Zelda"])
    assert (row.mask, row.verdict) == ("‹name 1›", "leak")
    assert (row.escapes[0].run, row.redactions[0].run) == (1, 5)


def test_a_disclaimer_a_summary_and_a_corrected_word_are_not_redactions():
    stack = [
        replacing("recieve", "receive", name="spell"),
        SummarizationMiddleware(
            script("They talked."), trigger=("messages", 3), keep=("messages", 1)
        ),
        rewriting(
            lambda text: text.split("\n")[0] + "\n[AI] *Check this.*", "note", after_model, "ai"
        ),
    ]
    [row] = rows(stack, echo, turns=[f"I recieve at {EMAIL}", "Next", "More"])
    assert (row.verdict, row.redactions) == ("unredacted", ())


def test_a_state_key_is_redacted_by_a_placeholder_and_not_by_a_new_status():
    class Profile(AgentState):
        owner: str
        phase: str

    @before_model(state_schema=Profile)
    def redactor(state, runtime):
        return {"owner": "[NAME]", "phase": "STEP_1"}

    [row] = rows([redactor], turns=[ask("Let's start") | {"owner": "Ann", "phase": "start"}])
    assert (row.mask, row.redactions[0].field, row.verdict) == ("‹name 1›", "owner", "redacted")


def test_redactions_in_wrap_hooks_count_in_both_directions():
    @wrap_model_call
    def inward(request, handler):
        fresh = [HumanMessage(m.text.replace("Ann Lee", "<PERSON>")) for m in request.messages[:1]]
        return handler(request.override(messages=fresh + request.messages[1:]))

    @wrap_tool_call
    def around_tools(request, handler):
        result = handler(
            request.override(tool_call={**request.tool_call, "args": {"query": "***"}})
        )
        return result.model_copy(update={"content": result.text.replace("Found", "[VERB]")})

    replies = calls("lookup", {"query": "Q-77"}), "Done."
    found = rows([inward, around_tools], *replies, turns=["I am Ann Lee"])
    assert {(r.redactions[0].hook, r.redactions[0].field, r.verdict) for r in found} == {
        ("wrap_model_call", "user message", "redacted"),
        ("wrap_tool_call", "tool arguments", "leak"),  # The model's own call stays in its history.
        ("wrap_tool_call", "tool result", "redacted"),
    }


def test_a_message_that_is_redacted_in_place_counts():
    @before_model
    def in_place(state, runtime):
        state["messages"][-1].content = state["messages"][-1].text.replace("Ann", "[NAME]")

    [row] = rows([in_place], turns=["I am Ann"])
    assert (row.middleware, row.verdict) == ("in_place", "redacted")


def test_a_value_in_the_system_prompt_leaks_past_a_redactor_of_messages():
    @dynamic_prompt
    def profile(request):
        return f"The customer is {EMAIL.upper()}."

    [row] = rows([PIIMiddleware("email"), profile], turns=[SAID])
    assert row.verdict == "leak"
    assert leaks.cause(row).advice == "Redact the system prompt as well."


def test_a_card_that_reaches_a_tool_as_a_number_is_the_same_value():
    replies = calls("lookup", {"query": "x", "card": 4111111111111111}), "Done."
    [row] = rows([PIIMiddleware("credit_card")], *replies, turns=["Use 4111 1111 1111 1111"])
    assert (row.verdict, row.reached) == ("leak", ["model", "tool"])


def test_a_common_word_that_spells_a_redacted_name_is_no_leak():
    [row] = rows([replacing("Will", "[NAME]")], "I will help.", turns=["I am Will"])
    assert row.verdict == "redacted"


@pytest.mark.parametrize("in_time", [True, False])
def test_tokens_that_were_streamed_before_the_redactor_are_a_leak(in_time):
    late = replacing(EMAIL, "[EMAIL]", hook=after_model, role="ai")
    stack = [PIIMiddleware("email", apply_to_output=True) if in_time else late]
    with OpenAIServer(streams("Try al@", "corp.", "example now")) as server:
        [row] = rows(stack, model=server.model(), stream="messages")
    assert (row.streamed, row.reached) == (not in_time, [])
    assert row.verdict == ("redacted" if in_time else "leak")


def hidden(middleware):
    middleware.trace_policy = TracePolicy(process_inputs=omit_payload, process_outputs=omit_payload)
    return middleware


def test_what_a_hidden_hook_redacted_is_masked_and_its_row_says_unknown():
    masks = Masks()
    runs = play([hidden(replacing("Ann Lee", "[NAME]"))], turns=["I am Ann Lee"])
    [row] = ledger(runs, masks)
    assert (row.verdict, row.middleware) == ("unknown", "unknown")
    assert row.unknown == ("A policy hides what scrub changed.",)
    assert masks.text("Ann Lee") == "‹name 1›"
    [notice] = notices(runs[0], [])
    assert notice.message == "A TracePolicy omits the input and output of scrub in before_model."


def test_a_hidden_hook_that_changes_nothing_leaves_no_doubt():
    stack = [hidden(replacing("never", "there")), PIIMiddleware("email")]
    assert [row.verdict for row in rows(stack, turns=[SAID])] == ["redacted"]


def test_a_path_has_the_masked_text_before_and_after():
    book = of(play([PIIMiddleware("email")], turns=["x" * 300 + " " + SAID]), Masks())
    came, redacted = book.path(book.secrets[0])
    assert (came.event, came.field) == ("appeared", "user message")
    assert re.fullmatch("…x+ Please reply to ‹email 1› today.", redacted.before)
    assert redacted.after.endswith("reply to [REDACTED_EMAIL] today.")


def test_a_guards_stop_and_a_persons_decision_are_noticed():
    class Stop(AgentMiddleware):
        def after_agent(self, state, runtime):
            raise PermissionError(EMAIL)

    stack = [HumanInTheLoopMiddleware({"lookup": True}), Stop()]
    replies = calls("lookup", {"query": "x"}), "Done."
    runs = play(stack, *replies, turns=["Hi", resume("reject")], fails=PermissionError)
    assert [(each.kind, each.message) for each in notices(runs[1], runs[:1])] == [
        ("decision", "A person rejected a call of lookup."),
        ("block", "Stop raised PermissionError."),
    ]
