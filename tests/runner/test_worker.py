"""Through a real Celery worker."""

import pytest

from tests.support.openai_server import calls
from tests.support.waiting import until

CONVERSATIONS = {
    "support": [
        "Where is order A-1001? I am ann@corp.example.",
        "hack",
        "Please refund order A-1002",
    ],
    "hr-assistant": ["What is the salary of Sam?"],
    "metered": ["Where is order A-1001?", "Thanks."],
    "editor": ["Where is order A-1003?"],
    "privacy-block": ["Hello", "I am ann@corp.example."],
    "privacy-mask": ["I can't open /home/mlopez/notes.txt"],
    "careless": ["Where is order A-1001?", "Thanks."],
    "flaky": ["Where is order A-1001?"],
    "leaky": ["I can't open /home/mlopez/notes.txt"],
}
CONTEXTS = {"hr-assistant": {"name": "Ann", "role": "manager"}}


def settled(server, thread):
    until(lambda: not server.api.get(f"threads/{thread['id']}/progress").json()["busy"])
    return server.thread(thread)


def replayed(server, thread, **options):
    reply = server.api.post(f"threads/{thread['id']}/replay", json=options)
    assert reply.is_success, reply.text
    replay = settled(server, reply.json())
    return replay, server.api.get("compare", params={"a": thread["id"], "b": replay["id"]}).json()


def sources(thread):
    spans = (span for run in thread["runs"] for span in run["spans"])
    return {span["source"] for span in spans if span["kind"] in ("model", "tool")}


@pytest.mark.parametrize("agent", CONVERSATIONS)
def test_every_example_replays_identically(server, agent):
    thread = None
    for text in CONVERSATIONS[agent]:
        thread = server.run(agent, text, thread, context=CONTEXTS.get(agent))
    if thread["runs"][-1]["status"] == "waiting":
        server.api.post(f"threads/{thread['id']}/resume", json={"decision": "approve"})
    assert {run["status"] for run in settled(server, thread)["runs"]} <= {"completed", "waiting"}

    replay, comparison = replayed(server, thread)

    assert comparison["identical"], comparison
    assert sources(replay) == {"recorded"}


def test_a_thread_survives_a_restart_and_replays_with_its_model_gone(start_server, openai):
    server = start_server(env=openai.environment())
    openai.script(
        calls("look_up_order", {"order_id": "A-1001"}), "It has shipped.", "You're welcome."
    )
    thread = settled(server, server.send("support", "Where is A-1001?"))
    for junk, text in (("1_a.celery.msg", ""), ("2_b.celery.msg", "{")):
        (server.data / "broker" / junk).write_text(text)  # As after a power cut.
    server.stop()
    server.start()
    thread = server.run("support", "Thanks.", thread)
    assert "It has shipped." in str(openai.requests[-1])

    replay, comparison = replayed(server, thread)
    assert comparison["identical"], comparison
    assert (sources(replay), len(openai.requests)) == ({"recorded"}, 3)


EDITED = """
import tracer
from example_models import large
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt

@dynamic_prompt
def tone(request):
    return "Be {tone}."

tracer.agent("edited")(lambda: create_agent(large(), middleware=[tone]))
"""


def test_a_replay_straight_after_an_edit_runs_the_new_code(start_server, tmp_path):
    file = tmp_path / "edited.py"
    file.write_text(EDITED.format(tone="kind"))
    server = start_server("--agents", file)
    thread = settled(server, server.send("edited", "Hello"))
    file.write_text(EDITED.format(tone="curt"))
    _, comparison = replayed(server, thread)
    assert comparison["first_difference"]["middleware"] == "tone"


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        ('{"first": -1, "last": 5}', {"entries.0.first": "ValueError: first cannot be negative"}),
        ('{"first": 11}', {"entries.0.first": "ValueError: It would be empty"}),
        ('{"first": 2, "last": 1}', {"entries.0": "ValueError: It would be empty"}),
    ],
)
def test_what_a_constructor_refuses_is_said_before_anything_is_queued(server, arguments, fields):
    thread = server.run("ready-made", "Hi")
    reply = server.api.post(f"threads/{thread['id']}/replay", json={"add": [f"window={arguments}"]})
    assert (reply.is_client_error, reply.json()["fields"]) == (True, fields)


def test_an_agent_a_model_and_a_decorated_hook_can_be_registered_as_they_are(server):
    thread = server.run("ready-made", "Hi")
    replay, comparison = replayed(server, thread, add=["terse", 'window={"last": 3}'])
    assert replay["runs"][0]["stack"] == ["terse", "Window"]
    assert comparison["first_difference"]["middleware"] == "terse"
    assert replayed(server, thread, model="ready-made")[1]["identical"]
