-- What a process needs to run with nobody watching. The conventions are those of the first script.

-- A process of 0.1.0 that is still connected would ignore the new rules, so its statements must stop working.
-- Its adds and its reads of a queue name these two columns, and now fail.
ALTER TABLE queues RENAME COLUMN watched_until TO waiters_until;
ALTER TABLE queues RENAME COLUMN tidy_at TO retention_at;
-- Its take shares a commit with the success before it, which must not be lost. With this column, which nothing else
-- reads, the take finds nothing instead of failing. The process then reads the queue, and stops there.
ALTER TABLE queues ADD COLUMN tidy_at DOUBLE PRECISION NOT NULL DEFAULT 0;

-- Primary keys for the two tables that had none. PostgreSQL's logical replication refuses updates without one.
ALTER TABLE worktray_format ADD PRIMARY KEY (version);

ALTER TABLE needs RENAME TO old_needs;
CREATE TABLE needs (
    dependant    BIGINT NOT NULL,
    prerequisite BIGINT,
    queue_number BIGINT NOT NULL,
    serial       INTEGER NOT NULL, -- tells the needs of one dependant apart
    batch        TEXT,
    met          BOOLEAN NOT NULL,
    PRIMARY KEY (serial, dependant) -- in this order, so that no query prefers it to the indexes below
);
INSERT INTO needs
SELECT dependant, prerequisite, queue_number, row_number() OVER (PARTITION BY dependant), batch, met FROM old_needs;
DROP TABLE old_needs;
CREATE INDEX needs_by_dependant ON needs (dependant, met);
CREATE INDEX needs_by_prerequisite ON needs (prerequisite);
CREATE INDEX needs_by_batch ON needs (queue_number, batch) WHERE batch IS NOT NULL;

-- Shortcuts. A success can be one statement even in a queue whose takes cannot.
ALTER TABLE queues ADD COLUMN plain_successes BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE queues SET plain_successes = plain_work;
ALTER TABLE queues ADD COLUMN plain_handovers BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE queues ADD COLUMN plain_failures BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE queues ADD COLUMN plain_business_failures BOOLEAN NOT NULL DEFAULT FALSE;
-- These three repeat settings, for the statement that ends one item and takes the next.
ALTER TABLE queues ADD COLUMN capacity INTEGER;
ALTER TABLE queues ADD COLUMN rate_starts INTEGER;
ALTER TABLE queues ADD COLUMN rate_window DOUBLE PRECISION;

-- The audit trail. It keeps the queue's name and the items' ids, because it outlives both.
CREATE TABLE audit (
    number       SERIAL_KEY,
    at           DOUBLE PRECISION NOT NULL,
    queue_number BIGINT,
    forced       BOOLEAN NOT NULL,
    who          TEXT, -- null where the passing of time did it
    action       TEXT NOT NULL,
    queue        TEXT,
    note         TEXT,
    old_values   TEXT,
    new_values   TEXT
);
CREATE INDEX audit_by_time ON audit (at, number);

-- The items of an entry. A row with a span over 1 stands for that many first attempts with consecutive numbers.
CREATE TABLE audit_items (
    entry      BIGINT NOT NULL,
    item       BIGINT NOT NULL,
    origin     BIGINT NOT NULL,
    span       BIGINT NOT NULL,
    item_id    TEXT,
    old_values TEXT,
    new_values TEXT,
    PRIMARY KEY (entry, item)
);
CREATE INDEX audit_items_by_origin ON audit_items (origin);
CREATE INDEX audit_items_by_retry ON audit_items (item) WHERE item <> origin;
CREATE INDEX audit_items_by_id ON audit_items (item_id) WHERE item_id IS NOT NULL;
CREATE INDEX audit_items_by_span ON audit_items ((origin + span)) WHERE span > 1;

ALTER TABLE events ADD COLUMN old_values TEXT;
ALTER TABLE events ADD COLUMN new_values TEXT;

-- Copies. Each queue in a backup or a copy is paused, and keeps the time of the copy until it is resumed.
ALTER TABLE queues ADD COLUMN copied_at DOUBLE PRECISION;

-- A move. While this has a row, triggers refuse every change to the tray.
CREATE TABLE moves (
    id          TEXT NOT NULL PRIMARY KEY,
    state       TEXT NOT NULL, -- 'leaving' and then 'left' in the old tray, 'arriving' in the new
    destination TEXT NOT NULL,
    at          DOUBLE PRECISION NOT NULL
);

-- Reports. Totals of deleted items, per quarter of an hour so that they can be summed in any time zone.
CREATE TABLE removed_totals (
    queue_number  BIGINT NOT NULL,
    quarter       DOUBLE PRECISION NOT NULL, -- its start
    status        TEXT NOT NULL,
    items         BIGINT NOT NULL,
    late          BIGINT NOT NULL,
    timed         BIGINT NOT NULL, -- how many of the items have a handling time
    handling_time DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (queue_number, quarter, status)
) WITHOUT ROWID;

CREATE TABLE deleted_queues (
    number        BIGINT NOT NULL PRIMARY KEY,
    name          TEXT NOT NULL,
    minutes_saved DOUBLE PRECISION
);

-- When a queue hands out work.
ALTER TABLE queues ADD COLUMN paused_until DOUBLE PRECISION;
-- With hours or holidays, a span in which the queue is known to be open.
ALTER TABLE queues ADD COLUMN open_from DOUBLE PRECISION;
ALTER TABLE queues ADD COLUMN open_until DOUBLE PRECISION;

-- The latest starts in each queue that has a rate, counted from 1.
CREATE TABLE starts (
    queue_number BIGINT NOT NULL,
    serial       BIGINT NOT NULL,
    at           DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (queue_number, serial)
) WITHOUT ROWID;
-- Every hundredth start deletes those that are older than the rate's window.
CREATE TRIGGER starts_added AFTER INSERT ON starts FOR EACH ROW
WHEN (NEW.serial % 100 = 0)
BEGIN
    DELETE FROM starts WHERE queue_number = NEW.queue_number AND serial < (
        SELECT serial FROM starts WHERE queue_number = NEW.queue_number
            AND at >= NEW.at - (SELECT rate_window FROM queues WHERE number = NEW.queue_number)
        ORDER BY serial LIMIT 1
    );
END;

-- Schedules.
ALTER TABLE queues ADD COLUMN scheduled_at DOUBLE PRECISION; -- the earliest next time of its schedules
ALTER TABLE queues ADD COLUMN schedules_checked_at DOUBLE PRECISION; -- when that was worked out
CREATE TABLE schedules (
    queue_number    BIGINT NOT NULL,
    next_at         DOUBLE PRECISION,
    last_at         DOUBLE PRECISION,
    last_item       BIGINT,
    skipped_at      DOUBLE PRECISION,
    overlap         BOOLEAN NOT NULL,
    name            TEXT NOT NULL,
    cron            TEXT NOT NULL,
    time_zone       TEXT NOT NULL,
    holidays        TEXT,
    missed          TEXT NOT NULL,
    owner           TEXT,
    skipped_because TEXT,
    authors         TEXT,          -- the approvers who made or changed it
    secret          TEXT,          -- encrypted
    fields          TEXT NOT NULL, -- of the items that it adds
    PRIMARY KEY (queue_number, name)
);
CREATE INDEX schedules_by_time ON schedules (queue_number, next_at);

-- Questions and steps. They are kept by origin, so all attempts of an item share them.
ALTER TABLE items ADD COLUMN asking BOOLEAN NOT NULL DEFAULT FALSE;       -- it has an open question, and is blocked
ALTER TABLE items ADD COLUMN has_progress BOOLEAN NOT NULL DEFAULT FALSE; -- it has rows in these two tables
ALTER TABLE tokens ADD COLUMN approves TEXT;                              -- its groups

CREATE TABLE questions (
    origin       BIGINT NOT NULL,
    version      INTEGER NOT NULL, -- an open question gets a new one when its item changes
    queue_number BIGINT NOT NULL,
    asked_at     DOUBLE PRECISION,
    timeout_at   DOUBLE PRECISION,
    changed_at   DOUBLE PRECISION,
    answered_at  DOUBLE PRECISION,
    state        TEXT NOT NULL,
    name         TEXT NOT NULL,
    approvers    TEXT NOT NULL DEFAULT '', -- the group, or empty for a message
    answered_by  TEXT,
    note         TEXT,
    text         TEXT,
    form         TEXT,
    fallback     TEXT, -- the value if the timeout passes
    value        TEXT,
    PRIMARY KEY (origin, version)
);
CREATE INDEX questions_open ON questions (queue_number, approvers, asked_at, origin) WHERE state = 'open';

CREATE TABLE steps (
    origin   BIGINT NOT NULL,
    name     TEXT NOT NULL,
    begun_at DOUBLE PRECISION NOT NULL,
    state    TEXT NOT NULL,
    sealed   TEXT, -- the result, encrypted, if it quotes the item's secret and is redacted below
    result   TEXT,
    PRIMARY KEY (origin, name)
);

-- A met need for a batch reopens when the batch grows, unless it is final: its item was taken or released by force.
ALTER TABLE needs ADD COLUMN is_final BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE needs SET is_final = TRUE WHERE met AND batch IS NOT NULL AND prerequisite IS NOT NULL;
DROP INDEX needs_by_batch;
CREATE INDEX needs_by_batch ON needs (queue_number, batch, is_final, met) WHERE batch IS NOT NULL;

-- Items that wait for a time, in queue order. When many come due at once, a take releases only the first ones.
CREATE INDEX items_timed ON items (
    queue_number, priority, (coalesce(deadline, 1e18)), (coalesce(origin, number)),
    (CASE WHEN status = 'postponed' THEN wake_at END)
) WHERE (CASE WHEN status = 'postponed' THEN wake_at END) > 0;

-- Imports. A first attempt keeps a hash of the row that it came from, so that a changed row is noticed.
ALTER TABLE items ADD COLUMN fingerprint TEXT;

-- The hashes of the rows whose names are in kept_names.
CREATE TABLE kept_rows (
    queue_number BIGINT NOT NULL,
    name         TEXT NOT NULL,
    origin       BIGINT NOT NULL,
    fingerprint  TEXT NOT NULL,
    PRIMARY KEY (queue_number, name, origin)
) WITHOUT ROWID;

-- Idempotency keys of imports.
CREATE TABLE import_keys (
    queue_number BIGINT NOT NULL,
    key          TEXT NOT NULL,
    batch        TEXT,
    PRIMARY KEY (queue_number, key)
) WITHOUT ROWID;

-- `worktray up`: which worktray.toml owns each setting, and the alerts.
CREATE TABLE owned_settings (
    queue_number BIGINT NOT NULL,
    setting      TEXT NOT NULL,
    owner        TEXT NOT NULL,
    PRIMARY KEY (queue_number, setting)
);

CREATE TABLE alerts (
    queue_number BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    subject      TEXT NOT NULL,
    raised_at    DOUBLE PRECISION NOT NULL,
    text         TEXT NOT NULL,
    PRIMARY KEY (queue_number, kind, subject)
);

-- Notifications.
CREATE TABLE subscriptions (
    target_queue    BIGINT,
    leased_until    DOUBLE PRECISION NOT NULL DEFAULT 0, -- a deliverer is sending its events
    wait_until      DOUBLE PRECISION NOT NULL DEFAULT 0, -- after a failure, or between two messages
    gap             DOUBLE PRECISION NOT NULL DEFAULT 0, -- the seconds between two messages
    tried_at        DOUBLE PRECISION,
    delivered_at    DOUBLE PRECISION,
    failures_in_row INTEGER NOT NULL DEFAULT 0,
    name            TEXT NOT NULL PRIMARY KEY,
    kind            TEXT NOT NULL,
    target          TEXT NOT NULL, -- as much of the address as may be shown
    events          TEXT NOT NULL,
    queues          TEXT,
    owner           TEXT,
    address         TEXT,          -- encrypted
    secret          TEXT,          -- encrypted
    error           TEXT
);
-- The outbox: events that are not delivered yet.
CREATE TABLE deliveries (
    created_at    DOUBLE PRECISION NOT NULL,
    due_at        DOUBLE PRECISION, -- null once it is given up
    failing_since DOUBLE PRECISION,
    id            TEXT NOT NULL PRIMARY KEY,
    subscription  TEXT NOT NULL,
    type          TEXT NOT NULL,
    body          TEXT NOT NULL
);
CREATE INDEX deliveries_by_time ON deliveries (subscription, due_at, id);
CREATE INDEX deliveries_tests ON deliveries (subscription) WHERE type = 'test';
-- Unfinished batches that need a batch_done event, each with the origin of one unfinished item.
CREATE TABLE open_batches (
    queue_number BIGINT NOT NULL,
    label        TEXT NOT NULL,
    awaited      BIGINT,
    PRIMARY KEY (queue_number, label)
);
-- These four are derived from the subscriptions. The flags let the shortcuts avoid reading JSON.
ALTER TABLE queues ADD COLUMN subscribers TEXT;
ALTER TABLE queues ADD COLUMN tells_successes BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE queues ADD COLUMN tells_failures BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE queues ADD COLUMN tells_batches BOOLEAN NOT NULL DEFAULT FALSE;
-- The at_risk and unattended alarms: the next check, their state, and when a check last found no item ready.
ALTER TABLE queues ADD COLUMN check_at DOUBLE PRECISION;
ALTER TABLE queues ADD COLUMN at_risk BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE queues ADD COLUMN unattended BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE queues ADD COLUMN idle_at DOUBLE PRECISION NOT NULL DEFAULT 0;
