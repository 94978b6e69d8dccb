-- The tables that version 2 added. schema.sql and migration2.sql both end with them.

-- A name for one way of judging. The positions are those of events.
CREATE TABLE scorers (
    name    TEXT PRIMARY KEY,
    config  TEXT,
    added   INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    retired INTEGER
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
    CONSTRAINT known_judgement_status CHECK (
        status = 'running' OR status = 'completed' OR status = 'aborted' OR status = 'error'
        OR status = 'abandoned'),
    CONSTRAINT judgement_states_its_config CHECK (
        states_config = (substr(details, 1, 15) <> '{"config":null,'))
);

CREATE UNIQUE INDEX one_judgement_per_try ON judgements (answer, scorer, try_number);

-- R9.
CREATE UNIQUE INDEX one_verdict ON judgements (answer, scorer) WHERE status = 'completed';

CREATE INDEX running_judgements ON judgements (worker) WHERE status = 'running';

CREATE INDEX scorer_changes ON events (kind) WHERE kind = 'scorer-reconfigured';

-- What a running attempt or judgement last saved. It enters the chain only as that ends.
CREATE TABLE progress (id TEXT PRIMARY KEY, result TEXT NOT NULL);

-- What catching up brought from other clones, and this registry has not made its own: the name of
-- a 'worker' that may be running there, or of a participant whose 'seed' was drawn there.
CREATE TABLE inherited (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name));

CREATE TRIGGER judgements_start_in_turn BEFORE INSERT ON judgements
WHEN NEW.status <> 'running'
  OR NEW.position <= (SELECT coalesce(max(position), 0) FROM judgements)
  OR (SELECT status FROM attempts WHERE position = NEW.answer) IS NOT 'completed'
  OR NEW.try_number IS NOT (SELECT coalesce(max(try_number), 0) + 1 FROM judgements
                            WHERE answer = NEW.answer AND scorer = NEW.scorer)
  OR EXISTS (SELECT 1 FROM judgements WHERE answer = NEW.answer AND scorer = NEW.scorer
                                        AND (status = 'running' OR status = 'completed'))
BEGIN SELECT RAISE(ABORT, 'a judgement starts as running, with the next number, on an unjudged completed attempt'); END;

CREATE TRIGGER judgements_end_once BEFORE UPDATE ON judgements
WHEN 'running' <> OLD.status
  OR (NEW.position, NEW.id, NEW.answer, NEW.scorer, NEW.try_number)
     IS NOT (OLD.position, OLD.id, OLD.answer, OLD.scorer, OLD.try_number)
BEGIN SELECT RAISE(ABORT, 'an ended judgement never changes, and a running one can only end'); END;

CREATE TRIGGER judgements_stay BEFORE DELETE ON judgements
BEGIN SELECT RAISE(ABORT, 'judgements are never deleted'); END;
