import tomllib

import pytest

from solvent.errors import InputError
from solvent.fields.records import from_records
from solvent.scoring.results import documents
from solvent.scoring.scorer import Scorer
from solvent.training.changes import Changes
from solvent.training.recalibration import require_recalibrable
from solvent.training.revising import revised


def test_a_lifetime_model_takes_a_policy_and_no_recalibration(loans):
    old, recipe = loans.trained.scorer, loans.trained.candidate.dataset.recipe
    given = {"policy": {"approve": 0.0, "refer": 1.0}, "threshold": 0.3}
    new = Scorer(
        revised(old.bundle, Changes.of(given, old.bundle, tomllib.loads(recipe.to_toml())))
    )
    rows = from_records(new.schema, [{"features": new.schema.example}])
    (result,) = documents(new, new.score(rows), [None])
    assert (result["action"], result["pd"]) == ("refer", old.score(rows).pd[0])
    with pytest.raises(InputError, match="not for a lifetime model"):
        require_recalibrable(new.bundle)
