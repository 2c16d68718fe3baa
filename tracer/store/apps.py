from django.apps import AppConfig


class StoreConfig(AppConfig):
    name = "tracer.store"
    default_auto_field = "django.db.models.BigAutoField"
