"""Every feature's pages, and the API."""

from django.urls import include, path

from tracer.web import features, refusals
from tracer.web.api import api

urlpatterns = [
    path("api/v1/", api.urls),
    *(path("", include(module)) for module in features.modules("urls")),
]

handler400 = refusals.bad_request
handler403 = refusals.forbidden
handler404 = refusals.not_found
handler500 = refusals.server_error
