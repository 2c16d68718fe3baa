"""Asking a worker whether a registered middleware takes its arguments."""

from types import SimpleNamespace

from tracer.runner import catalog, vetting
from tracer.runner.orders import Entry


def test_silence_is_remembered_only_for_a_while(transactional_db, monkeypatch):
    now, asked = [0.0], []

    def send_task(name, rows, **options):
        asked.append(name)
        if len(asked) > 1:
            vetting.answer(rows[0], lambda question: "limit must be positive")

    def problems():
        return vetting.problems("agent", Entry("cap", "cap", {"limit": -1}))

    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=lambda _: now.append(now.pop() + 1))
    monkeypatch.setattr(vetting, "time", clock)
    monkeypatch.setattr(vetting.app, "send_task", send_task)
    monkeypatch.setattr(catalog, "worker_ready", lambda: True)
    assert (problems(), problems(), len(asked)) == ({}, {}, 1)
    now[0] += 60
    assert problems() == {"limit": "limit must be positive"}
