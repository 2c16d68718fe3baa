from django.urls import re_path

from tracer.web.live.sockets import Watcher
from tracer.web.live.wakeups import EVERYTHING

websocket_urlpatterns = [
    re_path(rf"^live/(?P<topic>{EVERYTHING}|[0-9a-f]{{32}})\Z", Watcher.as_asgi()),
]
