from django.urls import path

from tracer.web.sets import check_views, views

urlpatterns = [
    path("sets", views.index, name="sets"),
    path("sets/~checks/<str:check_id>", check_views.check_page, name="check"),
    path("sets/<str:name>", views.detail, name="set"),
    path("sets/<str:name>/replay", views.replay, name="replay-set"),
    path("sets/<str:name>/remove", views.remove, name="remove-from-set"),
]
