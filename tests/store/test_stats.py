import random
from datetime import timedelta

import pytest
from django.utils import timezone
from msgspec import Raw

from tests.store.stored import (
    batch,
    deliver,
    parts,
    questions,
    redactor,
    replay,
    store,
    talk,
)
from tracer.analysis.summary import HookUse, Summary
from tracer.recording import wire
from tracer.store import erasure, stats
from tracer.store.reports import Report
from tracer.store.totals import Totals

pytestmark = pytest.mark.django_db
HOOK = ("names", "before_model")


def started_ago(age, text):
    [body] = talk(text)
    [part] = parts(body)
    [start] = wire.read_events(part.events[:1])
    start.epoch -= age // timedelta(microseconds=1)
    part.events[0] = Raw(wire.encode(start))
    return deliver([batch(part, like=body)])


def test_totals_count_originals_only_and_lose_what_is_erased():
    thread = store("Quillon", "Thanks", middleware=[redactor("Quillon")])
    replay(thread, "Quillon", middleware=[redactor("Quillon")])
    store("Hello", name="billing")

    total = stats.collect(agent="support").total
    assert (total.runs, total.hooks[HOOK].calls, total.hooks[HOOK].changed) == (2, 2, 1)
    assert stats.collect().total.models["large"].input_tokens == 30
    assert {name: each.runs for name, each in stats.agents().items()} == {
        "billing": 1,
        "support": 2,
    }

    erasure.erase([thread], "ana")
    assert stats.collect(agent="support").total == Totals()


def test_a_range_counts_the_same_runs_that_its_filter_lists():
    for hours in (0, 3, 50):
        started_ago(timedelta(hours=hours), f"{hours} hours ago")

    day = stats.collect(timezone.now() - timedelta(days=1))

    assert [each.runs for each in day.series.values()] == [1, 1]
    assert day.total.runs == len(questions(since=day.since.isoformat())) == 2
    daily = stats.collect(step=timedelta(days=1)).series
    assert sum(each.runs for each in daily.values()) == 3
    assert {start.hour for start in daily} == {0}
    assert 3 * 3600 <= stats.ingest_lag() < 4 * 3600


def test_a_percentile_never_exceeds_the_total_and_that_of_one_call_is_exact():
    def use(*times):
        report = Report(Summary(hooks=(HookUse(*HOOK, len(times), own_us=list(times)),)))
        return Totals.of(report).hooks[HOOK]

    for time in range(2000):
        assert use(time).percentile(0.5) == use(time).percentile(0.95) == time
        assert use(0, time).percentile(0.95) <= time


def test_percentiles_of_added_totals_are_near_the_true_ones():
    rng = random.Random(0)
    times = [[round(rng.lognormvariate(7, 2)) + 20 for _ in range(50)] for _ in range(40)]
    total = Totals()
    for own in times:
        total.add(Totals.of(Report(Summary(hooks=(HookUse(*HOOK, len(own), own_us=own),)))))

    ordered = sorted(time for own in times for time in own)
    for share in (0.5, 0.95):
        true = ordered[round(share * len(ordered)) - 1]
        assert total.hooks[HOOK].percentile(share) == pytest.approx(true, rel=0.05)
