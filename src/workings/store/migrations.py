"""The store's format. Its version is the number of migrations applied.

A released migration never changes. A change to the tables, or to a record in a way that old JSON
would no longer validate, is a new one at the end.
"""

MIGRATIONS: dict[str, tuple[str, ...]] = {
    "create runs, events, replies and reviews": (
        """CREATE TABLE runs (
            id TEXT PRIMARY KEY,
            created TEXT NOT NULL,
            question TEXT NOT NULL,
            status TEXT NOT NULL,
            answer TEXT,
            confidence REAL,
            record TEXT
        )""",
        "CREATE INDEX runs_by_status ON runs (status)",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            at TEXT NOT NULL,
            event TEXT NOT NULL
        )""",
        "CREATE INDEX events_by_run ON events (run_id)",
        """CREATE TABLE replies (
            key TEXT NOT NULL,
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            reply TEXT NOT NULL,
            PRIMARY KEY (key, run_id)
        )""",
        "CREATE INDEX replies_by_run ON replies (run_id)",
        """CREATE TABLE reviews (
            run_id TEXT PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
            review TEXT NOT NULL
        )""",
    ),
    "give runs an owner and metadata": (
        "ALTER TABLE runs ADD COLUMN owner TEXT",
        "CREATE INDEX runs_by_owner ON runs (owner)",
        """CREATE TABLE metadata (
            run_id TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
            name TEXT NOT NULL,
            value TEXT NOT NULL,
            PRIMARY KEY (run_id, name)
        )""",
        "CREATE INDEX metadata_by_value ON metadata (name, value)",
    ),
    "list runs with their files and origins": (
        "ALTER TABLE runs ADD COLUMN display TEXT",
        "ALTER TABLE runs ADD COLUMN follows TEXT",
        "ALTER TABLE runs ADD COLUMN original_id TEXT",
        "ALTER TABLE runs ADD COLUMN relation TEXT",
        "ALTER TABLE runs ADD COLUMN files TEXT",
        "CREATE INDEX runs_by_relation ON runs (relation, original_id)",
        "UPDATE runs SET follows = json_extract(record, '$.follows') WHERE json_valid(record)",
        """UPDATE runs SET files = (
            SELECT json_group_array(json_extract(value, '$.name'))
            FROM events, json_each(event, '$.sources')
            WHERE run_id = runs.id AND json_valid(event)
        )""",
    ),
}
