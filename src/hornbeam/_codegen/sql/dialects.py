"""The facts of each database. `Dialect` says what they mean."""

import math
import re
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal

from hornbeam._codegen.sql.dialect import PADDING, Dialect

INDENT = "  "

_FEW_NODES = 1000
_TIME_TYPES = {
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "zoned": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "INTERVAL",
}
_BACKSLASH_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"}


def _for_each(template: str, types: Mapping[str, str]) -> dict[str, str]:
    return {kind: template.replace("<type>", name) for kind, name in types.items()}


def _lines(entries: list[str]) -> str:
    return ",".join(f"\n{INDENT * 2}{entry}" for entry in entries) + "\n"


class Postgres(Dialect):
    """PostgreSQL's dialect."""

    title = "PostgreSQL"
    ignores_case = False
    longest_name = 63
    double = "DOUBLE PRECISION"
    finite = "{1}"
    infinite = "'{0}'::float8"
    time_types = _TIME_TYPES
    as_text = "{0}::text"
    as_padded_text = "CASE WHEN {0} IS NOT NULL THEN concat({0}) END"
    # JSON has ISO 8601 under every DateStyle.
    as_moment_text = "REPLACE(to_json({0}) #>> '{{}}', 'T', ' ')"
    # Unlike a string, a pattern may name characters that the database's encoding lacks.
    _padding = r"[ \t\n\r\\u00a0\\u3000]+"
    trimmed = f"regexp_replace({{0}}, E'^{_padding}|{_padding}$', '', 'g')"
    exactly = '{0} COLLATE "C"'
    _filled = "(CASE WHEN trim({0}::text) <> '' THEN {0} END)"
    as_number = f"{_filled}::float8"
    as_printed_number = "NULLIF(trim({0}::text), '')::float8"
    without_nan = "NULLIF({0}, 'NaN')"
    # Text is the one type that both booleans and every kind of integer can be cast to.
    as_boolean = "NULLIF(trim({0}::text), '')::boolean::integer::float8"
    as_microseconds = _for_each(f"EXTRACT(EPOCH FROM {_filled}::<type>) * 1000000", _TIME_TYPES)
    unreadable = None
    hides_steps_by = "lateral"
    most_columns = 1664

    def shortened(self, name: str, ending: str = "") -> str:
        return name.encode()[: self.longest_name - len(ending)].decode(errors="ignore") + ending

    def text(self, text: str) -> str:
        # In a plain string, a server setting decides what a backslash means.
        escaped = text.replace("\\", "\\\\")
        return ("E" if escaped != text else "") + super().text(escaped)

    def number(self, number: float) -> str:
        return f"{number!r}::float8" if math.isfinite(number) else self.limit(number)


class _AsciiCase(Dialect):
    """A database that keeps names of any length, and ignores the case of only A to Z."""

    longest_name = 10**9

    def same_name(self, name: str) -> str:
        return name.encode().lower().decode()


class DuckDB(_AsciiCase):
    """DuckDB's dialect."""

    title = "DuckDB"
    time_types = _TIME_TYPES
    trimmed = f"trim({{0}}, {' || '.join(f'chr({ord(space)})' for space in PADDING)})"
    exactly = '{0} COLLATE "C"'
    without_nan = "NULLIF({0}, 'NaN')"
    # A cast from text drops nanoseconds, as the model does. One from TIMESTAMP_NS rounds them.
    as_microseconds = _for_each("epoch_us(TRY_CAST(CAST({0} AS TEXT) AS <type>))", _TIME_TYPES)


def _sqlite_microseconds(moment: str) -> str:
    # SQLite's date functions round to milliseconds, so the fraction is read apart.
    rest = f"substr({moment}, 20)"
    whole = f"strftime('%s', substr({moment}, 1, 19) || ltrim({rest}, '.0123456789'))"
    return (
        f"CASE WHEN {rest} LIKE '.%' "
        f"THEN {whole} * 1000000 + CAST(substr({rest}, 1, 7) * 1e6 + 0.5 AS INTEGER) "
        f"ELSE strftime('%s', {moment}) * 1000000 END"
    )


class SQLite(_AsciiCase):
    """SQLite's dialect."""

    title = "SQLite"
    double = "REAL"
    infinite = "9e999"
    has_booleans = False
    trimmed = f"trim({{0}}, char{tuple(map(ord, PADDING))})"
    exactly = "{0} COLLATE BINARY"
    # SQLite imports the blanks of a CSV file as '' or 'NA', which it would cast to 0.
    as_number = "(CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END)"
    without_nan = "{0}"
    as_boolean = f"CASE lower({{0}}) WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE {as_number} END"
    # As a time on the first day of 1970, without any zone that follows it.
    _clock = "substr({0}, 1, instr(replace(replace({0}, '-', '+'), 'Z', '+') || '+', '+') - 1)"
    as_microseconds = {
        "date": "strftime('%s', substr({0}, 1, 10)) * 1000000",
        "datetime": _sqlite_microseconds("{0}"),
        "zoned": _sqlite_microseconds("{0}"),
        "time": _sqlite_microseconds(f"('1970-01-01 ' || nullif({_clock}, ''))"),
    }
    unreadable = "{1} IS NULL AND {0} GLOB '*[0-9]*'"
    not_a_number = "CAST({0} AS NUMERIC) <> {0} AND {0} GLOB '*[0-9]*'"
    hides_steps_by = "subqueries"
    most_columns = 2000
    # Before 3.46 the parser's stack has 100 places, and each CASE takes 6.
    most_nesting = 9

    def limit(self, number: float) -> str:
        # SQLite compares each constant with all earlier ones, unless it is inside a function.
        text = self._exact(number)
        return f"ifnull({text}, 0)" if self.n_nodes > _FEW_NODES else text

    def _exact(self, number: float) -> str:
        if math.isinf(number):
            return f"{'-' * (number < 0)}{self.infinite}"
        if _reads_exactly(number):
            return repr(number)
        # Dividing an integer by powers of two never rounds.
        mantissa, exponent = math.frexp(number)
        whole, rest = divmod(abs(exponent - 53), 62)
        sign = " * " if exponent > 53 else " / "
        return f"({int(mantissa * 2**53)} * 1.0{sign}{2**rest}{f'{sign}{2**62}' * whole})"

    def number(self, number: float) -> str:
        if _reads_exactly(number):
            return repr(number)
        if not 1e-10 < abs(number) < 1e15:
            return self.limit(number)
        # Unlike the shortest decimal, 17 digits always lie well clear of the next double's.
        return f"{number:#.17g}"

    def time(self, value: date | timedelta) -> str:
        return super().time(value) if isinstance(value, timedelta) else self.text(str(value))

    def greatest(self, numbers: list[str]) -> str:
        return f"max({', '.join(numbers)})"


def _reads_exactly(number: float) -> bool:
    """Whether SQLite, which does not always round decimals correctly, is sure to for this one.

    It must be short enough for one division of doubles, and far enough from the middle between two
    doubles that rounding first to a long double does no harm.
    """
    text = repr(number)
    if len(text) > 16 or "e" in text or "n" in text:
        return False
    error = float(abs(Decimal(text) - Decimal(number)))
    return error <= 0.49 * math.ulp(math.nextafter(number, 0))


class MySQL(Dialect):
    """The dialect that MySQL and MariaDB share."""

    title = "MySQL"
    quotes = "``"
    longest_name = 64
    not_in_names = r"[\0\U00010000-\U0010ffff]|\s\Z"
    infinite = None
    time_types = {"date": "DATE", "datetime": "DATETIME(6)"}
    as_text = "CONVERT({0} USING utf8mb4)"
    as_moment_text = "CAST(CAST({0} AS DATETIME(6)) AS CHAR)"
    has_booleans = False
    _padded = f"^[{PADDING}]+|[{PADDING}]+$".encode().hex()
    trimmed = f"REGEXP_REPLACE({{0}}, _utf8mb4 X'{_padded}', '')"
    # The two servers share no collation that heeds trailing spaces.
    exactly = "CAST({0} AS BINARY)"
    as_number = "IF(TRIM({0}) = '', NULL, {0} + 0e0)"
    as_printed_number = "NULLIF(TRIM({0}), '') + 0e0"
    without_nan = "{0}"
    as_boolean = "ELT(FIELD(LOWER(TRIM({0})), '0', 'false', '1', 'true'), 0, 0, 1, 1) + 0e0"
    as_long_integer = "CAST(NULLIF({0}, '') AS SIGNED)"
    # MySQL 9 would cast the result of NULLIF to a date by way of a number.
    _filled = "IF(TRIM({0}) = '', NULL, {0})"
    _since_1970 = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', "
    as_microseconds = _for_each(f"{_since_1970}CAST({_filled} AS <type>))", time_types) | {
        # Out of a TIMESTAMP's range, MySQL gives 0.
        "zoned": "NULLIF(UNIX_TIMESTAMP({0}), 0) * 1000000",
        "time": f"{_since_1970}TIMESTAMP('1970-01-01', CAST({_filled} AS TIME(6))))",
    }
    not_a_number = "{0} NOT REGEXP '^ *([-+]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][-+]?[0-9]+)?)? *$'"
    hides_steps_by = "joins"
    steps_hold_text = False
    most_columns = 4096

    def text(self, text: str) -> str:
        # The SQL mode decides what a backslash means, and the client rewrites line ends.
        quoted = super().text(text)
        return f"_utf8mb4 X'{text.encode().hex()}'" if re.search(r"[\\\r\x1a]", text) else quoted

    def category(self, text: str, is_padded: bool) -> str:
        # Bytes are compared, so they must not be those of the connection's character set.
        return self.text(text) if text.isascii() else self.as_text.format(self.text(text))

    def join(self, step: Mapping[str, str], alias: str) -> str:
        # MariaDB has no LATERAL, but JSON_TABLE sees the row, and JSON keeps doubles whole.
        columns = [f"{name} DOUBLE PATH '$[{at}]'" for at, name in enumerate(step)]
        values = _lines(list(step.values()))
        return f"JOIN JSON_TABLE(JSON_ARRAY({values}), '$' COLUMNS ({_lines(columns)})) AS {alias}"


class Spark(Dialect):
    """The dialect of Spark SQL and Databricks."""

    title = "Spark"
    quotes = "``"
    # Before it parses a query, Spark replaces ${env:HOME} and the like, even between quotes.
    not_in_names = r"\0|\$(?=\{)"
    escapes = _BACKSLASH_ESCAPES | {"${": "$\\u007b"}
    time_types = {"date": "DATE", "datetime": "TIMESTAMP_NTZ", "zoned": "TIMESTAMP"}
    as_text = "CAST({0} AS STRING)"
    trimmed = "B" + Dialect.trimmed
    _length = "CAST({0} AS DECIMAL(20, 6)) * 1000000"
    _since_1970 = _length.format("TRY_CAST({0} AS TIMESTAMP_NTZ) - TIMESTAMP_NTZ '1970-01-01'")
    as_microseconds = {
        "date": "unix_date(TRY_CAST({0} AS DATE)) * 86400000000",
        "datetime": _since_1970,
        "zoned": "unix_micros(TRY_CAST({0} AS TIMESTAMP))",
        "time": _since_1970.format(
            "'1970-01-01 ' || NULLIF(regexp_extract(CAST({0} AS STRING), '^[0-9:.]+', 0), '')"
        ),
        "duration": _length.format("TRY_CAST({0} AS INTERVAL DAY TO SECOND)"),
    }
    hides_steps_by = "joins"

    def name(self, name: str) -> str:
        if "${" in name:
            raise ValueError(f"Spark would take part of the name {name!r} for a variable.")
        return super().name(name)

    def join(self, step: Mapping[str, str], alias: str) -> str:
        # Before 4.0 Spark has no * EXCEPT.
        values = _lines(list(step.values()))
        return f"LATERAL VIEW inline(array(struct({values}))) {alias} AS {', '.join(step)}"


class BigQuery(Dialect):
    """GoogleSQL, as BigQuery has it."""

    title = "BigQuery"
    longest_name = 300
    # The two ranges add the marks that combine with Latin, Indic and Thai letters.
    not_in_names = r"[^\w\s&%=+:'<>#|\-\u0300-\u036f\u0900-\u0eff]"
    escapes = _BACKSLASH_ESCAPES
    double = "FLOAT64"
    infinite = "CAST('{0}' AS FLOAT64)"
    time_types = {"date": "DATE", "datetime": "DATETIME", "zoned": "TIMESTAMP"}
    as_text = "CAST({0} AS STRING)"
    as_moment_text = "FORMAT_DATETIME('%F %H:%M:%E6S', SAFE_CAST({0} AS DATETIME))"
    exactly = "COLLATE({0}, '')"
    as_number = "SAFE_CAST({0} AS FLOAT64)"
    # Here NaN does not equal itself.
    without_nan = "IF(IS_NAN({0}), NULL, {0})"
    # There is no cast between BOOL and FLOAT64.
    as_boolean = (
        "CASE LOWER(CAST({0} AS STRING)) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
        "ELSE SAFE_CAST(CAST({0} AS STRING) AS FLOAT64) END"
    )
    as_microseconds = {
        "date": "UNIX_DATE(SAFE_CAST({0} AS DATE)) * 86400000000",
        "datetime": "DATETIME_DIFF(SAFE_CAST({0} AS DATETIME), DATETIME '1970-01-01', MICROSECOND)",
        "zoned": "UNIX_MICROS(SAFE_CAST({0} AS TIMESTAMP))",
        "time": "TIME_DIFF(SAFE_CAST({0} AS TIME), TIME '00:00:00', MICROSECOND)",
    }
    exclude = "EXCEPT"
    most_columns = 10_000
    most_nodes = 250_000
    most_size, size_unit = 2**20, "characters"

    def size_of(self, query: str) -> int:
        return len(query)

    def name(self, name: str) -> str:
        super().name(name)
        return "`" + self._escaped(name).replace("\\'", "'").replace("`", "\\`") + "`"


class Snowflake(Dialect):
    """Snowflake's dialect."""

    title = "Snowflake"
    ignores_case = False
    escapes = _BACKSLASH_ESCAPES
    # Even with an exponent, a literal is a fixed-point number.
    finite = "'{1}'::DOUBLE"
    time_types = {"date": "DATE", "datetime": "TIMESTAMP_NTZ", "zoned": "TIMESTAMP_TZ"}
    as_text = "{0}::VARCHAR"
    # TRY_CAST takes only text, and a double loses digits as text.
    _filled = "IFF(TRIM({0}::VARCHAR) = '', NULL, {0})"
    as_moment_text = f"TO_CHAR({_filled}::TIMESTAMP_NTZ, 'YYYY-MM-DD HH24:MI:SS.FF6')"
    trimmed = Dialect.trimmed.format("COLLATE({0}, '')")
    exactly = "COLLATE({0}, 'utf8')"
    as_number = f"{_filled}::DOUBLE"
    without_nan = "NULLIF({0}, 'NaN'::DOUBLE)"
    as_boolean = f"{_filled}::BOOLEAN::INTEGER::DOUBLE"
    as_microseconds = _for_each(
        f"DATE_PART(EPOCH_MICROSECOND, {_filled}::<type>)",
        time_types | {"date": "DATE::TIMESTAMP_NTZ"},
    ) | {"time": f"DATEDIFF(MICROSECOND, '00:00:00'::TIME, {_filled}::TIME)"}
    unreadable = None


class SQLServer(Dialect):
    """Transact-SQL."""

    title = "SQL Server"
    quotes = "[]"
    longest_name = 128
    # A backslash at the end of a line joins it to the next.
    not_in_names = r"\0|\\(?=\r?\n)"
    double = "DOUBLE PRECISION"
    infinite = None
    truth = "CAST('{0}' AS BIT)"
    integer = "CAST({0} AS BIGINT)"
    time_types = {"date": "DATE", "datetime": "DATETIME2", "zoned": "DATETIMEOFFSET"}
    as_text = "CAST({0} AS NVARCHAR(MAX))"
    # Every collation ignores trailing spaces, so they need something after them.
    as_padded_text = "IIF({0} IS NULL, NULL, CONCAT(CAST({0} AS NVARCHAR(MAX)), N'|'))"
    as_moment_text = "FORMAT(TRY_CAST({0} AS DATETIME2), 'yyyy-MM-dd HH:mm:ss.ffffff', 'en-US')"
    has_booleans = False
    exactly = "{0} COLLATE Latin1_General_100_BIN2"
    _padding = ", ".join(f"NCHAR({ord(space)})" for space in PADDING)
    trimmed = f"TRIM(CONCAT({_padding}) FROM {exactly})"
    # The empty text would be cast to 0, or to the year 1900.
    _filled = "IIF(LEN({0}) > 0, {0}, NULL)"
    as_number = f"CAST({_filled} AS {double})"
    without_nan = "{0}"
    as_boolean = f"CAST(CAST({_filled} AS BIT) AS {double})"
    _epoch = "CAST('1970-01-01' AS DATETIME2)"
    _since_1970 = f"DATEDIFF_BIG(MICROSECOND, {_epoch}, CAST({{0}} AS DATETIME2))"
    as_microseconds = {
        "date": _since_1970.format(f"CAST({_filled} AS DATE)"),
        "datetime": _since_1970.format(_filled),
        "zoned": _since_1970.format(f"CAST({_filled} AS DATETIMEOFFSET) AT TIME ZONE 'UTC'"),
        "time": f"DATEDIFF_BIG(MICROSECOND, CAST('00:00' AS TIME), CAST({_filled} AS TIME))",
    }
    unreadable = None
    hides_steps_by = "joins"
    most_columns = 4096
    most_nesting = 10
    most_nodes = 250_000
    most_size, size_unit = 65_535, "names and constants"

    def size_of(self, query: str) -> int:
        return len(re.findall(r"\[(?:[^\]]|\]\])*+\]|'(?:[^']|'')*+'|\b\d[\d.e+-]*", query))

    def same_name(self, name: str) -> str:
        return super().same_name(name).rstrip(" ")

    def text(self, text: str) -> str:
        # The pieces also keep sqlcmd from seeing $(variable), or GO at the start of a line.
        parts = re.split(r"(?<=\\)(?=\r?\n)|(?<=\n)(?=.)|(?<=\$)(?=\()", text)
        pieces = [f"N'{self._escaped(part)}'" for part in parts]
        return pieces[0] if len(pieces) == 1 else f"CONCAT({', '.join(pieces)})"

    def category(self, text: str, is_padded: bool) -> str:
        return self.text(text + "|" * is_padded)

    def greatest(self, numbers: list[str]) -> str:
        # GREATEST came only in 2022.
        rows = ", ".join(f"({number})" for number in numbers)
        return f"(SELECT MAX([#share]) FROM (VALUES {rows}) AS shares ([#share]))"

    def join(self, step: Mapping[str, str], alias: str) -> str:
        columns = _lines([f"{value} AS {name}" for name, value in step.items()])
        return f"CROSS APPLY (SELECT{columns}) AS {alias}"


DIALECTS: dict[str, type[Dialect]] = {
    "postgres": Postgres,
    "duckdb": DuckDB,
    "sqlite": SQLite,
    "mysql": MySQL,
    "spark": Spark,
    "bigquery": BigQuery,
    "snowflake": Snowflake,
    "sqlserver": SQLServer,
}
