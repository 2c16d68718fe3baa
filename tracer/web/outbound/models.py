from django.db import models

from tracer.store.models import Run


class Delivery(models.Model):
    """A run on its way to the OTLP collector. The row stays, so that no run is sent twice."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    due = models.DateTimeField(null=True, db_index=True)
    """When to try next; None once it is delivered or refused."""
    attempts = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"delivery of {self.pk}"
