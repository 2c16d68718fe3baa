from django.apps import AppConfig


class RunnerConfig(AppConfig):
    name = "tracer.runner"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from tracer.runner import holdings
        from tracer.store import holders

        holders.elsewhere.add(holdings.texts)
