"""The learners that a recipe can name."""

from solvent.training.learners import linear_svm, logistic, scorecard, xgboost
from solvent.training.learners.contract import Learner

LEARNERS: dict[str, Learner] = {
    "logistic": logistic.LEARNER,
    "scorecard": scorecard.LEARNER,
    "linear_svm": linear_svm.LEARNER,
    "xgboost": xgboost.LEARNER,
}
