from django.urls import path

from tracer.web.middleware import views

urlpatterns = [path("middleware", views.middleware_page)]
