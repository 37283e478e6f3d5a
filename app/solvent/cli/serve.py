from contextlib import closing
from typing import Annotated

from typer import Option


def serve(
    host: Annotated[str, Option(help="The address; any but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes; one per core is enough.")] = 1,
) -> None:
    """Serve every champion over HTTP."""
    import uvicorn

    from solvent.api import logs
    from solvent.api.access import Keyring
    from solvent.settings import Settings
    from solvent.store.database import Database

    with closing(Database(Settings())) as database:
        Keyring(database).check_address(host)
    uvicorn.run(
        "solvent.api:app",
        host=host,
        port=port,
        workers=workers,
        access_log=False,
        log_config=logs.CONFIGURATION,
        server_header=False,
        ws="none",
        # Longer than a load balancer's usual minute, so that it is the one to close a connection.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=25,
        timeout_worker_healthcheck=60,
    )
