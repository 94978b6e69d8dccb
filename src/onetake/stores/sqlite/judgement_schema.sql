-- The tables that version 1 lacks. schema.sql and migrations/from1.sql both end with them.

-- A name for one way of judging. The positions are those of events.
CREATE TABLE scorers (
    name    TEXT PRIMARY KEY,
    config  TEXT,
    added   INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    retired INTEGER,
    code    TEXT,
    period  INTEGER NOT NULL DEFAULT 0  -- of its last rescore
);

CREATE TABLE judgements (
    position      INTEGER PRIMARY KEY,
    id            TEXT NOT NULL,
    answer        INTEGER NOT NULL,  -- the position of the attempt that is judged
    scorer        TEXT NOT NULL,
    try_number    INTEGER NOT NULL,
    status        TEXT NOT NULL,
    score         REAL,
    reason        TEXT,
    started       TEXT,
    ended         TEXT,
    end_position  INTEGER,
    worker        TEXT,
    states_config INTEGER NOT NULL,
    details       TEXT NOT NULL,
    result        TEXT,
    period        INTEGER DEFAULT 0,  -- its scorer's as it started; NULL if merged in as set aside
    CONSTRAINT known_judgement_status CHECK (
        status = 'running' OR status = 'completed' OR status = 'aborted' OR status = 'error'
        OR status = 'abandoned'),
    CONSTRAINT judgement_states_its_config CHECK (
        states_config = (substr(details, 1, 15) <> '{"config":null,'))
);

CREATE INDEX running_judgements ON judgements (worker) WHERE status = 'running';

-- What a running attempt or judgement last saved. It enters the chain only as that ends.
CREATE TABLE progress (id TEXT PRIMARY KEY, result TEXT NOT NULL);

-- What catching up brought from other clones, and this registry has not made its own: the name of
-- a 'worker' that may be running there, or of a participant whose 'seed' was drawn there.
-- The row of the kind 'own seed' holds the one that was drawn here.
CREATE TABLE inherited (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name));

CREATE TRIGGER judgements_stay BEFORE DELETE ON judgements
BEGIN SELECT RAISE(ABORT, 'judgements are never deleted'); END;

-- include: sqlite/since2.sql
