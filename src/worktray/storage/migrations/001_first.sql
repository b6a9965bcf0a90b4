-- One script for both databases. Times are seconds since 1970, and JSON is kept as text.
-- There are no foreign keys: they would slow every add, and the engine locks what it refers to.

CREATE TABLE worktray_format (version INTEGER NOT NULL);
INSERT INTO worktray_format VALUES (0);

CREATE TABLE queues (
    number          SERIAL_KEY,
    id              TEXT NOT NULL UNIQUE,
    name            TEXT NOT NULL UNIQUE,
    -- These five repeat what the settings say, for the statements that run without reading them.
    unique_names    BOOLEAN NOT NULL DEFAULT TRUE,
    sla             DOUBLE PRECISION,
    time_limit      DOUBLE PRECISION NOT NULL DEFAULT 0,
    plain_adds      BOOLEAN NOT NULL DEFAULT FALSE,
    plain_work      BOOLEAN NOT NULL DEFAULT FALSE,
    paused          BOOLEAN NOT NULL DEFAULT FALSE,
    failures_in_row INTEGER NOT NULL DEFAULT 0,
    breaker_until   DOUBLE PRECISION, -- set while the breaker is open
    probe           BIGINT,           -- the item that probes the open breaker
    tidy_at         DOUBLE PRECISION, -- when retention next has work
    tidied_to       DOUBLE PRECISION NOT NULL DEFAULT 0, -- how far retention has come in its pass over finish times
    watched_until   DOUBLE PRECISION NOT NULL DEFAULT 0, -- until then, somebody may be waiting
    created_at      DOUBLE PRECISION NOT NULL,
    settings        TEXT NOT NULL
);

-- A row is one attempt. Large values come last, so that SQLite reads the others without passing them.
CREATE TABLE items (
    number       SERIAL_KEY,
    queue_number BIGINT NOT NULL,
    origin       BIGINT,           -- in a retry, the number of the first attempt
    created_at   DOUBLE PRECISION NOT NULL,
    started_at   DOUBLE PRECISION,
    finished_at  DOUBLE PRECISION,
    deadline     DOUBLE PRECISION,
    not_before   DOUBLE PRECISION,
    wake_at      DOUBLE PRECISION, -- when time alone changes its status
    lease        DOUBLE PRECISION,
    lease_until  DOUBLE PRECISION,
    attempt      INTEGER NOT NULL DEFAULT 1,
    priority     SMALLINT NOT NULL DEFAULT 2, -- 0 is critical, 3 is low
    owns_name    BOOLEAN,          -- true in the one row that keeps a unique name, else null
    blocked      BOOLEAN NOT NULL DEFAULT FALSE, -- it waits for other items, or is a draft
    draft        BOOLEAN NOT NULL DEFAULT FALSE,
    settled      BOOLEAN NOT NULL DEFAULT FALSE, -- a person gave it its outcome
    awaited      BOOLEAN NOT NULL DEFAULT FALSE, -- an item or a caller waits for it
    id           TEXT NOT NULL,
    status       TEXT NOT NULL DEFAULT 'new',
    name         TEXT,
    type         TEXT,
    stage        TEXT,
    batch        TEXT,
    tags         TEXT,
    claim        TEXT,
    worker       TEXT,
    token_id     TEXT,             -- the token that took it
    created_by   TEXT,
    retry_of     TEXT,
    retried_as   TEXT,
    parent       TEXT,
    secret       TEXT,             -- encrypted
    remarks      TEXT,
    error        TEXT,
    result       TEXT,
    payload      TEXT NOT NULL
);

CREATE UNIQUE INDEX items_by_id ON items (id);
CREATE UNIQUE INDEX items_by_name ON items (queue_number, name, owns_name) WHERE name IS NOT NULL;
CREATE UNIQUE INDEX items_by_origin ON items (origin, attempt) WHERE origin IS NOT NULL;
-- A query that is ordered by "number + 0" cannot use the primary key, and so walk the whole table for a few rows.
CREATE INDEX items_by_batch ON items (queue_number, batch, (number + 0)) WHERE batch IS NOT NULL;
-- Only a query that says "number > 0" can use this. Without fresh statistics, planners pick it wrongly.
CREATE INDEX items_by_queue ON items (queue_number, (number + 0)) WHERE number > 0;

-- A take walks one of these, which hold only what it can take, in the order in which it takes.
CREATE INDEX items_ready ON items (queue_number, priority, (coalesce(deadline, 1e18)), (coalesce(origin, number)))
    WHERE status = 'new';
-- A query that spells "new" as these two do cannot use the index above, which a planner might prefer.
CREATE INDEX items_ready_by_type
    ON items (queue_number, type, priority, (coalesce(deadline, 1e18)), (coalesce(origin, number)))
    WHERE status >= 'new' AND status <= 'new' AND type IS NOT NULL;
CREATE INDEX items_ready_by_stage
    ON items (queue_number, stage, priority, (coalesce(deadline, 1e18)), (coalesce(origin, number)))
    WHERE status >= 'new' AND status <= 'new' AND stage IS NOT NULL;
CREATE INDEX items_parked ON items (queue_number, priority, (coalesce(deadline, 1e18)), (coalesce(origin, number)))
    WHERE status = 'postponed' AND wake_at IS NULL AND NOT blocked;

CREATE UNIQUE INDEX items_held ON items (queue_number, claim) WHERE status = 'in_progress';
CREATE INDEX items_lapsed ON items (queue_number, claim) WHERE status = 'abandoned' AND claim IS NOT NULL;
CREATE INDEX items_by_wake ON items (queue_number, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX items_resting ON items (queue_number, status, finished_at)
    WHERE retried_as IS NULL AND (
        status = 'success' OR status = 'failed_application' OR status = 'failed_business'
        OR status = 'abandoned' OR status = 'postponed'
    );
CREATE INDEX items_retried ON items (queue_number, finished_at) WHERE retried_as IS NOT NULL;

-- The tags of new items, in the order of taking. It is an index, which the triggers keep.
CREATE TABLE ready_tags (
    queue BIGINT NOT NULL,
    tag   TEXT NOT NULL,
    rank  SMALLINT NOT NULL,
    due   DOUBLE PRECISION NOT NULL,
    place BIGINT NOT NULL,
    item  BIGINT NOT NULL,
    PRIMARY KEY (queue, tag, rank, due, place, item)
) WITHOUT ROWID;
CREATE INDEX ready_tags_by_item ON ready_tags (item);

CREATE TRIGGER tags_added AFTER INSERT ON items FOR EACH ROW
WHEN (NEW.tags IS NOT NULL)
BEGIN
    INSERT INTO ready_tags
    SELECT NEW.queue_number, value, NEW.priority, coalesce(NEW.deadline, 1e18), coalesce(NEW.origin, NEW.number), NEW.number
    FROM json_elements(NEW.tags) WHERE NEW.status = 'new';
END;

-- Whatever moves an item into or out of new sets started_at or blocked. Naming status would slow each success.
CREATE TRIGGER tags_changed AFTER UPDATE OF started_at, blocked, tags, priority, deadline ON items FOR EACH ROW
WHEN (coalesce(OLD.tags, NEW.tags) IS NOT NULL)
BEGIN
    DELETE FROM ready_tags WHERE item = OLD.number;
    INSERT INTO ready_tags
    SELECT NEW.queue_number, value, NEW.priority, coalesce(NEW.deadline, 1e18), coalesce(NEW.origin, NEW.number), NEW.number
    FROM json_elements(NEW.tags) WHERE NEW.status = 'new';
END;

CREATE TRIGGER tags_deleted AFTER DELETE ON items FOR EACH ROW
WHEN (OLD.tags IS NOT NULL AND OLD.status = 'new')
BEGIN
    DELETE FROM ready_tags WHERE item = OLD.number;
END;

-- Names that stay taken although their items are deleted.
CREATE TABLE kept_names (
    queue_number BIGINT NOT NULL,
    name         TEXT NOT NULL,
    PRIMARY KEY (queue_number, name)
) WITHOUT ROWID;

-- Items that were removed so soon after their add that it may still be sent again.
CREATE TABLE spent_ids (
    id       TEXT NOT NULL PRIMARY KEY,
    added_at DOUBLE PRECISION NOT NULL
) WITHOUT ROWID;
CREATE INDEX spent_ids_by_age ON spent_ids (added_at);

-- History beyond what an item's own row tells.
CREATE TABLE events (
    number  SERIAL_KEY,
    origin  BIGINT NOT NULL,
    attempt INTEGER NOT NULL,
    at      DOUBLE PRECISION NOT NULL,
    forced  BOOLEAN NOT NULL DEFAULT FALSE,
    action  TEXT NOT NULL,
    who     TEXT,
    claim   TEXT, -- the claim that this event used up
    note    TEXT
);
CREATE INDEX events_by_origin ON events (origin, attempt);

CREATE TABLE files (
    origin      BIGINT NOT NULL,
    name        TEXT NOT NULL,
    size        BIGINT NOT NULL,
    attached_at DOUBLE PRECISION NOT NULL,
    content     BYTEA NOT NULL,
    PRIMARY KEY (origin, name)
);

-- What an item waits for: another item, or a batch. For a batch, the prerequisite is one of its
-- unfinished items, and moves on to another when that finishes. Items go by their origin.
CREATE TABLE needs (
    dependant    BIGINT NOT NULL,
    prerequisite BIGINT,
    queue_number BIGINT NOT NULL, -- the prerequisite's or the batch's
    batch        TEXT,
    met          BOOLEAN NOT NULL
);
CREATE INDEX needs_by_dependant ON needs (dependant, met);
CREATE INDEX needs_by_prerequisite ON needs (prerequisite);
CREATE INDEX needs_by_batch ON needs (queue_number, batch) WHERE batch IS NOT NULL;

-- Robots that were waiting for work. Those that had work are seen in the items.
CREATE TABLE sightings (
    queue_number BIGINT NOT NULL,
    worker       TEXT NOT NULL,
    seen_at      DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (queue_number, worker)
);

CREATE TABLE workflows (
    id          TEXT NOT NULL PRIMARY KEY,
    name        TEXT,
    task_id     TEXT,
    step_id     TEXT,
    worker      TEXT NOT NULL,
    token_name  TEXT, -- the token that started it
    claim       TEXT, -- null once it is closed
    lease       DOUBLE PRECISION NOT NULL,
    lease_until DOUBLE PRECISION,
    started_at  DOUBLE PRECISION NOT NULL
);
CREATE INDEX workflows_by_name ON workflows (name, id) WHERE name IS NOT NULL;
CREATE INDEX workflows_by_lease ON workflows (lease_until) WHERE lease_until IS NOT NULL;

CREATE TABLE mailboxes (
    workflow_id TEXT NOT NULL,
    name        TEXT NOT NULL,
    PRIMARY KEY (workflow_id, name)
);

CREATE TABLE messages (
    number      SERIAL_KEY,
    sent_at     DOUBLE PRECISION NOT NULL,
    received_at DOUBLE PRECISION,
    expires_at  DOUBLE PRECISION,
    id          TEXT NOT NULL UNIQUE,
    workflow_id TEXT NOT NULL,
    mailbox     TEXT NOT NULL,
    state       TEXT NOT NULL DEFAULT 'unread',
    type        TEXT NOT NULL,
    sender      TEXT,
    receipt     TEXT, -- the key of the call that received it
    body        TEXT NOT NULL
);
CREATE INDEX messages_unread ON messages (workflow_id, mailbox, (number + 0)) WHERE state = 'unread';
CREATE INDEX messages_by_workflow ON messages (workflow_id, (number + 0)) WHERE number > 0;
CREATE UNIQUE INDEX messages_by_receipt ON messages (receipt) WHERE receipt IS NOT NULL;

CREATE TABLE tokens (
    id         TEXT NOT NULL PRIMARY KEY,
    name       TEXT NOT NULL,
    role       TEXT NOT NULL,
    queues     TEXT,
    hash       TEXT NOT NULL UNIQUE,
    created_at DOUBLE PRECISION NOT NULL,
    revoked_at DOUBLE PRECISION
);
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked_at IS NULL;

-- Who is signed in to the console.
CREATE TABLE sessions (
    hash     TEXT NOT NULL PRIMARY KEY,
    token_id TEXT NOT NULL,
    ends_at  DOUBLE PRECISION NOT NULL
);

-- The answers to calls that may be sent again.
CREATE TABLE receipts (
    key         TEXT NOT NULL PRIMARY KEY,
    created_at  DOUBLE PRECISION NOT NULL,
    fingerprint TEXT NOT NULL,
    answer      TEXT NOT NULL
);
CREATE INDEX receipts_by_age ON receipts (created_at);

-- The parts of a large add that comes over HTTP.
CREATE TABLE uploads (
    id           TEXT NOT NULL,
    part         INTEGER NOT NULL,
    queue_number BIGINT NOT NULL,
    created_at   DOUBLE PRECISION NOT NULL,
    size         INTEGER NOT NULL,
    sealed       BOOLEAN NOT NULL,
    items        TEXT NOT NULL,
    PRIMARY KEY (id, part)
);

-- SQLite's stand-in for NOTIFY: the latest notices, which waiting processes read.
CREATE TABLE wakeups (
    number INTEGER PRIMARY KEY,
    notice TEXT NOT NULL
);
CREATE TABLE doorbells (
    port     INTEGER PRIMARY KEY,
    listener TEXT NOT NULL,
    until    DOUBLE PRECISION NOT NULL
);
