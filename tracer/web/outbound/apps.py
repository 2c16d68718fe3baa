from django.apps import AppConfig
from django.conf import settings
from django.core.signals import request_started


class OutboundConfig(AppConfig):
    name = "tracer.web.outbound"

    def ready(self) -> None:
        if settings.TRACER_OTLP_ENDPOINT:
            from tracer.store.signals import runs_changed
            from tracer.web.outbound import forwarding

            runs_changed.connect(forwarding.enqueue)
            # Workers and management commands load this app too. Only the web server sends.
            request_started.connect(forwarding.start)
