from django.urls import path

from tracer.web.agents import views

urlpatterns = [path("agents", views.agent_list), path("agents/<path:name>", views.agent_page)]
