from contextlib import closing
from typing import Annotated, Any

import typer
from typer import Option


def serve(
    host: Annotated[str, Option(help="The address; any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes; one per core is enough.")] = 1,
    root_path: Annotated[
        str, Option(help="The prefix that a proxy serves it under and strips, such as /credit.")
    ] = "",
) -> None:
    """Serve every champion over HTTP."""
    import uvicorn

    from solvent.api import logs
    from solvent.api.access import Keyring
    from solvent.serving.supervisor import supervise
    from solvent.settings import Settings
    from solvent.store.database import Database

    with closing(Database(settings := Settings())) as database:
        Keyring(database).check_address(host)
        if not database.is_sqlite and (settings.home / "solvent.db").exists():
            typer.echo(
                "Note: SOLVENT_DATABASE_URL is set, so the decisions and keys in the home's "
                "solvent.db are not used. `solvent backup` and `solvent restore` carry them over.",
                err=True,
            )
    options: dict[str, Any] = {
        "host": host,
        "port": port,
        "workers": 1,
        "root_path": f"/{root_path.strip('/')}".rstrip("/"),
        "access_log": False,
        "log_config": logs.CONFIGURATION,
        "server_header": False,
        "ws": "none",
        # Longer than a load balancer's usual minute, so that it is the one to close a connection.
        "timeout_keep_alive": 75,
        "timeout_graceful_shutdown": 25,
    }
    if workers == 1:
        uvicorn.run("solvent.api:app", **options)
    else:
        supervise(uvicorn.Config("solvent.api:app", **options), workers)
