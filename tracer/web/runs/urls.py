from django.urls import path

from tracer.web.runs import views

urlpatterns = [path("", views.run_list)]
