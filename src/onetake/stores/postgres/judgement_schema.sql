-- The tables that version 2 added. schema.sql and migration2.sql both end with them.

-- A name for one way of judging. The positions are those of events.
CREATE TABLE scorers (
    name    TEXT COLLATE "C" PRIMARY KEY,
    config  TEXT,
    added   BIGINT NOT NULL,
    changed BIGINT NOT NULL,
    retired BIGINT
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
CREATE TABLE progress (id TEXT COLLATE "C" PRIMARY KEY, result TEXT NOT NULL);

-- What catching up brought from other clones, and this registry has not made its own: the name of
-- a 'worker' that may be running there, or of a participant whose 'seed' was drawn there.
CREATE TABLE inherited (kind TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (kind, name));

CREATE FUNCTION judgements_start_in_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF 'running' <> NEW.status
       OR (SELECT status FROM attempts WHERE position = NEW.answer) IS DISTINCT FROM 'completed'
       OR (SELECT NEW.try_number <> coalesce(max(try_number), 0) + 1
                  OR bool_or(status IN ('running', 'completed'))
           FROM judgements WHERE answer = NEW.answer AND scorer = NEW.scorer)
    THEN
        RAISE integrity_constraint_violation USING MESSAGE =
        'a judgement starts as running, with the next number, on an unjudged completed attempt';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER judgements_start_in_turn BEFORE INSERT ON judgements
FOR EACH ROW EXECUTE FUNCTION judgements_start_in_turn();

CREATE TRIGGER judgements_end_once BEFORE UPDATE ON judgements
FOR EACH ROW WHEN ('running' <> OLD.status)
EXECUTE FUNCTION refuse('an ended judgement never changes');

CREATE TRIGGER judgements_keep_their_start
BEFORE UPDATE OF position, id, answer, scorer, try_number, started, worker, states_config, details
OR DELETE OR TRUNCATE ON judgements
EXECUTE FUNCTION refuse('judgements are never deleted, and a running one can only end');
