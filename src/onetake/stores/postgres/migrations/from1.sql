-- From format version 1. A test holds the outcome equal to schema.sql, which explains it.

CREATE INDEX config_events ON events (kind) WHERE kind = 'configured' OR kind = 'reconfigured';

CREATE INDEX upgrades ON events (kind)
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';

CREATE INDEX attempts_by_trial ON attempts (participant, item_key, trial);

CREATE OR REPLACE FUNCTION attempts_start_in_turn() RETURNS trigger LANGUAGE plpgsql AS $$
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

ALTER TABLE participants ADD COLUMN code TEXT;

-- include: postgres/judgement_schema.sql
