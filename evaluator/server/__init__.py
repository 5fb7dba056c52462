"""A shared task run live: teams, quotas, deadlines, and scores within the request."""

from importlib.util import find_spec

from schemas.extras import missing_extra

if not all(map(find_spec, ("alembic", "fastapi", "psycopg", "sqlalchemy", "uvicorn"))):
    raise missing_extra("server", "a live task")
