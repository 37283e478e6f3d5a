"""`solvent train` on a query, in real SQLite and PostgreSQL. The data is simulated."""

import pytest

from solvent.registry.catalogue import Catalogue
from solvent.training.data.source import load
from solvent.training.recipe import Recipe
from tests.tables.test_queries import PASSWORD, loans, url  # noqa: F401 (fixtures)

SQL = 'SELECT loan_id, ltv, dsti, "default" FROM loans ORDER BY n'


@pytest.mark.usefixtures("loans")
def test_a_query_trains_and_no_password_is_kept(url, solvent, home):  # noqa: F811
    flags = ["--target", "default", "--name", "loans", "--learner", "logistic"]
    ran = solvent("train", url, "--query", SQL, *flags)
    assert {*Catalogue().load("loans", 1).schema.names} == {"ltv", "dsti"}
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert b"FROM loans ORDER BY n" in stored
    assert PASSWORD not in ran.out + ran.err
    assert PASSWORD.encode() not in stored


def test_a_recipes_password_reaches_only_the_connection(url, tmp_path):  # noqa: F811
    text = f"name = 'a'\n[data]\ntarget = 'default'\ndatabase = '{url}'\nquery = '{SQL}'\n"
    (tmp_path / "recipe.toml").write_text(text)
    recipe = Recipe.load(tmp_path / "recipe.toml").updated({"name": "b"})
    assert recipe.data.database == url
    assert PASSWORD not in recipe.to_toml() + repr(recipe) + recipe.model_dump_json()
    assert load(recipe.data).frame.shape == (1500, 4)
