-- From format version 1 to 2. A test holds the outcome equal to schema.sql, which explains it.

CREATE INDEX config_events ON events (kind) WHERE kind = 'configured' OR kind = 'reconfigured';

CREATE INDEX upgrades ON events (kind) WHERE kind = 'upgraded-to-format-2';

CREATE INDEX attempts_by_trial ON attempts (participant, item_key, trial);

PRAGMA user_version = 2;
