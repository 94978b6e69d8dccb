-- The tables that version 1 lacks. schema.sql and migrations/from1.sql both end with them.

-- A name for one way of judging. The positions are those of events.
CREATE TABLE scorers (
    name    TEXT COLLATE "C" PRIMARY KEY,
    config  TEXT,
    added   BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    retired BIGINT,
    code    TEXT,
    period  BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE judgements (
    position      BIGINT PRIMARY KEY,
    id            TEXT NOT NULL,
    answer        BIGINT NOT NULL,  -- the position of the attempt that is judged
    scorer        TEXT COLLATE "C" NOT NULL,
    try_number    BIGINT NOT NULL,
    status        TEXT NOT NULL,
    score         DOUBLE PRECISION,
    reason        TEXT,
    started       TEXT,
    ended         TEXT,
    end_position  BIGINT,
    worker        TEXT COLLATE "C",
    states_config BOOLEAN NOT NULL,
    details       TEXT NOT NULL,
    result        TEXT,
    period        BIGINT DEFAULT 0,
    CONSTRAINT known_judgement_status CHECK (
        status = 'running' OR status = 'completed' OR status = 'aborted' OR status = 'error'
        OR status = 'abandoned'),
    CONSTRAINT judgement_states_its_config CHECK (
        states_config = (substr(details, 1, 15) <> '{"config":null,'))
);

CREATE INDEX running_judgements ON judgements (worker) WHERE status = 'running';

-- What a running attempt or judgement last saved. It enters the chain only as that ends.
CREATE TABLE progress (id TEXT COLLATE "C" PRIMARY KEY, result TEXT NOT NULL);

-- What catching up brought from other clones, and this registry has not made its own: the name of
-- a 'worker' that may be running there, or of a participant whose 'seed' was drawn there.
-- The row of the kind 'own seed' holds the one that was drawn here.
CREATE TABLE inherited (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name));

CREATE TRIGGER judgements_end_once BEFORE UPDATE ON judgements
FOR EACH ROW WHEN ('running' <> OLD.status)
EXECUTE FUNCTION refuse('an ended judgement never changes');

-- include: postgres/since2.sql
