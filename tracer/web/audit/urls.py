from django.urls import path

from tracer.web.audit import erasing, views

urlpatterns = [
    path("audit", views.audit_page),
    path("audit/review", views.review),
    path("audit/reveal", views.reveal_value),
    path("audit/fix", views.try_fix),
    path("audit/report", views.printable_report),
    path("audit/report.csv", views.download_report),
    path("audit/erase", erasing.find),
    path("audit/erase/confirm", erasing.erase),
]
