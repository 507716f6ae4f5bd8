"""In-memory DuckDB databases, saved as a database file within the snapshot."""

import os
import sys
from typing import Any

from ..errors import KernelError
from . import rebuild
from .reduction import Context, Reducer, Reduction, library_type

_MARK_PREFIX = "sandkeep_mark_"
_CATALOGS = "SELECT database_name, path FROM duckdb_databases() WHERE NOT internal"
_OBJECTS = """
    SELECT temporary FROM duckdb_tables()
    UNION ALL SELECT temporary FROM duckdb_views() WHERE NOT internal
    UNION ALL SELECT temporary FROM duckdb_sequences()
"""


def reducer_for(kind: type) -> Reducer | None:
    return _connection if kind is library_type("duckdb", "DuckDBPyConnection") else None


def default_connection_in_use() -> Any:
    """The connection behind `duckdb.sql`, if anything was created through it."""
    connection = sys.modules["duckdb"].default_connection()
    return connection if connection.execute(_OBJECTS).fetchall() else None


def _connection(context: Context, connection: Any) -> Reduction:
    """Runs in the saving process, so its queries leave the user's own database untouched."""
    catalogs = dict(connection.execute(_CATALOGS).fetchall())
    if {n: path for n, path in catalogs.items() if not n.startswith(_MARK_PREFIX)} != {
        "memory": None
    }:
        raise KernelError("it has a database file open, or several databases")
    if (True,) in connection.execute(_OBJECTS).fetchall():
        raise KernelError("it has temporary tables or registered frames")
    # Connections to one database see each other's attachments, which tells them for what they are.
    for mark in catalogs.keys() & context.databases.keys():
        return rebuild.duckdb_cursor, (context.databases[mark],)
    mark = _MARK_PREFIX + os.urandom(8).hex()
    path = os.path.join(context.scratch_folder, mark)
    quoted = path.replace("'", "''")
    connection.execute(
        f"ATTACH '{quoted}' AS {mark}; COPY FROM DATABASE memory TO {mark}; DETACH {mark};"
        f"ATTACH ':memory:' AS {mark}"
    )
    context.databases[mark] = connection
    with open(path, "rb") as file:
        blob = context.writer.blob(iter(lambda: file.read(1 << 20), b""))
    os.remove(path)
    return rebuild.duckdb_database, (blob, connection is sys.modules["duckdb"].default_connection())
