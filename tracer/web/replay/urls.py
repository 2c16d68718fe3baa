from django.urls import path

from tracer.web.replay import views

urlpatterns = [
    path("threads/<str:thread_id>/replay", views.replay, name="replay"),
    path("threads/<str:thread_id>/matters", views.matters, name="matters"),
]
