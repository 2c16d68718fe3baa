"""What several commands share: `--json`, the options that edit a stack, and typed JSON."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import click

from tracer.cli.printing.terminal import print_json

Command = Callable[..., Any]


def _remember_json(context: click.Context, parameter: click.Parameter, wanted: bool) -> None:
    if wanted:
        context.meta["json"] = True


json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=_remember_json,
    help="Print only the API's JSON.",
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Stop waiting after this long. The work goes on.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def output(reply: Any, for_people: Callable[[Any], Iterable[str]]) -> None:
    if wants_json():
        print_json(reply)
    else:
        click.echo("\n".join(for_people(reply)))


def parse_json(text: str, option: str) -> Any:
    try:
        return json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"this is not valid JSON: {error}.", param_hint=option) from None


def _added(context: click.Context, parameter: click.Parameter, typed: tuple[str, ...]) -> Any:
    additions = []
    for name, _, text in (each.partition("=") for each in typed):
        arguments = parse_json(text, "--add") if text.strip() else {}
        if not isinstance(arguments, dict):
            raise click.BadParameter('arguments are a JSON object, as in NAME={"limit": 5}.')
        additions.append({"name": name.strip(), "arguments": arguments})
    return additions


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name.strip() for name in typed.split(",") if name.strip()]


def stack_options(command: Command) -> Command:
    """Adds the options that edit a stack, under the names that the API gives them."""
    options = [
        click.option("--stack", metavar="NAME", help="Start from this saved stack."),
        click.option("--without", multiple=True, metavar="NAME", help="Remove a middleware."),
        click.option(
            "--add",
            multiple=True,
            callback=_added,
            metavar="NAME[=JSON]",
            help="Append a middleware, with its arguments.",
        ),
        click.option(
            "--order",
            default="",
            callback=_names,
            metavar="NAME,NAME,...",
            help="Put these middleware in this order.",
        ),
        click.option("--model", metavar="NAME", help="Use another of the workers' models."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


mode_option = click.option(
    "--mode",
    type=click.Choice(["offline", "strict", "live"], case_sensitive=False),
    default="offline",
    help="When a request differs from the tape: serve a stand-in (the default), stop, or call "
    "the model.",
)
from_run_option = click.option(
    "--from-run", type=int, metavar="N", help="Keep the runs before this one. Runs count from 1."
)
