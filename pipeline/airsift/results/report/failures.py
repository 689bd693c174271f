"""Failed and partial recordings, grouped by cause whatever the wording of their errors."""

from typing import Any

from duckdb import DuckDBPyConnection

from airsift.results.report.sql import records

MOST_CAUSES = 30
"""The rarer ones are shown together, as one more."""
LONGEST_ERROR = 2000

_CLAUSE = r"(?:\([^()]*\)|[^;])+"
"""A partial recording has a cause between each pair of semicolons. A failed one has just one."""
_NAME = r"""\S*/\S*|"[^"]*"|\B'[^']*'\B"""
_NUMBER = r"\b\d[\d.,:]*\b"
_TO_SECOND_NUMBER = "^[^#]*#?[^#]*"
"""What follows may be a list of places, of any length."""


def failures(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    """The commonest cause first. Leaves the table `causes`, of each recording's places in it."""
    db.execute(
        f"""CREATE TABLE clauses AS
        SELECT recording, status, trim(clause) AS text, regexp_extract(regexp_replace(
                   regexp_replace(replace(text, recording, '/'), $name, '/', 'g'),
                   $number, '#', 'g'), $start) AS kind
        FROM (SELECT recording, status,
                     left(coalesce(nullif(error, ''), 'no cause given'), {LONGEST_ERROR}) AS whole,
                     unnest(if(status = 'failed', [whole], regexp_extract_all(whole, $clause)))
                     AS clause
              FROM recordings WHERE status != 'ok')""",
        {"clause": _CLAUSE, "name": _NAME, "number": _NUMBER, "start": _TO_SECOND_NUMBER},
    )
    db.execute(
        f"""CREATE TABLE causes AS
        SELECT recording, status, text, cause FROM clauses JOIN (
            SELECT status, kind, least({MOST_CAUSES}, row_number() OVER (
                ORDER BY count(DISTINCT recording) DESC, status, kind) - 1) AS cause
            FROM clauses GROUP BY status, kind) USING (status, kind)"""
    )
    return records(
        db,
        f"""SELECT string_agg(DISTINCT status, ' or ' ORDER BY status) AS status,
                   if(cause = {MOST_CAUSES}, 'Other causes', arg_min(text, (recording, text)))
                   AS example,
                   cause < {MOST_CAUSES} AND min(text) != max(text) AS varies,
                   count(DISTINCT recording) AS count
        FROM causes GROUP BY cause ORDER BY cause""",
    )
