from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "tracer.store.audit"
    default_auto_field = "django.db.models.BigAutoField"
