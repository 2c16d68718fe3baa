"""Replays, comparisons and checks, through a server's API."""

from functools import cache

from tests.support.waiting import until

EMAIL = "nora.quist@corp.example"


@cache
def thread_of(server, *texts, agent="lab"):
    """The id of a thread with these messages. Tests share it, so none may add to it."""
    thread = None
    for text in texts:
        thread = server.run(agent, text, thread)
    return thread["id"]


def compared(server, a, b):
    def finished():
        found = server.api.get("compare", params={"a": a, "b": b}).raise_for_status().json()
        return found["finished"] and found

    return until(finished, "the replay to end")


def replayed(server, thread, **asked):
    """Replay a thread. Returns the comparison, with the replay's id as `replay`."""
    reply = server.api.post(f"threads/{thread}/replay", json=asked)
    assert reply.status_code == 202, reply.text
    return compared(server, thread, reply.json()["id"]) | {"replay": reply.json()["id"]}


def report_of(server, check):
    def finished():
        found = server.api.get(f"checks/{check['id']}", params={"items": True}).json()
        return found["finished"] and found

    return until(finished, "the check to end")


def checked(server, **asked):
    reply = server.api.post("checks", json=asked)
    assert reply.status_code == 202, reply.text
    return report_of(server, reply.json())
