from django.apps import AppConfig


class BulkConfig(AppConfig):
    name = "tracer.runner.bulk"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from tracer.runner import queue
        from tracer.runner.bulk import feeding

        queue.job_finished.connect(feeding.on_job_finished)
