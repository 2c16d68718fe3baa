"""`stacks`."""

from typing import Any, BinaryIO

import click

from tracer.cli.client import Client
from tracer.cli.options import json_option, output
from tracer.cli.printing import lists
from tracer.cli.printing.terminal import paragraph, print_json


@click.group(invoke_without_command=True)
@click.option("--agent", metavar="NAME", help="List only this agent's.")
@json_option
@click.pass_context
def stacks(context: click.Context, agent: str | None) -> None:
    """List the saved stacks; or save, export or import one."""
    if context.invoked_subcommand is None:
        output(Client().get("stacks", agent=agent), lists.stacks)


@stacks.command("export")
@click.argument("name")
@click.option("--python", is_flag=True, help="Print it as Python, for create_agent.")
@json_option
def export_stack(name: str, python: bool) -> None:
    """Print a stack as a JSON file."""
    if python:
        output(Client().get("stacks", name, "python"), lambda reply: [paragraph(reply["python"])])
    else:
        print_json(Client().get("stacks", name))


@stacks.command("import")
@click.argument("file", type=click.File("rb"))
@json_option
def import_stack(file: BinaryIO) -> None:
    """Save a stack's file, as a new version if its name is taken."""
    output(Client().call("POST", ("stacks",), file.read()), _saved)


def _saved(stack: Any) -> list[str]:
    return [paragraph(f"Saved {stack['name']}@{stack['version']}")]


COMMANDS = [stacks]
