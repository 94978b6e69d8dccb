-- What version 2 lacks. schema.sql and both migrations end with it.

CREATE INDEX retired_items ON items (retired) WHERE retired > 0;

ALTER TABLE attempts ADD COLUMN output_digest TEXT;

CREATE INDEX settings ON events (kind) WHERE kind = 'participant-retired' OR kind = 'store-set';

-- Format 2 marked the attempts that followed a change of script, timeout or commit.
CREATE INDEX changed_attempts ON attempts (position) WHERE details LIKE '%"changed":%';

CREATE TABLE unjudged (
    scorer      TEXT COLLATE "C" NOT NULL,
    participant TEXT COLLATE "C" NOT NULL,
    item_key    BIGINT NOT NULL,
    number      BIGINT NOT NULL,
    answer      BIGINT NOT NULL,
    rank        BIGINT NOT NULL,
    PRIMARY KEY (scorer, participant, item_key, number)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

CREATE INDEX unjudged_by_rank ON unjudged (scorer, participant, rank) WHERE answer > 0;

-- For retiring items. A hash, so that no search over a range of them takes it.
CREATE INDEX unjudged_by_item ON unjudged USING hash (item_key);

-- R9: in each period of a scorer, an attempt has one verdict at most. A rescore begins a period.

CREATE UNIQUE INDEX one_judgement_per_try ON judgements (answer, scorer, period, try_number);

CREATE UNIQUE INDEX one_verdict ON judgements (answer, scorer, period) WHERE status = 'completed';

CREATE INDEX scorer_changes ON events (kind)
WHERE kind = 'scorer-reconfigured' OR kind = 'scorer-rescored';

CREATE FUNCTION periods_begin_with_a_rescore() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.period <= OLD.period
       OR (SELECT kind FROM events WHERE position = NEW.period) IS DISTINCT FROM 'scorer-rescored'
    THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'only a rescore begins a period';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER periods_begin_with_a_rescore BEFORE UPDATE OF period ON scorers
FOR EACH ROW EXECUTE FUNCTION periods_begin_with_a_rescore();

CREATE FUNCTION judgements_start_in_turn() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF 'running' <> NEW.status
       OR (SELECT status FROM attempts WHERE position = NEW.answer) IS DISTINCT FROM 'completed'
       OR NEW.period IS NOT NULL AND (
           NEW.period IS DISTINCT FROM (SELECT period FROM scorers WHERE name = NEW.scorer)
           OR (SELECT NEW.try_number <> coalesce(max(try_number), 0) + 1
                      OR bool_or(status IN ('running', 'completed'))
               FROM judgements
               WHERE answer = NEW.answer AND scorer = NEW.scorer AND period = NEW.period))
    THEN
        RAISE integrity_constraint_violation USING MESSAGE =
        'a judgement starts as running, with the next number, on an unjudged completed attempt';
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER judgements_start_in_turn BEFORE INSERT ON judgements
FOR EACH ROW EXECUTE FUNCTION judgements_start_in_turn();

CREATE TRIGGER judgements_keep_their_start
BEFORE UPDATE OF position, id, answer, scorer, period, try_number, started, worker, states_config,
                 details OR DELETE OR TRUNCATE ON judgements
EXECUTE FUNCTION refuse('judgements are never deleted, and a running one can only end');
