import subprocess
import sys
from importlib import import_module
from pkgutil import iter_modules

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from solvent import store
from solvent.errors import ConflictError, InputError, UnavailableError
from solvent.settings import Settings
from solvent.store.database import Database, metadata
from tests.support import free_port


def test_the_migrations_equal_the_tables(database):
    for module in iter_modules(store.__path__):
        import_module(f"solvent.store.{module.name}")
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_that_start_together_migrate_once(database_url, home):
    code = (
        "import alembic.command, solvent.settings as s, solvent.store.database as d;"
        "print(flush=True); input(); d.Database(s.Settings())"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    started = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(3)]
    for process in started:
        process.stdout.readline()
    for process in started:
        process.stdin.write(b"\n")
        process.stdin.close()
        process.stdout.close()
    assert [process.wait(120) for process in started] == [0, 0, 0]


def test_another_program_s_database_is_left_alone(database):
    with database.transaction() as connection:
        connection.execute(sa.text("DELETE FROM alembic_version"))
        connection.execute(sa.text("INSERT INTO alembic_version VALUES ('3500859a5d39')"))
    with pytest.raises(ConflictError, match="MLflow"):
        Database(database.settings)


@pytest.mark.parametrize("url", ["solvent.db", "sqlite://", "mysql://127.0.0.1/db"])
def test_an_address_that_would_keep_nothing_is_refused(home, url):
    with pytest.raises(InputError, match="SOLVENT_DATABASE_URL"):
        Database(Settings(database_url=url))


def test_a_failure_does_not_show_the_password(home):
    with pytest.raises(UnavailableError, match="refused") as failure:
        Database(Settings(database_url=f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db"))
    assert "hunter2" not in str(failure.value)
