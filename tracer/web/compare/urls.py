from django.urls import path

from tracer.web.compare import views

urlpatterns = [path("compare", views.page, name="compare")]
