from django.apps import AppConfig


class RunnerConfig(AppConfig):
    name = "tracer.runner"
    default_auto_field = "django.db.models.BigAutoField"
