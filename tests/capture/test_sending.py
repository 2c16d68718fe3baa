import os
import subprocess
import sys
import textwrap

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

import tracer
from tests.capture.ingest_server import IngestServer
from tests.capture.stacks import parts, sent
from tests.support.script import ask, script
from tests.support.waiting import until
from tracer import home, limits
from tracer.capture import sender, session
from tracer.recording import wire

ONE = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def ingest(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACER_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("TRACER_URL", raising=False)
    monkeypatch.delenv("TRACER_TOKEN", raising=False)
    monkeypatch.setattr(session, "active", None)
    server = IngestServer()
    yield server
    server.status = 200
    server.answering.set()
    tracer.flush()
    server.close()


def spooled():
    return sorted(home.data_folder().glob("spool/*/*.batch"))


def program(ingest, source):
    preamble = """
        import tracer
        from langchain.agents import create_agent
        from tests.support.script import ask, script
        tracer.init()
        agent = create_agent(script(), name="own")
    """
    environment = os.environ | {"TRACER_URL": ingest.url, "TRACER_TOKEN": "token"}
    source = textwrap.dedent(preamble) + textwrap.dedent(source)
    subprocess.run([sys.executable, "-c", source], env=environment, check=True, timeout=240)


def test_importing_tracer_loads_neither_django_nor_langchain():
    check = "import sys, tracer; print({'django', 'langchain_core'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


@pytest.mark.parametrize("status", [503, 401, 429])
def test_recordings_wait_encrypted_while_the_server_is_down_and_arrive_once(ingest, status):
    ingest.status = status
    tracer.init(ingest.url, "token")
    create_agent(script()).invoke(ask("Mail li@corp.example"))
    assert tracer.flush(60) is False
    for path in spooled():
        with pytest.raises(wire.BadBatchError):
            wire.unpack_batch(path.read_bytes())

    ingest.status = 200
    assert tracer.flush(60) is True
    assert (len(ingest.whole_runs()), spooled()) == (1, [])
    assert len(set(ingest.bodies)) == len(ingest.bodies)


@pytest.mark.parametrize(
    ("watched", "other_pace"), [(True, "_UNWATCHED_PACE_SECONDS"), (False, "_PACE_SECONDS")]
)
def test_the_pace_follows_whether_a_page_is_open(ingest, monkeypatch, watched, other_pace):
    monkeypatch.setattr(sender, other_pace, 3600)
    ingest.watched = watched
    tracer.init(ingest.url, "token")
    agent = create_agent(script())
    agent.invoke(ask("One"))
    tracer.flush(60)
    agent.invoke(ask("Two"))
    until(lambda: len(ingest.whole_runs()) == 2, "the second run to arrive with no flush")


def test_a_server_that_hangs_holds_up_neither_the_agent_nor_flush(ingest):
    ingest.answering.clear()
    tracer.init(ingest.url, "token")
    create_agent(script()).invoke(ask("Hi"))
    assert tracer.flush(patience=0.1) is False
    assert spooled()
    ingest.answering.set()
    assert tracer.flush(60) or tracer.flush(60)
    assert len(ingest.whole_runs()) == 1


def test_a_local_server_that_starts_later_is_found(ingest):
    tracer.init()
    create_agent(script()).invoke(ask("Hi"))
    assert tracer.flush(60) is False
    home.announce(home.Server(ingest.url, "token"))
    assert tracer.flush(60) is True
    assert len(ingest.whole_runs()) == 1


def test_what_a_full_spool_drops_is_counted_and_its_content_is_sent_again(ingest, monkeypatch):
    monkeypatch.setattr(limits, "SPOOL_BYTES", 0)
    ingest.status = 503
    tracer.init(ingest.url, "token")
    agent = create_agent(script(), checkpointer=InMemorySaver())
    agent.invoke(ask("The first message."), ONE)
    tracer.flush(60)

    ingest.status = 200
    agent.invoke(ask("The second."), ONE)
    tracer.flush(60)
    events_a_run = sum(len(part.events) for part in parts(ingest.bodies))
    assert sum(wire.unpack_batch(body).dropped for body in ingest.bodies) == events_a_run
    assert b"The first message." in sent(ingest.bodies)


def test_content_that_the_server_lacks_is_sent_with_the_next_run(ingest):
    tracer.init(ingest.url, "token")
    agent = create_agent(script(), checkpointer=InMemorySaver())

    def first_is_sent_with(text):
        ingest.bodies.clear()
        agent.invoke(ask(text), ONE)
        tracer.flush(60)
        return b"First." in sent(ingest.bodies)

    assert first_is_sent_with("First.")
    ingest.forget = [parts(ingest.bodies)[0].thread]
    assert not first_is_sent_with("Second.")
    assert first_is_sent_with("Third.")


def test_forked_children_deliver_their_own_runs_and_exit_flushes(ingest):
    program(
        ingest,
        """
        import multiprocessing, os

        def task(number):
            agent.invoke(ask(f"Task {number}"))

        task("before the forks")
        forking = multiprocessing.get_context("fork")
        with forking.Pool(2, maxtasksperchild=1) as pool:
            pool.map(task, range(7), chunksize=1)
        if not (child := os.fork()):
            task("in a bare fork")
            os._exit(0)
        os.waitpid(child, 0)
        task("last")
        """,
    )
    assert len(ingest.whole_runs()) == 10


def test_a_process_that_a_hook_forks_records_runs_of_its_own(ingest):
    program(
        ingest,
        """
        import multiprocessing
        from langchain.agents.middleware import before_model

        def work():
            script().invoke("A call that belongs to no run")
            agent.invoke(ask("In the child"))

        @before_model
        def forks(state, runtime):
            child = multiprocessing.get_context("fork").Process(target=work)
            child.start()
            child.join()

        create_agent(script(), middleware=[forks], name="parent").invoke(ask("In the parent"))
        """,
    )
    numbered = [
        (part.run, seq)
        for part in parts(ingest.bodies)
        for seq, _ in enumerate(part.events, part.seq)
    ]
    assert len(numbered) == len(set(numbered))
    assert len(ingest.whole_runs()) == 2


def test_a_later_program_delivers_what_an_earlier_one_spooled(ingest):
    ingest.status = 503
    program(ingest, "agent.invoke(ask('Hi'))")
    ingest.status = 200
    tracer.init(ingest.url, "token")
    assert tracer.flush(60) is True
    assert len(ingest.whole_runs()) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "http://127.0.0.1:9"}, "no token"),
        ({"url": "ftp://127.0.0.1", "token": "t"}, "must be like http"),
        ({"sample": 50}, "0 to 1"),
    ],
)
def test_bad_options_are_refused_with_their_cause(ingest, options, cause):
    with pytest.raises(ValueError, match=cause):
        tracer.init(**options)
