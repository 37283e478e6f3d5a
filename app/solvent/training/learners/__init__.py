"""The learners that a recipe can name."""

from typing import Any

from solvent.training.learners import (
    autoencoder,
    forest,
    knn,
    lasso,
    lda,
    linear_svm,
    logistic,
    network,
    rbf_svm,
    scorecard,
    smooth,
    symmetric,
    tree,
    xgboost,
)
from solvent.training.learners.contract import Learner

LEARNERS: dict[str, Learner[Any]] = {
    "logistic": logistic.LEARNER,
    "lasso": lasso.LEARNER,
    "scorecard": scorecard.LEARNER,
    "smooth": smooth.LEARNER,
    "lda": lda.LEARNER,
    "linear_svm": linear_svm.LEARNER,
    "rbf_svm": rbf_svm.LEARNER,
    "tree": tree.LEARNER,
    "forest": forest.LEARNER,
    "knn": knn.LEARNER,
    "symmetric": symmetric.LEARNER,
    "xgboost": xgboost.LEARNER,
    "network": network.LEARNER,
    "autoencoder_tree": autoencoder.WITH_TREE,
    "autoencoder_svm": autoencoder.WITH_SVM,
}
