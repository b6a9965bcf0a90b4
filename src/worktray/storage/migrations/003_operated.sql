-- What a team needs to operate a process. The conventions are those of the first script.

-- The audit trail keeps an item's name, so that an entry still tells which item it was once that is deleted.
ALTER TABLE audit_items ADD COLUMN name TEXT;

-- Imports: how each file was read. The last four columns carry the queue's state on from one import to the next.
CREATE TABLE imports (
    queue_number     BIGINT NOT NULL,
    serial           BIGINT NOT NULL,
    items_before     BIGINT NOT NULL, -- its items have higher numbers
    added            BIGINT NOT NULL,
    file             TEXT NOT NULL,
    digest           TEXT NOT NULL,
    batch            TEXT,
    reading          TEXT NOT NULL,
    naming           TEXT NOT NULL,   -- the columns that named the rows
    recorded_to      BIGINT NOT NULL, -- the items up to this number have their rows' values in row_aliases
    given_encoding   TEXT,
    guessed_encoding TEXT,
    PRIMARY KEY (queue_number, serial)
);
CREATE INDEX imports_by_digest ON imports (digest, queue_number, serial);
CREATE INDEX imports_by_file ON imports (file, queue_number, serial);
CREATE INDEX imports_by_item ON imports (queue_number, items_before) WHERE added > 0;

-- Other names under which an imported row may come again: another spelling, or the name made from its values.
CREATE TABLE row_aliases (
    queue_number BIGINT NOT NULL,
    alias        TEXT NOT NULL,
    naming       TEXT NOT NULL, -- '=' if it is surely the same row. Otherwise a row with these values had this naming
    origin       BIGINT NOT NULL,
    name         TEXT NOT NULL, -- the item's
    PRIMARY KEY (queue_number, alias, naming, origin)
) WITHOUT ROWID;

-- A row whose name is free again is recorded too, because results that come back find it by its origin.
ALTER TABLE kept_rows ADD COLUMN keeps_name BOOLEAN NOT NULL DEFAULT TRUE;
CREATE INDEX kept_rows_by_origin ON kept_rows (origin);

-- Steps in doubt. A step's state may now also be 'remembered'.
ALTER TABLE steps ADD COLUMN claim TEXT;                               -- of the run that began it or got its result
ALTER TABLE steps ADD COLUMN has_check BOOLEAN NOT NULL DEFAULT FALSE; -- while open: a robot's check may settle it
ALTER TABLE steps ADD COLUMN check_at DOUBLE PRECISION;                -- and not before this time
