"""The `tracer serve` command. Django loads only once it runs, so other commands start fast."""

import os
from pathlib import Path

import click

from tracer import home
from tracer.cli.serve import claims
from tracer.errors import RefusalError


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    envvar="TRACER_PORT",
    show_default=True,
    help="The port to listen on; 0 picks a free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--agents",
    multiple=True,
    metavar="PATH",
    help="A .py file, a folder or a module that registers agents. May be repeated.",
)
@click.option(
    "--demo/--no-demo", default=True, help="Run the examples on the first start (default)."
)
@click.option(
    "--reload/--no-reload",
    default=True,
    help="Load agents again when their files change (default).",
)
def serve(port: int, host: str, agents: tuple[str, ...], demo: bool, reload: bool) -> None:
    """Start the dashboard and a worker, with their data in TRACER_DATA."""
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    folder = home.data_folder()
    try:
        with claims.data_folder(folder), claims.port(host, port) as listener:
            _configure(claims.url_of(listener), host, agents)
            from tracer.cli.serve import deployment

            deployment.run(listener, demo=demo, reload=reload)
    except (ImproperlyConfigured, RefusalError) as error:
        raise click.ClickException(str(error)) from None
    except DatabaseError as error:
        raise click.ClickException(f"Cannot use the database: {error}") from None


def _configure(url: str, host: str, agents: tuple[str, ...]) -> None:
    """Set the variables that this process and its children read their settings from."""
    import django

    from tracer.cli.serve.manage import use_settings

    os.environ["TRACER_URL"] = url
    os.environ.pop("TRACER_TOKEN", None)
    if host in claims.EVERY_ADDRESS:
        # The names that others know this machine by cannot be told from here.
        os.environ.setdefault("TRACER_HOSTS", "*")
    if agents:
        os.environ["TRACER_AGENTS"] = os.pathsep.join(map(_located, agents))
    use_settings()
    django.setup()


def _located(name: str) -> str:
    path = Path(name.strip()).expanduser()
    if path.exists():
        return str(path.absolute())
    if path.suffix == ".py" or not all(part.isidentifier() for part in str(path).split(".")):
        raise click.BadParameter(f"there is no file or folder {name}", param_hint="--agents")
    return str(path)
