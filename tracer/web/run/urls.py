from django.urls import path

from tracer.web.run import actions, content, views

urlpatterns = [
    path("runs/new", actions.send),
    path("runs/<run_id>", views.run_page),
    path("runs/<run_id>/parts", views.run_parts),
    path("runs/<run_id>/content/<handle>", content.content),
    path("runs/<run_id>/content/<handle>/pictures/<int:place>", content.picture),
    path("runs/<run_id>/decide", actions.decide),
    path("runs/<run_id>/cancel", actions.cancel),
    path("runs/<run_id>/annotate", actions.annotate),
    path("threads/<thread_id>", views.thread_page),
    path("threads/<thread_id>/send", actions.send),
]
