"""The views that other tools read. Their names and columns are stable; the tables' are not."""

from stocktake.ledger.codec import dump
from stocktake.ledger.database import Database
from stocktake.ledger.items import ACTIVE
from stocktake.ledger.schema import read_meta, write_meta
from stocktake.ledger.sqlite import SQLite
from stocktake.model.currencies import SIGNS, currency_code, currency_shown
from stocktake.model.errors import LedgerError
from stocktake.model.report import FULL_RUNS
from stocktake.model.staged import digest_of
from stocktake.source import Source
from stocktake.source.fields import NUMERIC, Field


def _quoted(text: str, mark: str = "'") -> str:
    return mark + text.replace(mark, mark * 2) + mark


class _InSQLite:
    """Only functions that SQLite had before 3.38, since readers bring their own copy of it."""

    def member(self, document: str, name: str) -> str:
        if '"' in name or "\\" in name:  # a path has no way to escape these
            return f"(SELECT value FROM json_each({document}) WHERE key = {_quoted(name)})"
        path = _quoted(f'$."{name}"')
        return f"json_extract({document}, {path})"

    def member_named_by(self, document: str, column: str) -> str:
        return f"(SELECT m.value FROM json_each({document}) m WHERE m.key = {column})"

    def looked_up(self, table: dict[str, str], key: str) -> str:
        """As one literal: every connection parses the views, and a long CASE is slow to parse."""
        path = f"""'$."' || REPLACE({key}, '"', '') || '"'"""
        return f"json_extract({_quoted(dump(table))}, {path})"

    def members(self, document: str) -> str:
        return f"json_each({document})"

    def second(self, array: str) -> str:
        return f"json_extract({array}, '$[1]')"

    def length(self, array: str) -> str:
        return f"json_array_length({array})"

    def replace(self, db: Database, name: str, query: str) -> bool:
        db.execute(f"DROP VIEW IF EXISTS {name}")
        db.execute(f"CREATE VIEW {name} AS {query}")
        return True

    def number(self, text: str) -> str:
        return text

    def boolean(self, text: str) -> str:
        return text

    def moment(self, seconds: str) -> str:
        return f"strftime('%Y-%m-%dT%H:%M:%fZ', {seconds}, 'unixepoch')"


class _InPostgreSQL(_InSQLite):
    def _json(self, document: str) -> str:
        """One NUL would make the whole view fail, so it reads as U+FFFD."""
        without_pairs = rf"REPLACE({document}, '\\', '\u005c')"  # an escaped backslash starts none
        return rf"CAST(REPLACE({without_pairs}, '\u0000', '\ufffd') AS json)"

    def member(self, document: str, name: str) -> str:
        return self.member_named_by(document, _quoted(name))

    def member_named_by(self, document: str, column: str) -> str:
        return f"({self._json(document)} ->> {column})"

    def looked_up(self, table: dict[str, str], key: str) -> str:
        return f"(CAST({_quoted(dump(table))} AS jsonb) ->> {key})"

    def members(self, document: str) -> str:
        return f"json_each_text({self._json(document)})"

    def second(self, array: str) -> str:
        return f"(CAST({array} AS json) ->> 1)"

    def length(self, array: str) -> str:
        return f"json_array_length(CAST({array} AS json))"

    def replace(self, db: Database, name: str, query: str) -> bool:
        """A view that the user's own are built on can't be dropped, and keeps its columns."""
        built_on = db.rows(
            "SELECT 1 FROM pg_depend d JOIN pg_rewrite w ON w.oid = d.objid "
            "WHERE d.refobjid = to_regclass(?) AND w.ev_class <> d.refobjid",
            [name],
        )
        if not built_on:
            return super().replace(db, name, query)
        kept = ", ".join(_quoted(column, '"') for column in db.columns(name))
        db.execute("SAVEPOINT view")
        try:
            db.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT {kept} FROM ({query}) AS anew")
        except LedgerError:  # a field of it was removed, or has another type
            db.execute("ROLLBACK TO view")
        return False

    def number(self, text: str) -> str:
        # A value from before the field had this type would make the whole view fail.
        return f"CASE WHEN {text} ~ '^-{{0,1}}[0-9]+([.][0-9]+){{0,1}}$' THEN {text}::numeric END"

    def boolean(self, text: str) -> str:
        return f"CASE {text} WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"

    def moment(self, seconds: str) -> str:
        return f"to_timestamp({seconds})"


def _fields(sql: _InSQLite, source: Source, values: str) -> str:
    columns, taken = [], set()
    for name in source.columns:
        spec, value = source.fields.get(name, Field()), sql.member(values, name)
        if spec.type in NUMERIC and not spec.many:
            value = sql.number(value)
        elif spec.type == "boolean" and not spec.many:
            value = sql.boolean(value)
        if name.lower().encode()[:63] not in taken:  # what SQL can tell apart
            taken.add(name.lower().encode()[:63])
            columns.append(f"{value} AS " + _quoted(name, '"'))
    return ", ".join(columns)


def _currency(sql: _InSQLite, source: Source, field: str, mark: str) -> str:
    """As `currency_shown` has it. `field` and `mark` are SQL."""
    declared = {name: spec.currency for name, spec in source.fields.items() if spec.currency}
    codes = " ".join(
        f"WHEN {_quoted(n)} THEN {_quoted(currency_shown(c, None) or c)}"
        for n, c in declared.items()
    )
    spellings = {one for sign in SIGNS for one in (sign, sign.upper(), sign.capitalize())}
    signs = {sign: code for sign in sorted(spellings) if (code := currency_code(sign))}
    shown = f"COALESCE({sql.looked_up(signs, mark)}, {mark})"
    return f"CASE {field} {codes} ELSE {shown} END" if codes else shown


def _currencies(sql: _InSQLite, source: Source, table: str) -> str:
    prices = [name for name, spec in source.fields.items() if spec.type == "price"]
    columns = {f"_{name}_currency".lower().encode()[:63]: name for name in reversed(prices)}
    return "".join(
        f", CASE WHEN {sql.member(f'{table}.vals', name)} IS NOT NULL THEN "
        f"{_currency(sql, source, _quoted(name), sql.member(f'{table}.currencies', name))} END AS "
        + _quoted(f"_{name}_currency", '"')
        for name in reversed(columns.values())
    )


def _definitions(sql: _InSQLite, source: Source) -> dict[str, str]:
    member, number, moment = sql.member, sql.number, sql.moment
    latest_full = f"(SELECT seen_at FROM runs WHERE kind IN {FULL_RUNS} ORDER BY run DESC LIMIT 1)"
    seen_at = f"COALESCE({number(member('i.flags', 'seen_at'))}, {latest_full})"
    confirmation = sql.member_named_by(member("i.flags", "confirmed"), "u.key")
    own_evidence = number(sql.member_named_by(member("h.entry", "evidence"), "c.key"))
    now = sql.member_named_by("h.currencies", "c.key")
    before = sql.member_named_by(member("h.entry", "currencies"), "c.key")
    kept = sql.member_named_by("i.currencies", "u.key")
    counts, coverage = member("r.report", "items"), member("r.report", "coverage")
    completeness = member(coverage, "completeness")
    current = member(member("r.report", "freshness"), "current")

    def figures(document: str, *names: str, prefix: str = "") -> str:
        return ", ".join(f"{number(member(document, n))} AS {prefix}{n}" for n in names)

    return {
        "catalog": f"""
            SELECT {_fields(sql, source, "i.vals")}, i.key AS _key, i.status AS _status,
                {member("i.flags", "unknown")} AS _unknown, {moment(seen_at)} AS _last_seen_at
                {_currencies(sql, source, "i")}
            FROM items i WHERE i.status IN {ACTIVE}""",
        "catalog_history": f"""
            SELECT {_fields(sql, source, "h.vals")}, h.key AS _key,
                CASE WHEN h.status IN {ACTIVE} THEN 'live' ELSE h.status END AS _status,
                h.run AS _from_run, n.run AS _to_run,
                {moment("r.finished_at")} AS _valid_from, {moment("n.finished_at")} AS _valid_to
                {_currencies(sql, source, "h")}
            FROM versions h JOIN runs r ON r.run = h.run
            LEFT JOIN runs n ON n.run = (
                SELECT MIN(run) FROM history WHERE key = h.key AND run > h.run AND changed = 1)
            WHERE h.changed = 1""",
        "field_changes": f"""
            SELECT h.run AS run, h.key AS key, c.key AS field, c.value AS previous_value,
                {sql.member_named_by("h.vals", "c.key")} AS value,
                {moment("e.observed_at")} AS observed_at, e.url AS source_url,
                e.hash AS content_hash, {_currency(sql, source, "c.key", now)} AS currency,
                {_currency(sql, source, "c.key", f"COALESCE({before}, {now})")} AS previous_currency
            FROM history h CROSS JOIN {sql.members(member("h.entry", "changed"))} c
            LEFT JOIN evidence e ON e.id = COALESCE({own_evidence}, h.evidence)
            WHERE h.changed = 1""",
        "field_history": _field_history(sql, source),
        "unknown_values": f"""
            SELECT i.key AS key, u.key AS field, u.value AS reason,
                {sql.member_named_by("i.vals", "u.key")} AS value,
                {moment(number(sql.second(confirmation)))} AS confirmed_at,
                {_currency(sql, source, "u.key", kept)} AS currency
            FROM items i CROSS JOIN {sql.members(member("i.flags", "unknown"))} u
            WHERE i.flags IS NOT NULL AND i.status IN {ACTIVE}""",
        "run_summary": f"""
            SELECT r.run AS run, r.kind AS kind, {moment("r.started_at")} AS started_at,
                {moment("r.finished_at")} AS finished_at,
                {figures(counts, "seen", "new", "unseen", "gone", prefix="items_")},
                {member(coverage, "grade")} AS grade,
                {figures(completeness, "estimate", "low", "high", prefix="completeness_")},
                {sql.length(member("r.report", "alerts"))} AS alerts,
                {figures(counts, "skipped", prefix="items_")},
                {figures(current, "low", prefix="current_")}
            FROM runs r""",
        "field_coverage": f"""
            SELECT r.run AS run, f.key AS field,
                {figures("f.value", "changed", "unchanged", "unknown", "held", "coverage")}
            FROM runs r CROSS JOIN {sql.members("r.fields")} f""",
    }


def _field_history(sql: _InSQLite, source: Source) -> str:
    """As `deliver/history.py` has it: each run's word on a field, where that differs."""
    named, names = sql.member_named_by, ", ".join(map(_quoted, source.fields))
    life, by_run = "PARTITION BY key, field", "OVER (PARTITION BY key, field ORDER BY run)"
    state = "COALESCE(reason, '') || ' ' || COALESCE(currency, '') || ' ' || COALESCE(value, '')"
    taken_back = f"reason IS NULL AND LEAD(reverts) {by_run} = 1"
    recovered = sql.member("""('{"v":' || c.value || '}')""", "v")
    return f"""
        WITH said AS (
            SELECT v.key, f.key AS field, v.run, {named("v.vals", "f.key")} AS value,
                {named("v.currencies", "f.key")} AS currency,
                CASE WHEN v.status NOT IN {ACTIVE} THEN v.status
                    ELSE {named(sql.member("v.flags", "unknown"), "f.key")} END AS reason,
                CASE WHEN r.kind = 'revert' AND EXISTS (SELECT 1 FROM
                    {sql.members(sql.member("v.entry", "changed"))} c WHERE c.key = f.key)
                    THEN 1 ELSE 0 END AS reverts,
                COALESCE(e.observed_at, r.seen_at, r.started_at) AS at
            FROM versions v JOIN runs r ON r.run = v.run CROSS JOIN {sql.members("r.parsers")} f
            LEFT JOIN evidence e ON e.id = v.evidence AND r.kind NOT IN ('review', 'revert')
            WHERE r.kind <> 'replay' AND NOT EXISTS (
                SELECT 1 FROM recovered WHERE key = v.key AND field = f.key AND run = v.run)
            UNION ALL
            SELECT key, field, run, {recovered}, currency,
                reason, 0, COALESCE(e.observed_at, r.seen_at)
            FROM recovered c JOIN runs r USING (run) LEFT JOIN evidence e ON e.id = c.evidence
        ), counted AS (
            SELECT *, MAX(at) {by_run} AS since,
                SUM(CASE WHEN reason IS NULL THEN 1 ELSE reverts END) {by_run} AS known
            FROM said WHERE field IN ({names})
        ), kept AS (
            SELECT key, field, run, since, reason, reverts, FIRST_VALUE(value) OVER w AS value,
                FIRST_VALUE(currency) OVER w AS currency
            FROM counted WINDOW w AS ({life}, known ORDER BY run)
        ), compared AS (
            SELECT *, {state} AS now, LAG({state}) {by_run} AS was FROM kept
        ), begun AS (
            SELECT key, field, since, LEAD(since) {by_run} AS until,
                CASE WHEN {taken_back} THEN 'reverted' ELSE reason END AS reason,
                CASE WHEN {taken_back} THEN LEAD(value) {by_run} ELSE value END AS value, currency
            FROM compared WHERE was IS NULL OR was <> now
        )
        SELECT key, field, value, {_currency(sql, source, "field", "currency")} AS currency,
            CASE WHEN reason IS NULL THEN 'known' ELSE 'unknown' END AS state, reason,
            {sql.moment("since")} AS valid_from, {sql.moment("until")} AS valid_to
        FROM begun"""


def refresh_views(db: Database, source: Source) -> None:
    """Within a commit. A view is made anew only when it differs, as after a field is added."""
    sql = _InSQLite() if isinstance(db, SQLite) else _InPostgreSQL()
    for name, query in _definitions(sql, source).items():
        version = str(digest_of(query.encode()))
        if read_meta(db, f"view {name}") != version and sql.replace(db, name, query):
            write_meta(db, f"view {name}", version)
