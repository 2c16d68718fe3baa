from django.urls import path

from tracer.web.access import signin, views

urlpatterns = [
    path("sign-in", signin.sign_in),
    path("sign-in/<code>", signin.by_link),
    path("sign-out", signin.sign_out),
    path("password", signin.password),
    path("people", views.people_page),
    path("people/new", views.add_person),
    path("people/<int:person_id>/link", views.new_link),
    path("people/<int:person_id>/role", views.change_role),
    path("people/<int:person_id>/remove", views.remove_person),
    path("tokens/new", views.create_token),
    path("tokens/<int:token_id>/revoke", views.revoke_token),
    path("log", views.log_page),
]
