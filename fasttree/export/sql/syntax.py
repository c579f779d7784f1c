"""What differs between databases, as a record for each. A template has {0} for its operand."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Syntax:
    sqlglot: str  # sqlglot knows the database by this name.
    # Each of these templates takes an expression.
    exact: str  # It compares text by code point, whatever the column's collation.
    trimmed: str  # {1} has the characters to take off both ends.
    has_type: Mapping[str, str]  # "text" and "boolean" test the type of a cell.
    matches: str = ""  # {1} is a regular expression. It is empty if there are none.
    failure: str = ""  # It stops the query with the message {0}. {1} is the type that is expected.
    without_nan: str = "{0}"
    # This one takes a character's code point, and {1} has its UTF-8 in hexadecimal.
    character: str = "CHR({0})"
    number: str = "{0}e0"  # It takes a float that has no exponent, which might pass for a decimal.
    # These are the names of types, where sqlglot's would not do. None means that there is none.
    types: Mapping[str, str | None] = field(default_factory=dict)
    has_pipes: bool = True  # || joins texts.
    has_booleans: bool = True
    has_infinity: bool = True
    ignores_case: bool = True  # Names that differ only in letter case are the same.
    materialized: str = ""  # It stops a WITH from being computed again wherever it is read.


SYNTAXES = {
    "sqlite": Syntax(
        "sqlite",
        exact="{0} COLLATE BINARY",
        trimmed="TRIM({0}, {1})",
        has_type={
            "text": "TYPEOF({0}) IN ('text', 'blob')",
            "boolean": "TYPEOF({0}) IN ('integer')",
        },
        failure="JSON_EXTRACT('0', {0})",
        character="CHAR({0})",
        number="{0}",
        has_booleans=False,  # TRUE could name a column.
        materialized="MATERIALIZED ",
    ),
    "duckdb": Syntax(
        "duckdb",
        exact='{0} COLLATE "C"',
        trimmed="TRIM({0}, {1})",
        has_type={"text": "TYPEOF({0}) IN ('VARCHAR')", "boolean": "TYPEOF({0}) IN ('BOOLEAN')"},
        matches="REGEXP_MATCHES({0}, {1})",
        failure="ERROR({0})",
        without_nan="NULLIF({0}, CAST('NaN' AS DOUBLE))",
        materialized="MATERIALIZED ",
    ),
    "postgres": Syntax(
        "postgres",
        exact='{0} COLLATE "C"',
        trimmed="TRIM({0}, {1})",
        has_type={
            kind: f"CAST(PG_TYPEOF({{0}}) AS TEXT) IN ({names})"
            for kind, names in {
                "text": "'text', 'character varying', 'character', 'citext'",
                "boolean": "'boolean'",
                "real": "'real'",
                "padded text": "'character'",
            }.items()
        },
        matches="{0} ~ {1}",
        failure="CAST({0} AS {1})",
        without_nan="NULLIF({0}, CAST('NaN' AS DOUBLE PRECISION))",
        number="{0}",
        ignores_case=False,
        materialized="MATERIALIZED ",
    ),
    "mysql": Syntax(
        "mysql",
        # Even the collations called binary ignore spaces at the end, so bytes are compared.
        exact="CAST({0} AS BINARY)",
        trimmed="REGEXP_REPLACE(CONVERT({0} USING utf8mb4) COLLATE utf8mb4_bin, "
        "CONCAT('^[', {1}, ']+|[', {1}, ']+$'), '')",
        has_type={"text": "CHARSET({0}) <> 'binary'", "boolean": "CHARSET({0}) = 'binary'"},
        matches="{0} REGEXP {1}",
        # It has no way to raise an error, but an overflow prints the expression, message and all.
        failure="EXP(1000 + LENGTH({0}))",
        character="_utf8mb4 X'{1}'",
        types={
            "TEXT": "CHAR CHARACTER SET utf8mb4",
            "TIMESTAMP": "DATETIME(6)",
            "TIME": "TIME(6)",
            "TIMESTAMPTZ": None,  # Its meaning would depend on the session's zone.
            "INTERVAL": None,
        },
        has_pipes=False,
        has_infinity=False,
    ),
    "spark": Syntax(
        "spark",
        exact="({0}) COLLATE UTF8_BINARY",
        trimmed="BTRIM(({0}) COLLATE UTF8_BINARY, {1})",
        has_type={
            "text": "TYPEOF({0}) RLIKE '^(string|varchar|char)'",
            "boolean": "TYPEOF({0}) = 'boolean'",
        },
        matches="{0} RLIKE {1}",
        failure="RAISE_ERROR({0})",
        without_nan="NANVL({0}, NULL)",
        character="CAST(X'{1}' AS STRING)",
        types={
            "TIMESTAMP": "TIMESTAMP_NTZ",
            "TIMESTAMPTZ": "TIMESTAMP_LTZ",
            "TIME": None,
            "INTERVAL": None,
        },
    ),
    "bigquery": Syntax(
        "bigquery",
        exact="COLLATE({0}, '')",
        trimmed="TRIM(COLLATE({0}, ''), {1})",
        has_type={"text": "TYPEOF({0}) = 'STRING'", "boolean": "TYPEOF({0}) = 'BOOL'"},
        matches="REGEXP_CONTAINS({0}, {1})",
        failure="ERROR({0})",
        without_nan="IF(IS_NAN({0}), NULL, {0})",
        types={"TIMESTAMP": "DATETIME", "TIMESTAMPTZ": "TIMESTAMP", "INTERVAL": None},
    ),
    "snowflake": Syntax(
        "snowflake",
        exact="COLLATE({0}, '')",
        trimmed="TRIM(COLLATE({0}, ''), {1})",
        has_type={
            "text": "STARTSWITH(SYSTEM$TYPEOF({0}), 'VARCHAR')",
            "boolean": "STARTSWITH(SYSTEM$TYPEOF({0}), 'BOOLEAN')",
        },
        matches="REGEXP_INSTR({0}, {1}) > 0",
        failure="CAST({0} AS {1})",
        without_nan="NULLIF({0}, CAST('NaN' AS DOUBLE))",
        types={"TIMESTAMP": "TIMESTAMP_NTZ", "TIMESTAMPTZ": "TIMESTAMP_TZ", "INTERVAL": None},
        ignores_case=False,
    ),
    "sqlserver": Syntax(
        "tsql",
        exact="{0} COLLATE Latin1_General_100_BIN2",
        trimmed="TRIM({1} FROM {0} COLLATE Latin1_General_100_BIN2)",
        # It cannot ask for the type of long text, so 1 and 0 always stand for yes and no.
        has_type={"boolean": "1 = 1"},
        character="NCHAR({0})",
        types={
            "TEXT": "NVARCHAR(MAX)",
            "TIMESTAMP": "DATETIME2",
            "TIMESTAMPTZ": "DATETIMEOFFSET",
            "INTERVAL": None,
        },
        has_pipes=False,
        has_booleans=False,
        has_infinity=False,
    ),
}
ALIASES = {"postgresql": "postgres", "mariadb": "mysql", "tsql": "sqlserver"}
