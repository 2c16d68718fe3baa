"""`export`, `import` and `push`."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import click

from tracer import limits
from tracer.cli.client import Client, CommandError, Exit
from tracer.cli.options import json_option, output
from tracer.cli.printing import lists
from tracer.cli.printing.terminal import line


@click.command()
@click.argument("thread")
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file. A new one is readable only by you.",
)
@click.option("--replayable", is_flag=True, help="Keep the raw text. Takes the reveal permission.")
@click.option("--reason", help="Why, for the access log. Needed with --replayable.")
@json_option
def export(thread: str, path: Path | None, replayable: bool, reason: str | None) -> None:
    """Print a thread as one JSON file, masked."""
    body = json.dumps({"replayable": replayable, "reason": reason or ""}).encode()
    file = Client().fetch("POST", ("threads", thread, "export"), body)
    if path is None or str(path) == "-":
        click.echo(file, nl=not file.endswith(b"\n"))
        return
    try:
        path.touch(mode=0o600)
        path.write_bytes(file)
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.", Exit.REFUSED) from None


@click.command("import")
@click.argument("file", type=click.File("rb"))
@json_option
def import_file(file: BinaryIO) -> None:
    """Store an exported file as a thread. A FILE of - is standard input."""
    data = file.read(limits.IMPORT_BYTES + 1)
    if len(data) > limits.IMPORT_BYTES:
        raise CommandError(
            f"The file is over {limits.IMPORT_BYTES // limits.MIB} MiB.", Exit.REFUSED
        )
    output(Client().call("POST", ("import",), data), _imported)


@click.command()
@click.argument("thread", required=False)
@click.option("--set", "set_name", metavar="NAME", help="Push a saved set to a dataset instead.")
@click.option("--project", metavar="NAME", help="The LangSmith project, for a thread.")
@click.option("--dataset", metavar="NAME", help="The LangSmith dataset, for a set.")
@click.option("--otlp", is_flag=True, help="Push the thread to the OTLP collector instead.")
@json_option
def push(
    thread: str | None, set_name: str | None, project: str | None, dataset: str | None, otlp: bool
) -> None:
    """Send a masked thread or set to the server's LangSmith."""
    if thread and not (set_name or dataset or (otlp and project)):
        path = ("threads", thread, "otlp" if otlp else "langsmith")
    elif set_name and not (thread or project or otlp):
        path = ("sets", set_name, "langsmith")
    else:
        raise click.UsageError("Give THREAD [--project NAME | --otlp], or --set [--dataset NAME].")
    output(
        Client().call("POST", path, query={"project": project, "dataset": dataset}), lists.message
    )


def _imported(thread: Any) -> list[str]:
    return [f"Imported thread {thread['id']}", line(thread["url"])]


COMMANDS = [export, import_file, push]
