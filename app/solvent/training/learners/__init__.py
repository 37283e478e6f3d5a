"""The learners that a recipe can name."""

from solvent.training.learners import (
    forest,
    knn,
    lasso,
    lda,
    linear_svm,
    logistic,
    rbf_svm,
    scorecard,
    tree,
    xgboost,
)
from solvent.training.learners.contract import Learner

LEARNERS: dict[str, Learner] = {
    "logistic": logistic.LEARNER,
    "lasso": lasso.LEARNER,
    "scorecard": scorecard.LEARNER,
    "lda": lda.LEARNER,
    "linear_svm": linear_svm.LEARNER,
    "rbf_svm": rbf_svm.LEARNER,
    "tree": tree.LEARNER,
    "forest": forest.LEARNER,
    "knn": knn.LEARNER,
    "xgboost": xgboost.LEARNER,
}
