"""`auto` beside the usual tools, on the same folds: the means of AUC and of log-loss."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.figures import Figure, print_grid
from benchmarks.peers import PEERS
from benchmarks.sets import SETS, trials
from solvent.stats.odds import sigmoid
from solvent.training.candidate import fit_candidate


def run() -> Iterator[Figure]:
    results = {name: _results(name) for name in SETS}
    print_grid("AUC / log-loss", ["Solvent", *PEERS], {k: v.values() for k, v in results.items()})
    for name, peers in results.items():
        auc, loss = peers.pop("Solvent")
        best = max(peers, key=lambda peer: peers[peer][0])
        yield Figure(
            f"{name}: AUC", auc, best, peers[best][0], "within 0.001", auc >= peers[best][0] - 0.001
        )
        best = min(peers, key=lambda peer: peers[peer][1])
        yield Figure.ratio(f"{name}: log-loss", loss, best, peers[best][1], at_most=1)


def _results(name: str) -> dict[str, np.ndarray]:
    results = defaultdict(list)
    for trial in trials(name):
        pds = {"Solvent": sigmoid(fit_candidate(trial.dataset).ensemble.form.value(trial.x))}
        x, y = trial.for_peers(trial.dataset.train.x), trial.dataset.train.y.astype(int)
        with warnings.catch_warnings(action="ignore"):
            for peer, make in PEERS.items():
                pds[peer] = make(x).fit(x, y).predict_proba(trial.for_peers(trial.x))[:, 1]
        for tool, pd in pds.items():
            results[tool].append((roc_auc_score(trial.y, pd), log_loss(trial.y, pd)))
    return {tool: np.mean(folds, axis=0) for tool, folds in results.items()}
