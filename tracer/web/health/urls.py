from django.urls import path

from tracer.web.health import views

urlpatterns = [
    path("healthz", views.ready),
    path("livez", views.alive),
    path("metrics", views.metrics),
]
