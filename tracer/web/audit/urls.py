from django.urls import path

from tracer.web.audit import erasing, queue_views, thread_views

urlpatterns = [
    path("audit", queue_views.audit_page),
    path("audit/review", queue_views.review),
    path("audit/reveal", thread_views.reveal_value),
    path("audit/fix", thread_views.try_fix),
    path("audit/report", queue_views.printable_report),
    path("audit/report.csv", queue_views.download_report),
    path("audit/erase", erasing.find),
    path("audit/erase/confirm", erasing.erase),
]
