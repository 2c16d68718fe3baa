"""The Celery application. Others only send to it: its tasks are imported by workers."""

import os

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

WORK_TASK = "tracer.work"
VET_TASK = "tracer.vet"
TIDY_TASK = "tracer.tidy"

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tracer.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # Django's checks would import every page.
TRANSPORT_ALIASES["filesystem"] = "tracer.runner.broker:Transport"

app = Celery("tracer", include=["tracer.runner.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.beat_schedule = {"tidy": {"task": TIDY_TASK, "schedule": 60, "options": {"expires": 60}}}
