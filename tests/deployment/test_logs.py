import logging

from django.conf import settings
from django.utils.module_loading import import_string


def test_a_traceback_in_the_log_says_where_and_what_but_quotes_no_data(caplog):
    said = " ".join(["private", "words"])
    try:
        try:
            {}[said]
        except KeyError as error:
            raise ValueError(said) from error
    except ValueError:
        logging.getLogger("tracer").exception("It failed")
    [record] = caplog.records
    logged = import_string(settings.LOGGING["formatters"]["plain"]["class"])().format(record)
    assert said not in logged
    assert logged.index("{}[said]") < logged.index("KeyError") < logged.rindex("ValueError")
