from django.urls import path

from tracer.web.compare import views

urlpatterns = [path("compare", views.compare_page, name="compare")]
