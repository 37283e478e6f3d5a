import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.support import ROOT

LOADED_BY_OTHERS = {"psycopg", "python-multipart", "fastexcel", "psutil", "dask"}
"""By SQLAlchemy, Starlette, Polars and joblib; Dask brings `distributed`."""


def normal(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-").removesuffix("-cpu")


def test_what_is_imported_is_declared_and_what_is_declared_is_used():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    optional = [name for extra in ("cluster", "engines", "onnx") for name in extras[extra]]
    declared = set(map(normal, [*project["dependencies"], *optional]))
    modules = set()
    for file in (f for folder in ("app", "migrations") for f in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    used = {
        module: set(map(normal, providers[module]))
        for module in modules - sys.stdlib_module_names - {"solvent", "distributed"}
    }
    assert [module for module, names in used.items() if not names & declared] == []
    assert declared - LOADED_BY_OTHERS - set().union(*used.values()) == set()
