-- Format version 3. The events are the history; the other tables are what they add up to.

CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    kind     TEXT NOT NULL,
    hash     TEXT NOT NULL,
    body     TEXT NOT NULL
);

-- Lists are spelled with OR throughout: for IN, SQLite builds a table at every write.
CREATE INDEX rare_events ON events (kind)
WHERE kind = 'reconfigured' OR kind = 'imported' OR kind = 'late';

CREATE INDEX config_events ON events (kind) WHERE kind = 'configured' OR kind = 'reconfigured';

CREATE INDEX upgrades ON events (kind)
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';

CREATE TABLE items (
    key     INTEGER PRIMARY KEY,  -- the place in the pool's listed order, from 1
    id      TEXT NOT NULL,
    digest  TEXT NOT NULL,
    path    TEXT,                 -- relative to the registry's folder
    data    TEXT,                 -- JSON
    added   INTEGER NOT NULL,     -- the positions of those two events
    retired INTEGER
);

CREATE UNIQUE INDEX one_live_item_per_id ON items (id) WHERE retired IS NULL;

CREATE TABLE participants (
    name    TEXT PRIMARY KEY,
    seed    INTEGER NOT NULL,
    trials  INTEGER NOT NULL,
    config  TEXT,             -- JSON
    changed INTEGER NOT NULL, -- the position of the event that last changed this row
    code    TEXT              -- JSON
) WITHOUT ROWID;

-- The planned trials that have no running or completed attempt.
CREATE TABLE queue (
    participant TEXT NOT NULL,
    trial       INTEGER NOT NULL,
    item_key    INTEGER NOT NULL,
    rank        INTEGER NOT NULL,
    PRIMARY KEY (participant, trial, item_key)
) WITHOUT ROWID;

-- Every rank meets the condition. It keeps the planner from this index unless a query repeats it.
CREATE INDEX queue_by_rank ON queue (participant, trial, rank) WHERE rank >= 0;

CREATE TABLE attempts (
    position      INTEGER PRIMARY KEY,  -- of the event that started it
    id            TEXT NOT NULL,
    participant   TEXT NOT NULL,
    item_key      INTEGER NOT NULL,
    number        INTEGER NOT NULL,
    trial         INTEGER,              -- NULL for a replay
    status        TEXT NOT NULL,
    canonical     INTEGER NOT NULL,
    score         REAL,
    reason        TEXT,
    started       TEXT,
    ended         TEXT,
    end_position  INTEGER,
    worker        TEXT,
    states_config INTEGER NOT NULL,
    details       TEXT NOT NULL,        -- JSON: config, meta and provenance
    result        TEXT,                 -- JSON
    CONSTRAINT known_status CHECK (
        status = 'running' OR status = 'completed' OR status = 'aborted' OR status = 'error'
        OR status = 'abandoned'),
    CONSTRAINT canonical_is_trial_one_completed CHECK (
        canonical = (status = 'completed' AND trial IS 1))
);

-- R3.
CREATE UNIQUE INDEX one_attempt_per_number ON attempts (participant, item_key, number);

-- R2. The trigger attempts_start_in_turn holds R1.
CREATE UNIQUE INDEX one_canonical_attempt ON attempts (participant, item_key) WHERE canonical;

-- Without it, each trial of an item would cost as much as all its earlier ones.
CREATE INDEX attempts_by_trial ON attempts (participant, item_key, trial);

CREATE INDEX running_attempts ON attempts (participant, position, worker, status)
WHERE status = 'running';

-- R4. REPLACE deletes the rows in its way without firing delete triggers, so the insert triggers
-- refuse whatever would collide with a row.

CREATE TRIGGER events_only_append BEFORE INSERT ON events
WHEN NEW.position IS NOT (SELECT coalesce(max(position), 0) + 1 FROM events)
BEGIN SELECT RAISE(ABORT, 'events are only appended'); END;

CREATE TRIGGER events_never_change BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are only appended'); END;

CREATE TRIGGER events_stay BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are only appended'); END;

-- An imported attempt, which has no worker and ends with the next event, may arrive ended.
CREATE TRIGGER attempts_start_in_turn BEFORE INSERT ON attempts
WHEN (NEW.status <> 'running'
      AND (NEW.worker IS NOT NULL OR NEW.end_position IS NOT NEW.position + 1))
  OR NEW.position <= (SELECT coalesce(max(position), 0) FROM attempts)
  OR NEW.number IS NOT (SELECT coalesce(max(number), 0) + 1 FROM attempts
                        WHERE participant = NEW.participant AND item_key = NEW.item_key)
  OR EXISTS (SELECT 1 FROM attempts
             WHERE participant = NEW.participant AND item_key = NEW.item_key AND trial = NEW.trial
               AND (status = 'running' OR status = 'completed'))
BEGIN SELECT RAISE(ABORT, 'an attempt starts as running, with the next number, on an open trial'); END;

CREATE TRIGGER attempts_end_once BEFORE UPDATE ON attempts
WHEN OLD.status <> 'running'
  OR (NEW.position, NEW.id, NEW.participant, NEW.item_key, NEW.number, NEW.trial)
     IS NOT (OLD.position, OLD.id, OLD.participant, OLD.item_key, OLD.number, OLD.trial)
BEGIN SELECT RAISE(ABORT, 'an ended attempt never changes, and a running one can only end'); END;

CREATE TRIGGER attempts_stay BEFORE DELETE ON attempts
BEGIN SELECT RAISE(ABORT, 'attempts are never deleted'); END;

CREATE TRIGGER items_only_append BEFORE INSERT ON items
WHEN NEW.key IS NOT (SELECT coalesce(max(key), 0) + 1 FROM items)
  OR EXISTS (SELECT 1 FROM items WHERE id = NEW.id AND retired IS NULL)
BEGIN SELECT RAISE(ABORT, 'an item is added at the end of the pool, with an id not in use'); END;

CREATE TRIGGER items_only_retire BEFORE UPDATE ON items
WHEN OLD.retired IS NOT NULL
  OR (NEW.key, NEW.id, NEW.digest, NEW.path, NEW.data, NEW.added)
     IS NOT (OLD.key, OLD.id, OLD.digest, OLD.path, OLD.data, OLD.added)
BEGIN SELECT RAISE(ABORT, 'an item can only be retired'); END;

CREATE TRIGGER items_stay BEFORE DELETE ON items
BEGIN SELECT RAISE(ABORT, 'an item can only be retired'); END;

-- include: sqlite/judgement_schema.sql
