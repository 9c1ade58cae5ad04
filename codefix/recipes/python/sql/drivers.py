"""Which database driver runs a statement, and how it spells a parameter."""

import ast
import re

from msgspec import Struct
from msgspec.structs import replace

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name
from codefix.recipes.python.sql.queries import is_text_clause
from codefix.recipes.python.tracing import is_always, makers


class Driver(Struct, frozen=True):
    positional: str  # the placeholder; empty if only named ones will do
    named: str  # with {} for the name; empty if only positional ones will do
    doubles_percent: bool = False  # once there are parameters, a literal % is written %%
    double_quotes_text: bool = False  # "..." can be a string, and not only a name
    key_prefix: str = ""  # Oracle refuses a reserved word, such as `user`, as a name


_SQLITE = Driver("?", ":{}", double_quotes_text=True)
_POSTGRES = Driver("%s", "%({})s", doubles_percent=True)
_MYSQL = Driver("%s", "%({})s", doubles_percent=True, double_quotes_text=True)
_DJANGO = Driver("%s", "%({})s", doubles_percent=True)
_SQLALCHEMY = Driver("", ":{}")

# None marks a library that runs SQL in a way that the recipe does not write.
_LIBRARIES: dict[str, Driver | None] = {
    **dict.fromkeys(("sqlite3", "aiosqlite", "pysqlite2", "pysqlite3", "apsw"), _SQLITE),
    **dict.fromkeys(("psycopg", "psycopg2", "psycopg2cffi", "aiopg"), _POSTGRES),
    **dict.fromkeys(("pymysql", "MySQLdb", "aiomysql", "flask_mysqldb", "flaskext.mysql"), _MYSQL),
    **dict.fromkeys(("cx_Oracle", "oracledb"), Driver("", ":{}", key_prefix="p_")),
    **dict.fromkeys(("pyodbc", "duckdb"), Driver("?", "")),
    "mysql.connector": Driver("%s", "%({})s", double_quotes_text=True),
    "django.db": _DJANGO,
    **dict.fromkeys(("sqlalchemy", "flask_sqlalchemy", "asyncpg", "peewee", "pymssql", "pg8000")),
    **dict.fromkeys(("cassandra", "clickhouse_driver", "snowflake", "pyhive", "databases")),
    **dict.fromkeys(("mariadb", "trino", "prestodb", "impala", "vertica_python", "cs50")),
}
_IMPORT = rf"^[ \t]*(import|from)[ \t]+({'|'.join(map(re.escape, _LIBRARIES))})\b"


def driver_of(module: Module, call: ast.Call) -> Driver:
    assert isinstance(call.func, ast.Attribute)
    method, receiver = call.func.attr, call.func.value
    if method in ("executemany", "executescript"):
        raise UnsureError(f"`{method}` cannot simply take one more parameter; restructure the call")
    if method == "raw":
        if ".objects" not in module.source.of(receiver):
            raise UnsureError("`raw` is not evidently called on a Django model's manager")
        return _DJANGO
    return _SQLALCHEMY if is_text_clause(module, call.args[0]) else _driver_behind(module, receiver)


def _driver_behind(module: Module, receiver: ast.expr) -> Driver:
    """The driver behind `receiver.execute`: by its origin, the file's imports or the project's."""
    made = makers(module, receiver)
    libraries = [name for name in _LIBRARIES if any(f"{by}.".startswith(f"{name}.") for by in made)]
    if not libraries:
        _check_is_cursor(module, receiver)
        libraries = [name for name in _LIBRARIES if module.names.is_imported(name)]
    if not libraries:
        libraries = sorted({line.split()[1] for line in module.search(_IMPORT)})
    if not libraries:
        raise UnsureError("no known database driver is imported, so its placeholder is unknown")
    drivers = {_LIBRARIES[name] for name in libraries}
    if len(drivers) > 1:  # they may differ only in what double quotes mean
        drivers = {one and replace(one, double_quotes_text=False) for one in drivers}
    if len(drivers) > 1:
        raise UnsureError(
            f"the placeholder differs among {', '.join(libraries)}, which are all used"
        )
    if (driver := drivers.pop()) is None:
        raise UnsureError(f"the recipe does not write parameters for plain SQL in {libraries[0]}")
    return driver


def _check_is_cursor(module: Module, receiver: ast.expr) -> None:
    """A project's own `execute` may take no parameters, or take them another way."""
    if not is_always(module, receiver, _opens_cursor) and module.search(r"def execute\("):
        name = module.source.of(receiver)
        raise UnsureError(f"`{name}` may be the project's own wrapper, not a cursor or connection")


def _opens_cursor(_: Module, node: ast.AST) -> bool:
    return is_constant(node, None) or (isinstance(node, ast.Call) and last_name(node) == "cursor")
