-- From format version 1. A test holds the outcome equal to schema.sql, which explains it.

CREATE INDEX config_events ON events (kind) WHERE kind = 'configured' OR kind = 'reconfigured';

CREATE INDEX upgrades ON events (kind)
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';

CREATE INDEX attempts_by_trial ON attempts (participant, item_key, trial);

DROP TRIGGER IF EXISTS attempts_start_in_turn;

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

ALTER TABLE participants ADD COLUMN code TEXT;

-- include: sqlite/judgement_schema.sql
