"""`erase`, `token` and `log`."""

import sys

import click

from tracer.cli.client import Client, Exit
from tracer.cli.options import json_option, output
from tracer.cli.printing import lists

_ROLES = click.Choice(["admin", "developer", "auditor", "ingest"], case_sensitive=False)


@click.command()
@click.argument("thread")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@json_option
def erase(thread: str, yes: bool) -> None:
    """Erase a thread and its replays for good."""
    if not yes:
        if not sys.stdin.isatty():
            raise click.UsageError("Erasing cannot be undone. Add --yes to go ahead.")
        click.confirm("Erase this thread and its replays for good?", abort=True, err=True)
    erased = Client().delete("threads", thread)
    output(erased, lambda reply: [f"Erased {each}" for each in reply["erased"]])


@click.group()
def token() -> None:
    """Create, list and revoke API tokens."""


@token.command("create")
@click.argument("name")
@click.option("--role", type=_ROLES, required=True, help="What it may do.")
@json_option
def create_token(name: str, role: str) -> None:
    """Print a new token, alone. It cannot be shown again."""
    output(Client().post("tokens", name=name, role=role), lambda reply: [reply["token"]])


@token.command("list")
@json_option
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    output(Client().get("tokens"), lists.tokens)


@token.command("revoke")
@click.argument("number", metavar="ID", type=click.IntRange(min=1))
@json_option
def revoke_token(number: int) -> None:
    """Revoke the token that `tracer token list` shows with this id."""
    output(Client().delete("tokens", str(number)), lambda _: [f"Revoked token {number}"])


@click.group()
def log() -> None:
    """Check the access log."""


@log.command()
@json_option
def verify() -> None:
    """Check the log's hash chain, and exit with 1 if it is broken."""
    verdict = Client().get("log", "verify")
    output(verdict, lists.message)
    if not verdict["intact"]:
        sys.exit(Exit.NOT_PASSED)


COMMANDS = [erase, token, log]
