"""Puts a table into each database, and runs a model's query on it as its user would."""

import math
import re
import sqlite3
from datetime import date, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.exported import cells_of

import hornbeam as hb

ENGINES = ["sqlite", "duckdb", "postgres", "mysql", pytest.param("spark", marks=pytest.mark.spark)]
TRANSLATED = ["bigquery", "snowflake", "sqlserver"]


def kind_of(column, cells):
    known = next((cell for cell in cells if cell is not None), 0.0)
    if column.dtype == np.float32:
        return "float32"
    return "zoned" if getattr(known, "tzinfo", None) else type(known).__name__


class Database:
    """A connection, with what its engine can store."""

    quote = '"'
    types = {
        "bool": "BOOLEAN",
        "int": "BIGINT",
        "float32": "REAL",
        "float": "DOUBLE PRECISION",
        "str": "TEXT",
        "date": "DATE",
        "time": "TIME",
        "datetime": "TIMESTAMP",
        "zoned": "TIMESTAMPTZ",
        "timedelta": "INTERVAL",
    }
    lacks = ()
    """The kinds of `awkward_tables.COLUMNS` that it has no type for."""
    has_booleans = True
    has_infinity = True
    not_in_names = "\0"
    row = ""
    """What opens each row of VALUES."""

    def __init__(self, connection):
        self.connection = connection

    def run(self, statement):
        return self.connection.execute(statement)

    def quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def storable(self, frame):
        return frame if self.has_infinity else frame.replace([np.inf, -np.inf], [1e308, -1e308])

    def create(self, name, frame, types=None):
        """A table of the frame's columns, after one called `row` that numbers the rows."""
        frame = pd.DataFrame(frame)
        names = [name if isinstance(name, str) else f"x{name}" for name in frame.columns]
        names = ["row", *(re.sub(self.not_in_names, "_", name) for name in names)]
        cells = [cells_of(column) for _, column in frame.items()]
        kinds = map(kind_of, (column for _, column in frame.items()), cells)
        types = ["INTEGER", *(types or map(self.types.get, kinds))]
        self.fill(self.quoted(name), names, types, [list(range(len(frame))), *cells])
        return names

    def fill(self, table, names, types, columns):
        declared = ", ".join(map("{} {}".format, map(self.quoted, names), types))
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE TABLE {table} ({declared})")
        self.insert(table, list(zip(*columns, strict=True)))

    def select(self, query):
        """The result's column names, and its columns."""
        cursor = self.run(query)
        rows = sorted(cursor.fetchall(), key=lambda row: row[0])
        names = [column[0] for column in cursor.description]
        return names, list(map(list, zip(*rows, strict=True)))

    def results(self, model, frame, table="data", types=None, **options):
        """The columns that the model's query adds to the table's own, by name."""
        own = self.create(table, frame, types)
        if any(re.search(self.not_in_names, str(name)) for name in pd.DataFrame(frame)):
            options["feature_names"] = own[1:]
        names, columns = self.select(hb.export_sql(model, table, dialect=self.dialect, **options))
        assert names[: len(own)] == own
        assert len(set(names)) == len(names)
        return dict(zip(names[len(own) :], columns[len(own) :], strict=True))

    def predictions(self, model, frame, **options):
        return self.results(model, frame, **options)["prediction"]


class SQLite(Database):
    dialect = "sqlite"
    lacks = ("length",)
    has_booleans = False

    def __init__(self):
        super().__init__(sqlite3.connect(":memory:"))

    def insert(self, table, rows):
        rows = [
            [str(cell) if isinstance(cell, date | time) else cell for cell in row] for row in rows
        ]
        marks = ", ".join("?" * len(rows[0]))
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)


class DuckDB(Database):
    dialect = "duckdb"

    def insert(self, table, rows):
        columns = {str(at): pa.array(cells) for at, cells in enumerate(zip(*rows, strict=True))}
        self.connection.register("incoming", pa.table(columns))
        self.run(f"INSERT INTO {table} SELECT * FROM incoming")

    def select(self, query):
        table = self.connection.sql(query).to_arrow_table().sort_by("row")
        return table.column_names, [column.to_pylist() for column in table.columns]


class Postgres(Database):
    dialect = "postgres"

    def insert(self, table, rows):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def without_nan(rows):
    return [[None if isinstance(x, float) and math.isnan(x) else x for x in row] for row in rows]


class MySQL(Database):
    dialect = "mysql"
    quote = "`"
    types = Database.types | {
        "float32": "FLOAT",
        "time": "TIME(6)",
        "datetime": "DATETIME(6)",
        "zoned": "TIMESTAMP(6) NULL",
    }
    # TIMESTAMP starts in 1970.
    lacks = ("length", "zoned")
    has_booleans = has_infinity = False
    not_in_names = "🌳| $"

    def __init__(self, connection):
        super().__init__(connection)
        self.run("CREATE DATABASE main CHARACTER SET utf8mb4")
        self.run("USE main")
        self.row = "" if "MariaDB" in connection.server_version else "ROW"

    def run(self, statement):
        cursor = self.connection.cursor()
        cursor.execute(statement)
        return cursor

    def insert(self, table, rows):
        statement = f"INSERT INTO {table.replace('%', '%%')} VALUES " + "%s, " * len(rows)
        self.connection.cursor().execute(statement[:-2], list(map(tuple, without_nan(rows))))


class Spark(Database):
    dialect = "spark"
    quote = "`"
    types = Database.types | {
        "float": "DOUBLE",
        "str": "STRING",
        "time": "STRING",
        "datetime": "TIMESTAMP_NTZ",
        "zoned": "TIMESTAMP",
        "timedelta": "INTERVAL DAY TO SECOND",
    }

    def run(self, statement):
        return self.connection.sql(statement)

    def fill(self, table, names, types, columns):
        def array(cells):
            found = pa.array([str(cell) if isinstance(cell, time) else cell for cell in cells])
            is_naive = pa.types.is_timestamp(found.type) and found.type.tz is None
            return found.cast(pa.string()) if is_naive else found

        arrays = {f"c{at}": array(cells) for at, cells in enumerate(columns)}
        casts = map("CAST({} AS {}) AS {}".format, arrays, types, map(self.quoted, names))
        frame = self.connection.createDataFrame(pa.table(arrays)).selectExpr(*casts)
        # Otherwise the planner works out the answers itself, without the engine.
        frame.localCheckpoint().createOrReplaceTempView(table)

    def select(self, query):
        table = self.run(query).toArrow().sort_by("row")
        return table.column_names, [column.to_pylist() for column in table.columns]


class Translated(DuckDB):
    """sqlglot parses the query in its own dialect, and DuckDB runs the translation."""

    lacks = ("length",)

    def __init__(self, connection, dialect):
        super().__init__(connection)
        self.dialect = dialect
        self.has_infinity = dialect != "sqlserver"
        if dialect == "bigquery":
            self.not_in_names = r"[!\"$()*,./;?@\[\\\]^`{}~（）🌳]"

    def insert(self, table, rows):
        super().insert(table, rows if self.has_infinity else without_nan(rows))

    def select(self, query):
        import sqlglot
        from sqlglot import exp

        tree = sqlglot.parse_one(query, read=self.dialect.replace("sqlserver", "tsql"))
        # DuckDB knows no collation by these names, and needs none to compare exactly.
        for collated in list(tree.find_all(exp.Collate)):
            collated.replace(collated.this)
        for call in list(tree.find_all(exp.Anonymous)):
            if call.name.upper() == "NCHAR":
                call.replace(exp.Chr(expressions=call.expressions))
        # sqlglot makes CROSS APPLY an inner join, but forgets its condition.
        for lateral in tree.find_all(exp.Lateral):
            lateral.set("cross_apply", None)
        # It also takes SQL Server's BIT for a string of bits, and a TIME for a timestamp.
        for cast in list(tree.find_all(exp.Cast)):
            if cast.is_type("bit"):
                cast.set("to", exp.DataType.build("boolean"))
            elif cast.is_type("time") and isinstance(cast.parent, exp.TimeStrToTime):
                cast.parent.replace(cast)
        return super().select(tree.sql("duckdb", unsupported_level=sqlglot.ErrorLevel.IGNORE))
