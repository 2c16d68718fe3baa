from django.urls import path

from tracer.web.transfer import views

urlpatterns = [
    path("threads/<str:thread_id>/export", views.export_page, name="export"),
    path("import", views.import_page, name="import"),
]
