"""The HTTP service: `uvicorn solvent.api:app`."""

from solvent.api.application import create_app

app = create_app()
