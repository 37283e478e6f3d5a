"""In a process of its own, since the tests' has imported MLflow already."""

import subprocess
import sys

from solvent.registry.catalogue import Catalogue

SCRIPT = """
import sys, psutil
from solvent.errors import NotFoundError
from solvent.registry.background import opening_ahead
from solvent.registry.runs import Run

with opening_ahead() as catalogue:
    assert not catalogue.settings.home.exists()
    print(catalogue.registry.log(Run("fit", {"depth": 3}, {"auc": 0.75})))
    try:
        catalogue.registry.write_file("absent", 1, "report.html", b"")
    except NotFoundError as error:
        print(error)
    (worker,) = [p for p in psutil.Process().children() if "LokyProcess" in " ".join(p.cmdline())]
print(worker.is_running(), "mlflow" in sys.modules)
"""


def test_another_process_talks_to_mlflow_passes_errors_on_and_ends_with_the_work(home):
    said = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    run, error, state = said.splitlines()
    logged = Catalogue().registry.mlflow.get_run(run).data
    assert (logged.params, logged.metrics) == ({"depth": "3"}, {"auc": 0.75})
    assert (error, state) == ("'absent' has no version 1.", "False False")
