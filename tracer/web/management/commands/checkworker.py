import socket
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.utils import timezone

from tracer import limits
from tracer.runner.models import Worker


class Command(BaseCommand):
    help = "Exit with 0 if a worker on this host has a fresh heartbeat. For health checks."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        lately = timezone.now() - timedelta(seconds=limits.SILENT_WORKER_SECONDS)
        here = Worker.objects.filter(name__startswith=f"{socket.gethostname()}-", retired=False)
        if not here.filter(heartbeat__gt=lately).exists():
            raise CommandError("No worker on this host has reported lately.")
