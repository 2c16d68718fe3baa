"""The Celery application. Only a worker imports the tasks, and with them LangChain."""

import os

from celery import Celery

WORK_TASK = "tracer.work"
TIDY_TASK = "tracer.tidy"

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tracer.settings")

app = Celery("tracer")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.beat_schedule = {"tidy": {"task": TIDY_TASK, "schedule": 60, "options": {"expires": 60}}}
