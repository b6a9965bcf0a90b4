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
    added_by         TEXT,
    naming           TEXT NOT NULL,   -- a hash of the columns that named the rows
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
    name         TEXT NOT NULL,
    naming       TEXT NOT NULL, -- '=' if it is surely the same row. Otherwise a row with these values had this naming
    origin       BIGINT NOT NULL,
    PRIMARY KEY (queue_number, name, naming, origin)
) WITHOUT ROWID;
CREATE INDEX row_aliases_by_origin ON row_aliases (origin);

-- A row whose name is free again is recorded too, because results that come back find it by its origin.
ALTER TABLE kept_rows ADD COLUMN keeps_name BOOLEAN NOT NULL DEFAULT TRUE;
CREATE INDEX kept_rows_by_origin ON kept_rows (origin);

-- A repeat of an import with a key tells again which corrections were left, so that a crash loses no alert.
ALTER TABLE import_keys ADD COLUMN why_left TEXT;

-- Steps in doubt. A step's state may now also be 'remembered'.
ALTER TABLE steps ADD COLUMN claim TEXT;                               -- of the run that began it or got its result
ALTER TABLE steps ADD COLUMN has_check BOOLEAN NOT NULL DEFAULT FALSE; -- while open: a robot's check may settle it
ALTER TABLE steps ADD COLUMN check_at DOUBLE PRECISION;                -- and not before this time
ALTER TABLE steps ADD COLUMN was_done BOOLEAN NOT NULL DEFAULT FALSE;  -- before a person asked for it again

-- Secrets that a result or a form quotes. People read the redacted column, and the item's robot gets the sealed one.
ALTER TABLE items ADD COLUMN sealed_result TEXT;
ALTER TABLE questions ADD COLUMN sealed_form TEXT;
ALTER TABLE questions ADD COLUMN sealed_value TEXT;

-- Approvals.
ALTER TABLE questions ADD COLUMN seen TEXT;         -- the item's content when it was decided on
ALTER TABLE questions ADD COLUMN earlier TEXT;      -- the decision on the previous request, and what has changed since
ALTER TABLE questions ADD COLUMN other_values TEXT; -- the cells in which a file differs from the item
-- Format 2 left a request open when its item changed, and an approval valid when its item was renamed.
UPDATE questions SET state = CASE WHEN state = 'open' THEN 'withdrawn' ELSE 'void' END, value = NULL,
    answered_at = coalesce(answered_at, changed_at, asked_at)
WHERE approvers <> '' AND state IN ('open', 'answered')
    AND origin IN (SELECT coalesce(origin, number) FROM items WHERE retried_as IS NULL AND status <> 'success')
    AND (changed_at IS NOT NULL OR EXISTS (
        SELECT 1 FROM events WHERE events.origin = questions.origin AND at >= asked_at AND action = 'updated'
            AND (note LIKE 'name%' OR note LIKE '%, name%')
    ));
UPDATE items SET asking = FALSE, blocked = FALSE, status = 'new', wake_at = NULL
WHERE asking AND NOT EXISTS (
    SELECT 1 FROM questions WHERE questions.origin = coalesce(items.origin, items.number) AND state = 'open'
);

-- Sequences.
ALTER TABLE items ADD COLUMN sequence TEXT;
ALTER TABLE items ADD COLUMN has_turn BOOLEAN; -- null unless it is an unfinished item of a sequence
CREATE INDEX items_by_sequence ON items (queue_number, sequence, has_turn, (coalesce(origin, number)))
    WHERE sequence IS NOT NULL;

-- Principals. Who may approve an item and who owns a workflow go by an id, where format 2 went by a token's name.
ALTER TABLE items ADD COLUMN added_by TEXT;
CREATE TABLE authors ( -- who else gave an item its data, and so may not approve it
    origin       BIGINT NOT NULL,
    principal_id TEXT NOT NULL,
    PRIMARY KEY (origin, principal_id)
) WITHOUT ROWID;
-- A name was stored alone or as "worker (name)". Every token that has had it is barred.
INSERT INTO authors
WITH named AS MATERIALIZED (
    SELECT origin, who FROM (
        SELECT number AS origin, created_by AS who FROM items WHERE origin IS NULL
        UNION ALL
        SELECT origin, who FROM events
        WHERE action IN ('changed by an approver', 'step marked done', 'step done', 'asked', 'answered', 'answered early')
            OR (action = 'updated' AND (note LIKE 'payload%' OR note LIKE 'name%' OR note LIKE '%, name%'))
    ) AS of_all_items
    WHERE origin IN (SELECT coalesce(origin, number) FROM items WHERE retried_as IS NULL AND status <> 'success')
), meant AS MATERIALIZED (
    SELECT who, tokens.id FROM (SELECT DISTINCT who FROM named) AS each_name
    JOIN tokens ON role <> 'robot' AND (who = name OR substr(who, length(who) - length(name) - 2) = ' (' || name || ')')
)
SELECT DISTINCT origin, meant.id FROM named JOIN meant ON meant.who = named.who;
UPDATE schedules SET authors = (
    SELECT '["' || string_agg(tokens.id, '","') || '"]' FROM json_elements(schedules.authors) AS named
    JOIN tokens ON value = name OR substr(value, length(value) - length(name) - 2) = ' (' || name || ')'
)
WHERE authors IS NOT NULL;
-- A workflow belongs to the token that had the name when the workflow started.
ALTER TABLE workflows RENAME COLUMN token_name TO owner_id;
UPDATE workflows SET owner_id = (
    SELECT tokens.id FROM tokens WHERE tokens.name = owner_id AND tokens.created_at <= workflows.started_at
    ORDER BY tokens.created_at DESC LIMIT 1
)
WHERE owner_id IS NOT NULL;

-- Schedules: LW now moves for a holiday, where it skipped the month. A check that lies in the future looks as if the
-- clock went back, so the queue's next times are worked out again.
UPDATE queues SET schedules_checked_at = 1e11
WHERE number IN (SELECT queue_number FROM schedules WHERE holidays IS NOT NULL AND upper(cron) LIKE '%LW%');

-- Assets: a row for the general value, and one for each machine's own. They all have the same is_secret and queues.
CREATE TABLE assets (
    changed_at    DOUBLE PRECISION NOT NULL,
    is_secret     BOOLEAN NOT NULL,
    name          TEXT NOT NULL,
    machine       TEXT NOT NULL, -- empty for the general value
    version       TEXT NOT NULL, -- new whenever the value changes
    queues        TEXT,          -- null for all
    description   TEXT NOT NULL,
    changed_by    TEXT NOT NULL,
    plain         TEXT,
    sealed        TEXT,          -- encrypted
    sealed_before TEXT,          -- encrypted: the previous value, which a robot may still quote
    PRIMARY KEY (name, machine)
);
CREATE TABLE asset_reads ( -- when a reader last got an entry in the audit trail
    name   TEXT NOT NULL,
    reader TEXT NOT NULL,
    at     DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (name, reader)
);
ALTER TABLE queues ADD COLUMN assets_version TEXT; -- new whenever its secret assets change, and null if it has none
ALTER TABLE alerts ADD COLUMN asset_versions TEXT; -- of the values with which a login was refused

-- People who sign in at the company's provider, and the grants that give them their rights.
CREATE TABLE people (
    id           TEXT NOT NULL PRIMARY KEY,
    issuer       TEXT NOT NULL,
    subject      TEXT NOT NULL,
    name         TEXT NOT NULL,
    email        TEXT,
    member_of    TEXT NOT NULL,
    signed_in_at DOUBLE PRECISION NOT NULL,
    UNIQUE (issuer, subject)
);
CREATE TABLE grants (
    member   TEXT NOT NULL PRIMARY KEY,
    role     TEXT NOT NULL,
    queues   TEXT,
    approves TEXT
);
ALTER TABLE tokens ADD COLUMN expires_at DOUBLE PRECISION;
ALTER TABLE tokens ADD COLUMN last_used_at DOUBLE PRECISION;
ALTER TABLE tokens ADD COLUMN person TEXT;    -- as the admin gave it
ALTER TABLE tokens ADD COLUMN person_id TEXT; -- once that person has signed in
ALTER TABLE sessions RENAME COLUMN token_id TO principal_id;
ALTER TABLE sessions ADD COLUMN confirmed_at DOUBLE PRECISION; -- when the provider last vouched for the person
ALTER TABLE sessions ADD COLUMN asked_at DOUBLE PRECISION;     -- when a server last began to ask it again
ALTER TABLE sessions ADD COLUMN renewal TEXT;                  -- what it asks with, encrypted with the session's cookie
CREATE TABLE form_drafts ( -- forms that wait, encrypted, while their person is at the provider
    hash    TEXT NOT NULL PRIMARY KEY,
    sealed  TEXT NOT NULL,
    kept_at DOUBLE PRECISION NOT NULL
);

-- Notifications.
ALTER TABLE subscriptions ADD COLUMN approvers TEXT; -- the only groups whose approvals it gets
ALTER TABLE deliveries ADD COLUMN reached TEXT;      -- hashes of the recipients who have it, while others refuse it

-- Copies of settings, which nothing reads any more. Each take, add and ending of format 2 names one of them, so a
-- process of that format fails before it changes an item. Later formats are checked whenever a queue is read.
ALTER TABLE queues DROP COLUMN plain_adds;
ALTER TABLE queues DROP COLUMN plain_work;
ALTER TABLE queues DROP COLUMN plain_successes;
ALTER TABLE queues DROP COLUMN plain_handovers;
ALTER TABLE queues DROP COLUMN plain_failures;
ALTER TABLE queues DROP COLUMN plain_business_failures;
ALTER TABLE queues DROP COLUMN tells_successes;
ALTER TABLE queues DROP COLUMN tells_failures;
ALTER TABLE queues DROP COLUMN tells_batches;
ALTER TABLE queues DROP COLUMN unique_names;
ALTER TABLE queues DROP COLUMN sla;
ALTER TABLE queues DROP COLUMN capacity;
ALTER TABLE queues DROP COLUMN rate_starts;
ALTER TABLE queues DROP COLUMN open_from;
ALTER TABLE queues DROP COLUMN open_until;
ALTER TABLE queues DROP COLUMN tidy_at;

-- Evidence. It goes by attempt, where attached files go by origin.
CREATE TABLE evidence ( -- a row for each attempt that has a log or files
    item         BIGINT NOT NULL PRIMARY KEY,
    queue_number BIGINT NOT NULL,
    kept_from    DOUBLE PRECISION NOT NULL, -- keep_evidence_for counts from this time
    lines        BIGINT NOT NULL,           -- how many were logged, with those that are missing
    log          TEXT
);
CREATE INDEX evidence_by_age ON evidence (queue_number, kept_from);
CREATE TABLE evidence_files (
    item     BIGINT NOT NULL,
    name     TEXT NOT NULL,
    size     BIGINT NOT NULL,
    added_at DOUBLE PRECISION NOT NULL,
    sealed   BOOLEAN NOT NULL, -- whether the content is encrypted
    content  BYTEA NOT NULL,
    PRIMARY KEY (item, name)
);

-- Machines. Operators write drain and restarts, and `worktray up` writes the rest.
CREATE TABLE machines (
    started_at      DOUBLE PRECISION NOT NULL, -- when its process first checked in
    seen_at         DOUBLE PRECISION NOT NULL,
    silent_at       DOUBLE PRECISION, -- null once it has stopped cleanly
    twin_at         DOUBLE PRECISION, -- when a second process last used its name
    logged          BIGINT NOT NULL DEFAULT 0,
    restarts        INTEGER NOT NULL DEFAULT 0,
    obeyed_restarts INTEGER NOT NULL DEFAULT 0,
    drain           BOOLEAN NOT NULL DEFAULT FALSE,
    obeyed_drain    BOOLEAN NOT NULL DEFAULT FALSE,
    told_silent     BOOLEAN NOT NULL DEFAULT FALSE, -- subscribers have heard that it is silent
    file_changed    BOOLEAN NOT NULL DEFAULT FALSE,
    name            TEXT NOT NULL PRIMARY KEY,
    process         TEXT NOT NULL,
    version         TEXT NOT NULL DEFAULT '',
    queues          TEXT NOT NULL DEFAULT '[]',
    log             TEXT NOT NULL DEFAULT '[]'
);
CREATE INDEX machines_with_orders ON machines (name) WHERE drain <> obeyed_drain OR restarts <> obeyed_restarts;

-- The spans in which a robot of `run` or `up` ran one version of its code.
CREATE TABLE robot_runs (
    queue_number BIGINT NOT NULL,
    started_at   DOUBLE PRECISION NOT NULL,
    ended_at     DOUBLE PRECISION,
    worker       TEXT NOT NULL,
    code_version TEXT NOT NULL,
    PRIMARY KEY (queue_number, worker, started_at)
) WITHOUT ROWID;
CREATE INDEX robot_runs_by_end ON robot_runs (queue_number, ended_at) WHERE ended_at IS NOT NULL;
