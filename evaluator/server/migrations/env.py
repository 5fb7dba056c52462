"""Alembic runs this on the connection that ``database.migrations`` hands it."""

from alembic import context

from evaluator.server.models import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
)
context.run_migrations()
