from django.urls import path

from tracer.web.stacks import views

urlpatterns = [
    path("stacks", views.index, name="stacks"),
    path("stacks/~new/<path:agent>", views.new, name="new-stack"),
    path("stacks/<str:name>", views.edit, name="stack"),
    path("stacks/<str:name>/file", views.download, name="stack-file"),
    path("stacks/<str:name>/delete", views.delete, name="delete-stack"),
]
