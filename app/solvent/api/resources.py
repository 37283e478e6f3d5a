"""The service's resources. Each has a `router`, and may have `BODIES` (see `openapi`)."""

from importlib import import_module
from pathlib import Path

_FILES = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
_MODULES = [import_module(f"solvent.api.{name}") for name in _FILES if name != "application"]
RESOURCES = [module for module in _MODULES if hasattr(module, "router")]
