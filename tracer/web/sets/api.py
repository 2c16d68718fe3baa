from ninja import Router, Schema, Status

from tracer.runner.bulk import checks, sets
from tracer.runner.bulk.models import ThreadSet
from tracer.runner.bulk.plans import Plan
from tracer.web.access.guards import Request, allow
from tracer.web.sets.schemas import CheckReport, CheckRequest, SetDetail, SetRequest, SetSummary

router = Router()


class SetSummaries(Schema):
    items: list[SetSummary]


class CheckReports(Schema):
    items: list[CheckReport]


@router.get("/sets", auth=allow("read"), response=SetSummaries)
def list_sets(request: Request) -> SetSummaries:
    return SetSummaries(items=[SetSummary.of(*each) for each in sets.saved()])


@router.post("/sets", auth=allow("run"), response={201: SetDetail})
def save_set(request: Request, asked: SetRequest) -> Status[SetDetail]:
    """Save threads of one agent under a name. A set that has the name gains them."""
    return Status(201, _detail(sets.save(asked.name, asked.chosen(), request.actor.name)))


@router.get("/sets/{name}", auth=allow("read"), response=SetDetail)
def get_set(request: Request, name: str) -> SetDetail:
    return _detail(sets.get(name))


@router.delete("/sets/{name}", auth=allow("run"), response={204: None})
def delete_set(request: Request, name: str) -> Status[None]:
    """Forget a set. Its threads and checks stay."""
    sets.get(name).delete()
    return Status(204, None)


@router.delete("/sets/{name}/threads/{thread_id}", auth=allow("run"), response={204: None})
def remove_thread(request: Request, name: str, thread_id: str) -> Status[None]:
    sets.get(name).threads.remove(*sets.picked([thread_id]))
    return Status(204, None)


@router.get("/checks", auth=allow("read"), response=CheckReports)
def list_checks(request: Request) -> CheckReports:
    """The latest checks."""
    return CheckReports(items=[CheckReport.of(check) for check, _ in checks.recent()])


@router.post("/checks", auth=allow("run"), response={202: CheckReport})
def start_check(request: Request, asked: CheckRequest) -> Status[CheckReport]:
    """Replay many threads, each with its own stack edited, and compare each with its original."""
    saved = sets.get(asked.set) if asked.set.strip() else None
    threads = list(sets.members(saved)[: asked.last]) if saved else asked.chosen()
    plan = Plan(edit=asked.edit(), options=asked.options())
    return Status(202, CheckReport.of(checks.start(threads, plan, request.actor.name, saved)))


@router.get("/checks/{check_id}", auth=allow("read"), response=CheckReport)
def get_check(request: Request, check_id: str, items: bool = False) -> CheckReport:
    """The progress so far. With `items`, the outcome of each thread too."""
    return CheckReport.of(checks.get(check_id), with_items=items)


@router.post("/checks/{check_id}/cancel", auth=allow("run"), response=CheckReport)
def cancel_check(request: Request, check_id: str) -> CheckReport:
    check = checks.get(check_id)
    checks.cancel(check)
    return CheckReport.of(check)


def _detail(saved: ThreadSet) -> SetDetail:
    ids = list(sets.members(saved).values_list("id", flat=True))
    return SetDetail.of(saved, len(ids)).model_copy(update={"threads": ids})
