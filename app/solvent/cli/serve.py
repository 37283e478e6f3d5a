from typing import Annotated

from typer import Option


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes; one per core is enough.")] = 1,
) -> None:
    """Serve every champion over HTTP."""
    import uvicorn

    uvicorn.run("solvent.api:app", host=host, port=port, workers=workers, access_log=False)
