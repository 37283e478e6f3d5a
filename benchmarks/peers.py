"""The usual tools, each at its defaults."""

import pandas as pd


def _categories(x: pd.DataFrame) -> list[str]:
    return list(x.select_dtypes("category"))


def _logistic(x: pd.DataFrame):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    dummies = OneHotEncoder(handle_unknown="ignore"), _categories(x)
    columns = make_column_transformer(dummies, remainder=numbers)
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def _optbinning(x: pd.DataFrame):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    class Card(Scorecard):
        def fit(self, x, y):
            """Left alone, it would give every missing value a weight of evidence of 0."""
            return super().fit(x, y, metric_missing="empirical")

    binning = BinningProcess(list(x), categorical_variables=_categories(x))
    return Card(binning, LogisticRegression(max_iter=1000))


def _ebm(x: pd.DataFrame):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(outer_bags=2)


def _xgboost(x: pd.DataFrame):
    from xgboost import XGBClassifier

    return XGBClassifier(enable_categorical=True)


def _lightgbm(x: pd.DataFrame):
    from lightgbm import LGBMClassifier

    return LGBMClassifier(verbose=-1)


def _catboost(x: pd.DataFrame):
    from catboost import CatBoostClassifier

    return CatBoostClassifier(cat_features=_categories(x), verbose=0, allow_writing_files=False)


PEERS = {
    "logistic": _logistic,
    "OptBinning": _optbinning,
    "EBM": _ebm,
    "XGBoost": _xgboost,
    "LightGBM": _lightgbm,
    "CatBoost": _catboost,
}
