"""The ASGI application: static files, Django and sockets."""

import os
from pathlib import Path

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from django.apps import apps
from django.conf import settings
from django.urls import get_resolver
from servestatic import ServeStaticASGI

from tracer.web import features, garbage
from tracer.web.handler import PooledHandler


def _build() -> ProtocolTypeRouter:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tracer.settings")
    django.setup(set_prefix=False)
    # These import models, so they follow the set-up.
    from tracer.web.access.guards import socket_guard
    from tracer.web.bodies import bounded

    # Importing every view now makes a broken install fail at the start, not at a request.
    get_resolver().check()
    http = ServeStaticASGI(
        bounded(PooledHandler()), autorefresh=settings.DEBUG, max_age=0 if settings.DEBUG else 60
    )
    for folder in (*settings.STATICFILES_DIRS, Path(apps.get_app_config("ninja").path, "static")):
        http.add_files(folder, settings.STATIC_URL)
    sockets = [
        url for module in features.modules("routing") for url in module.websocket_urlpatterns
    ]
    return ProtocolTypeRouter({"http": http, "websocket": socket_guard(URLRouter(sockets))})


application = _build()
garbage.settle()
