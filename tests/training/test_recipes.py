import pytest

from solvent.errors import InputError
from solvent.training.pipeline import train
from solvent.training.recipe import Recipe
from tests.support import dataset_of
from tests.training.simulated import book


@pytest.mark.parametrize(
    ("sections", "hint"),
    [
        ({"data": {"protect": []}}, "data.protect: there is no such key. Did you mean 'protected'"),
        ({"fields": {"type": {"special_code": [9]}}}, "Did you mean 'special_codes'"),
        ({"threshold": {"holdout": 0.3}}, "Choose from: policy, value, cost_ratio"),
    ],
)
def test_an_unknown_key_gets_a_hint_from_its_own_section(sections, hint):
    with pytest.raises(InputError, match=hint):
        dataset_of(book(), **sections)


def test_a_recipe_with_one_positive_value_and_a_horizon_loads(tmp_path):
    path = tmp_path / "r.toml"
    path.write_text('name="a"\n[data]\ntarget="y"\npositive="1"\nnegative=0\nhorizon=1\n')
    target = Recipe.load(path).data.outcome
    assert (target.positive, target.negative, target.horizon) == (("1",), ("0",), 1)


def test_a_stored_recipe_holds_no_password():
    data = {"target": "y", "database": "postgresql://ann:s3cret@db/loans", "query": "SELECT 1"}
    recipe = Recipe(name="a", data=data).updated({"seed": 1})
    assert "s3cret" in recipe.data.database
    assert "s3cret" not in recipe.to_toml() + repr(recipe)


def test_the_default_horizon_in_a_recipe_of_format_1_settles_nothing(tmp_path):
    def horizon(more):
        (tmp_path / "r.toml").write_text(f'name = "r"\n[data]\ntarget = "y"\nhorizon = 1\n{more}')
        return Recipe.load(tmp_path / "r.toml").data.horizon

    written_out = "target_is_status = false\nsegments = []\nprotected = []\n"
    assert horizon(written_out) is None
    assert horizon("") == horizon(written_out + "target_is_fixed = true") == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name = "a b"\n[data]\nsample = "sme"\ntarget = "default"', "name: may hold only"),
        ('name = "a"\n[data]\nsample = "sme"\ntaget = "default"', "data.taget"),
        ('name = "a"\n[data]\nsample = "sme"\ntarget = "default"\n[fields.rgion]', "'region'"),
        (
            'name = "a"\n[data]\nsample = "sme"\ntarget = "default"\n'
            "[model.settings.xgboost]\nmax_depth = 0",
            "from 1 to 16",
        ),
        ('name = "a"\n[data', "not TOML"),
    ],
)
def test_a_faulty_recipe_names_the_cause(tmp_path, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        train(Recipe.load(tmp_path / "r.toml"))
