"""Run by `solvent.store.migration`, inside its transaction and its lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
