"""The page of one check."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from tracer.runner.bulk import checks
from tracer.runner.bulk.models import Outcome
from tracer.store.models import storable
from tracer.web.access.guards import Request, needs
from tracer.web.sets.listing import openings, page_of

_ALWAYS_COUNTED = (
    Outcome.UNCHANGED,
    Outcome.CHANGED,
    Outcome.DIVERGED,
    Outcome.BLOCKED,
    Outcome.LEAKING,
)


@needs("read")
@require_safe
def check_page(request: Request, check_id: str) -> HttpResponse:
    check = checks.get(check_id)
    progress = checks.progress(check)
    trials = checks.trials(check)
    if outcome := request.GET.get("outcome"):
        trials = trials.filter(outcome=storable(outcome))
    if "middleware" in request.GET:
        trials = trials.filter(middleware=storable(request.GET.get("middleware", "")))
    page = page_of(trials.select_related("thread"), request)
    first_runs = openings(trial.thread for trial in page)
    questions = {thread: row.summary.question for thread, row in first_runs.items()}
    others = [each for each in Outcome if progress.counts[each] and each != Outcome.PENDING]
    context = {
        "check": check,
        "progress": progress,
        "counts": {each: progress.counts[each] for each in (*_ALWAYS_COUNTED, *others)}.items(),
        "causes": checks.causes(check),
        "page": page,
        "trials": [(trial, questions.get(trial.thread_id) or trial.thread_id) for trial in page],
        "everything": request.path if outcome else "",
    }
    return render(request, "sets/check.html", context)
