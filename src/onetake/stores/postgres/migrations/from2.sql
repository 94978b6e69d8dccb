-- From format version 2. A test holds the outcome equal to schema.sql, which explains it.

ALTER TABLE scorers ADD COLUMN code TEXT, ADD COLUMN period BIGINT NOT NULL DEFAULT 0;
ALTER TABLE judgements ADD COLUMN period BIGINT DEFAULT 0;
ALTER TABLE participants ADD COLUMN code TEXT;

DROP INDEX upgrades;
CREATE INDEX upgrades ON events (kind)
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';

DROP INDEX one_judgement_per_try, one_verdict, scorer_changes;
DROP FUNCTION judgements_start_in_turn CASCADE;
DROP TRIGGER judgements_keep_their_start ON judgements;

-- include: postgres/since2.sql

-- Other accounts go on as they did: they get the same rights on this queue as on the other.
DO $$ DECLARE held RECORD; BEGIN
    FOR held IN SELECT (aclexplode(relacl)).* FROM pg_class WHERE oid = 'queue'::regclass LOOP
        EXECUTE format('GRANT %s ON unjudged TO %s', held.privilege_type,
                       coalesce(nullif(held.grantee, 0)::regrole::text, 'PUBLIC'));
    END LOOP;
END $$;
