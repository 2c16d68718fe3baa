"""The JSON API: every feature's router, with one way to read a body and one way to refuse."""

import json
from importlib.metadata import version
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema
from ninja.operation import Operation
from ninja.parser import Parser

from tracer import limits
from tracer.errors import InvalidError, RefusalError
from tracer.web import features, refusals
from tracer.web.access.guards import allow

_REFUSAL = {
    "description": "A refusal. `detail` names the cause, and `fields` what is wrong with each.",
    "content": {
        "application/json": {
            "schema": {
                "type": "object",
                "required": ["detail"],
                "properties": {
                    "detail": {"type": "string"},
                    "fields": {"type": "object", "additionalProperties": {"type": "string"}},
                },
            }
        }
    },
}


class ShallowJSON(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        body = json.loads(request.body)
        if not isinstance(body, dict):
            raise RefusalError("The body must be a JSON object.")
        level = [body]
        for _ in range(limits.JSON_DEPTH + 1):
            level = [
                child
                for value in level
                if isinstance(value, dict | list)
                for child in (value.values() if isinstance(value, dict) else value)
            ]
            if not level:
                return body
        raise RecursionError


class API(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        feature = operation.view_func.__module__.split(".")[2]
        return f"{feature}_{operation.view_func.__name__}"

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        schema = super().get_openapi_schema(**options)
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["responses"]["4XX"] = _REFUSAL
        return schema


api = API(
    title="Tracer",
    version=version("middleware-tracer"),
    urls_namespace="api",
    description="Send a token as `Authorization: Bearer TOKEN`. `tracer token create` makes one.",
    docs=Swagger({"validatorUrl": None}),
    parser=ShallowJSON(),
    # An operation that forgets to name its permission is left to admins.
    auth=allow("manage"),
)
for module in features.modules("api"):
    api.add_router("", module.router, tags=module.router.tags or [module.__name__.split(".")[2]])


@api.exception_handler(RefusalError)
def _refuse(request: HttpRequest, error: RefusalError) -> HttpResponse:
    return refusals.answer(request, error)


@api.exception_handler(ValidationError)
def _refuse_fields(request: HttpRequest, error: ValidationError) -> HttpResponse:
    fields = {_field(problem["loc"]): problem["msg"] for problem in error.errors}
    message = " ".join(f"{name}: {problem.rstrip('.')}." for name, problem in fields.items())
    return refusals.answer(request, InvalidError(message, fields))


@api.exception_handler(HttpError)
def _refuse_request(request: HttpRequest, error: HttpError) -> HttpResponse:
    refusal = RefusalError(error.message)
    if isinstance(error.__cause__, RefusalError):
        refusal = error.__cause__
    elif isinstance(error.__cause__, RecursionError):
        refusal = RefusalError(f"The JSON is nested more than {limits.JSON_DEPTH} levels deep.")
    elif isinstance(error.__cause__, ValueError):
        refusal = RefusalError(f"The body is not valid JSON: {error.__cause__}.")
    refusal.status = error.status_code
    return refusals.answer(request, refusal)


def _field(location: tuple[str | int, ...]) -> str:
    """A location starts with the part of the request and, in a body, the handler's parameter."""
    path = location[2:] if location[0] == "body" else location[1:]
    return ".".join(map(str, path or location[:1]))
