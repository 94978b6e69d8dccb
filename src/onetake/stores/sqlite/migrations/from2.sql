-- From format version 2. A test holds the outcome equal to schema.sql, which explains it.

ALTER TABLE scorers ADD COLUMN code TEXT;
ALTER TABLE scorers ADD COLUMN period INTEGER NOT NULL DEFAULT 0;
ALTER TABLE judgements ADD COLUMN period INTEGER DEFAULT 0;
ALTER TABLE participants ADD COLUMN code TEXT;

DROP INDEX upgrades;
CREATE INDEX upgrades ON events (kind)
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';

DROP INDEX one_judgement_per_try;
DROP INDEX one_verdict;
DROP INDEX scorer_changes;
DROP TRIGGER IF EXISTS judgements_start_in_turn;
DROP TRIGGER IF EXISTS judgements_end_once;

-- include: sqlite/since2.sql
