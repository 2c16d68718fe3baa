"""The entry point."""

import io
import os
import sys

import click

from tracer.cli.commands import (
    administering,
    reading,
    replaying,
    running,
    stacks,
    tailing,
    transferring,
)
from tracer.cli.options import json_option
from tracer.cli.serve.command import serve

EPILOG = """\b
Commands find a server on this machine through TRACER_DATA. For another
one, set TRACER_URL and TRACER_TOKEN. An id may be cut short.

\b
Exit status:
  0  done
  1  a run did not complete, or a check did not pass
  2  the command or its input was refused
  3  the server is out of reach, failed or took too long
  4  the token is missing, wrong or lacks a permission
"""


@click.group(epilog=EPILOG, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="middleware-tracer", prog_name="tracer")
@json_option
@click.pass_context
def main(context: click.Context) -> None:
    """Record, explain and replay LangChain agent middleware."""
    if os.environ.get("NO_COLOR"):
        context.color = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


main.add_command(serve)
for module in (running, reading, tailing, replaying, stacks, transferring, administering):
    for command in module.COMMANDS:
        main.add_command(command)
