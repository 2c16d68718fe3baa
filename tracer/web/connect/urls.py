from django.urls import path

from tracer.web.connect import views

urlpatterns = [path("connect", views.connect)]
