-- What version 2 lacks. schema.sql and both migrations end with it.

CREATE INDEX retired_items ON items (retired) WHERE retired > 0;

ALTER TABLE attempts ADD COLUMN output_digest TEXT;

CREATE INDEX settings ON events (kind) WHERE kind = 'participant-retired' OR kind = 'store-set';

-- Format 2 marked the attempts that followed a change of script, timeout or commit.
CREATE INDEX changed_attempts ON attempts (position) WHERE details LIKE '%"changed":%';

-- The scorers' queue: completed attempts that have no running or completed judgement. `rank` is the
-- position of the event that last left one so. Its index has a condition as `queue_by_rank` does.
CREATE TABLE unjudged (
    scorer      TEXT NOT NULL,
    participant TEXT NOT NULL,
    item_key    INTEGER NOT NULL,
    number      INTEGER NOT NULL,
    answer      INTEGER NOT NULL,
    rank        INTEGER NOT NULL,
    PRIMARY KEY (scorer, participant, item_key, number)
) WITHOUT ROWID;

CREATE INDEX unjudged_by_rank ON unjudged (scorer, participant, rank) WHERE answer > 0;

-- R9: in each period of a scorer, an attempt has one verdict at most. A rescore begins a period.

CREATE UNIQUE INDEX one_judgement_per_try ON judgements (answer, scorer, period, try_number);

CREATE UNIQUE INDEX one_verdict ON judgements (answer, scorer, period) WHERE status = 'completed';

CREATE INDEX scorer_changes ON events (kind)
WHERE kind = 'scorer-reconfigured' OR kind = 'scorer-rescored';

CREATE TRIGGER periods_begin_with_a_rescore BEFORE UPDATE OF period ON scorers
WHEN NEW.period <= OLD.period
  OR (SELECT kind FROM events WHERE position = NEW.period) IS NOT 'scorer-rescored'
BEGIN SELECT RAISE(ABORT, 'only a rescore begins a period'); END;

CREATE TRIGGER judgements_start_in_turn BEFORE INSERT ON judgements
WHEN NEW.status <> 'running'
  OR NEW.position <= (SELECT coalesce(max(position), 0) FROM judgements)
  OR (SELECT status FROM attempts WHERE position = NEW.answer) IS NOT 'completed'
  OR NEW.period IS NOT NULL AND (
      NEW.period IS NOT (SELECT period FROM scorers WHERE name = NEW.scorer)
      OR (SELECT NEW.try_number IS NOT coalesce(max(try_number), 0) + 1
                 OR max(status = 'running' OR status = 'completed')
          FROM judgements WHERE answer = NEW.answer AND scorer = NEW.scorer AND period = NEW.period))
BEGIN SELECT RAISE(ABORT, 'a judgement starts as running, with the next number, on an unjudged completed attempt'); END;

CREATE TRIGGER judgements_end_once BEFORE UPDATE ON judgements
WHEN 'running' <> OLD.status
  OR (NEW.position, NEW.id, NEW.answer, NEW.scorer, NEW.period, NEW.try_number)
     IS NOT (OLD.position, OLD.id, OLD.answer, OLD.scorer, OLD.period, OLD.try_number)
BEGIN SELECT RAISE(ABORT, 'an ended judgement never changes, and a running one can only end'); END;
