import gc
import weakref

from tracer.web import garbage


class Request:
    def __init__(self):
        self.itself = self


def test_a_few_objects_in_a_cycle_are_freed_once_enough_work_was_done(monkeypatch):
    worked = [0.0]
    monkeypatch.setattr(garbage, "process_time", lambda: worked[0])
    monkeypatch.setattr(garbage, "_last", 0.0)
    gc.collect()
    request = weakref.ref(Request())

    garbage.collect()
    assert request() is not None

    worked[0] = 1.0
    garbage.collect()
    assert request() is None
