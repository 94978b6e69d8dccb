-- Format version 3: the tables of sqlite/schema.sql, which explains their columns. It runs with the
-- registry's own schema as the search path.

CREATE TABLE format (version INTEGER NOT NULL);
INSERT INTO format VALUES (3);

CREATE TABLE events (
    position BIGINT PRIMARY KEY CHECK (position > 0),  -- so only the end has room for a row
    kind     TEXT NOT NULL,
    hash     TEXT NOT NULL,
    body     TEXT NOT NULL  -- never jsonb, which would rewrite what the hash covers
);

CREATE INDEX rare_events ON events (kind)
WHERE kind = 'reconfigured' OR kind = 'imported' OR kind = 'late';

CREATE INDEX config_events ON events (kind) WHERE kind = 'configured' OR kind = 'reconfigured';

CREATE INDEX upgrades ON events (kind)
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';

CREATE TABLE items (
    key     BIGINT PRIMARY KEY,
    id      TEXT COLLATE "C" NOT NULL,
    digest  TEXT NOT NULL,
    path    TEXT,
    data    TEXT,
    added   BIGINT NOT NULL,
    retired BIGINT,
    -- A hash, because a long id does not fit in a B-tree's entry.
    CONSTRAINT one_live_item_per_id EXCLUDE USING hash (id WITH =) WHERE (retired IS NULL)
);

CREATE TABLE participants (
    name    TEXT COLLATE "C" PRIMARY KEY,
    seed    BIGINT NOT NULL,
    trials  BIGINT NOT NULL,
    config  TEXT,
    changed BIGINT NOT NULL,
    code    TEXT
);

-- Each reservation steps over the deleted rows at the queue's front, so vacuum it early.
CREATE TABLE queue (
    participant TEXT COLLATE "C" NOT NULL,
    trial       BIGINT NOT NULL,
    item_key    BIGINT NOT NULL,
    rank        BIGINT NOT NULL,
    PRIMARY KEY (participant, trial, item_key)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE INDEX queue_by_rank ON queue (participant, trial, rank) WHERE rank >= 0;

CREATE INDEX queue_by_item ON queue (item_key, participant, trial);

CREATE TABLE attempts (
    position      BIGINT PRIMARY KEY,
    id            TEXT NOT NULL,
    participant   TEXT COLLATE "C" NOT NULL,
    item_key      BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    trial         BIGINT,
    status        TEXT NOT NULL,
    canonical     BOOLEAN NOT NULL,
    score         DOUBLE PRECISION,
    reason        TEXT,
    started       TEXT,
    ended         TEXT,
    end_position  BIGINT,
    worker        TEXT COLLATE "C",
    states_config BOOLEAN NOT NULL,
    details       TEXT NOT NULL,
    result        TEXT,
    CONSTRAINT known_status CHECK (
        status IN ('running', 'completed', 'aborted', 'error', 'abandoned')),
    CONSTRAINT canonical_is_trial_one_completed CHECK (
        canonical = (status = 'completed' AND trial IS NOT DISTINCT FROM 1))
);

-- R3. Two workers that start on one item at once choose the same number, so it holds R1 too.
CREATE UNIQUE INDEX one_attempt_per_number ON attempts (participant, item_key, number);

-- R2.
CREATE UNIQUE INDEX one_canonical_attempt ON attempts (participant, item_key) WHERE canonical;

-- Without it, each trial of an item would cost as much as all its earlier ones.
CREATE INDEX attempts_by_trial ON attempts (participant, item_key, trial);

CREATE INDEX running_attempts ON attempts (worker) WHERE status = 'running';

-- When each worker's lock was first seen to be gone. Unlogged, so a crash or a failover, which
-- takes everyone's lock, empties it.
CREATE UNLOGGED TABLE absences (
    worker TEXT COLLATE "C" PRIMARY KEY,
    since  TIMESTAMPTZ NOT NULL
);

-- The twin of ledger.request.rank.
CREATE FUNCTION item_rank(seed BIGINT, id TEXT) RETURNS BIGINT LANGUAGE sql STABLE AS $$
    SELECT ('x' || left(encode(sha256(convert_to(seed::text || ':' || id, 'UTF8')), 'hex'), 15))
           ::bit(60)::bigint
$$;

-- Ends a transaction that was sent on an assumption, if that was wrong.
CREATE FUNCTION assumed_wrongly() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = 'something has changed meanwhile';
END $$;

-- R4.

CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;

-- It relies on the session's search path, since setting one would slow every start. An outsider
-- without that path is refused, for want of the table.
CREATE FUNCTION attempts_start_in_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.status <> 'running' OR NEW.number <> (
        SELECT coalesce(max(number), 0) + 1 FROM attempts
        WHERE participant = NEW.participant AND item_key = NEW.item_key
    ) OR EXISTS (
        SELECT FROM attempts
        WHERE participant = NEW.participant AND item_key = NEW.item_key AND trial = NEW.trial
          AND status IN ('running', 'completed')
    ) THEN
        RAISE integrity_constraint_violation
        USING MESSAGE = 'an attempt starts as running, with the next number, on an open trial';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER events_stay BEFORE UPDATE OR DELETE OR TRUNCATE ON events
EXECUTE FUNCTION refuse('events are only appended');

CREATE TRIGGER attempts_start_in_turn BEFORE INSERT ON attempts
FOR EACH ROW EXECUTE FUNCTION attempts_start_in_turn();

CREATE TRIGGER attempts_end_once BEFORE UPDATE ON attempts
FOR EACH ROW WHEN (OLD.status <> 'running')
EXECUTE FUNCTION refuse('an ended attempt never changes');

CREATE TRIGGER attempts_keep_their_start
BEFORE UPDATE OF position, id, participant, item_key, number, trial, started, worker, states_config,
                 details OR DELETE OR TRUNCATE ON attempts
EXECUTE FUNCTION refuse('attempts are never deleted, and a running one can only end');

CREATE TRIGGER items_only_retire BEFORE UPDATE OF key, id, digest, path, data, added
OR DELETE OR TRUNCATE ON items
EXECUTE FUNCTION refuse('an item can only be retired');

CREATE TRIGGER items_retire_once BEFORE UPDATE ON items
FOR EACH ROW WHEN (OLD.retired IS NOT NULL)
EXECUTE FUNCTION refuse('an item can only be retired');

-- include: postgres/judgement_schema.sql
