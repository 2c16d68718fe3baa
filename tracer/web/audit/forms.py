"""Reads a page's query or form with the API's schema, so that both accept the same input."""

from typing import TypeVar

from django.http import QueryDict
from ninja import Schema
from pydantic import ValidationError

from tracer.errors import InvalidError

Form = TypeVar("Form", bound=Schema)


def read(schema: type[Form], given: QueryDict, **others: object) -> Form:
    filled = {name: str(text).strip() for name, text in given.dict().items() if str(text).strip()}
    try:
        return schema.model_validate(filled | others)
    except ValidationError as error:
        fields = {str(each["loc"][0]): f"{each['msg']}." for each in error.errors()}
        message = " ".join(f"{name}: {problem}" for name, problem in fields.items())
        raise InvalidError(message, fields) from None
