SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA onetake_default;
CREATE FUNCTION onetake_default.assumed_wrongly() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = 'something has changed meanwhile';
END $$;
CREATE FUNCTION onetake_default.attempts_start_in_turn() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.status <> 'running' OR (
        SELECT NEW.number <> coalesce(max(number), 0) + 1
               OR bool_or(trial = NEW.trial AND status IN ('running', 'completed'))
        FROM attempts WHERE participant = NEW.participant AND item_key = NEW.item_key
    ) THEN
        RAISE integrity_constraint_violation
        USING MESSAGE = 'an attempt starts as running, with the next number, on an open trial';
    END IF;
    RETURN NEW;
END $$;
CREATE FUNCTION onetake_default.item_rank(seed bigint, id text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT ('x' || left(encode(sha256(convert_to(seed::text || ':' || id, 'UTF8')), 'hex'), 15))
           ::bit(60)::bigint
$$;
CREATE FUNCTION onetake_default.refuse() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE integrity_constraint_violation USING MESSAGE = TG_ARGV[0];
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE UNLOGGED TABLE onetake_default.absences (
    worker text NOT NULL COLLATE pg_catalog."C",
    since timestamp with time zone NOT NULL
);
CREATE TABLE onetake_default.attempts (
    "position" bigint NOT NULL,
    id text NOT NULL,
    participant text NOT NULL COLLATE pg_catalog."C",
    item_key bigint NOT NULL,
    number bigint NOT NULL,
    trial bigint,
    status text NOT NULL,
    canonical boolean NOT NULL,
    score double precision,
    reason text,
    started text,
    ended text,
    end_position bigint,
    worker text COLLATE pg_catalog."C",
    states_config boolean NOT NULL,
    details text NOT NULL,
    result text,
    CONSTRAINT canonical_is_trial_one_completed CHECK ((canonical = ((status = 'completed'::text) AND (NOT (trial IS DISTINCT FROM 1))))),
    CONSTRAINT known_status CHECK ((status = ANY (ARRAY['running'::text, 'completed'::text, 'aborted'::text, 'error'::text, 'abandoned'::text])))
);
CREATE TABLE onetake_default.events (
    "position" bigint NOT NULL,
    kind text NOT NULL,
    hash text NOT NULL,
    body text NOT NULL,
    CONSTRAINT events_position_check CHECK (("position" > 0))
);
CREATE TABLE onetake_default.format (
    version integer NOT NULL
);
CREATE TABLE onetake_default.items (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL,
    path text,
    data text,
    added bigint NOT NULL,
    retired bigint
);
CREATE TABLE onetake_default.participants (
    name text NOT NULL COLLATE pg_catalog."C",
    seed bigint NOT NULL,
    trials bigint NOT NULL,
    config text,
    changed bigint NOT NULL
);
CREATE TABLE onetake_default.queue (
    participant text NOT NULL COLLATE pg_catalog."C",
    trial bigint NOT NULL,
    item_key bigint NOT NULL,
    rank bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
INSERT INTO onetake_default.attempts VALUES (6, '4ebc01c4caf7c459', 'human', 1, 1, 1, 'error', false, NULL, 'it broke', '2026-12-25T15:14:43.771620Z', '2026-12-25T15:14:43.772136Z', 7, '85f2fc605697bc87', true, '{"config":{"rules":1},"meta":{"room":4},"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}', '{"moves":3}');
INSERT INTO onetake_default.attempts VALUES (8, 'a8d08bac50f8b835', 'human', 1, 2, 1, 'completed', true, 0.5, NULL, '2026-12-25T15:14:43.772951Z', '2026-12-25T15:14:43.773212Z', 9, '85f2fc605697bc87', true, '{"config":{"rules":1},"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}', '{"moves":41}');
INSERT INTO onetake_default.attempts VALUES (10, 'e6fed57ecfb7517f', 'human', 1, 3, NULL, 'completed', false, 1, NULL, '2026-12-25T15:14:43.773907Z', '2026-12-25T15:14:43.774138Z', 11, '85f2fc605697bc87', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"replay"}}', NULL);
INSERT INTO onetake_default.attempts VALUES (13, 'b7a8215b1f21f2cf', 'human', 3, 1, 1, 'aborted', false, NULL, 'gave up', '2026-12-25T15:14:43.775549Z', '2026-12-25T15:14:43.776280Z', 14, '85f2fc605697bc87', true, '{"config":{"rules":2},"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}', NULL);
INSERT INTO onetake_default.attempts VALUES (17, '90f6ad47b612fb80', 'model', 1, 1, 1, 'completed', true, 0, NULL, NULL, NULL, 18, NULL, false, '{"config":null,"meta":null,"provenance":{"imported":"4e7c2cbe0db1e3aa7d86908f1e6d8d8f3afdaf9bfa597a532ac242bf538b1e5a","from":"old.csv line 2","order":null}}', '{"id":"a","score":"0"}');
INSERT INTO onetake_default.attempts VALUES (19, '7b9c38996fbf8e3c', 'model', 2, 1, 1, 'completed', true, 1, NULL, NULL, NULL, 20, NULL, false, '{"config":null,"meta":null,"provenance":{"imported":"4e7c2cbe0db1e3aa7d86908f1e6d8d8f3afdaf9bfa597a532ac242bf538b1e5a","from":"old.csv line 3","order":null}}', '{"id":"b","score":"1"}');
INSERT INTO onetake_default.attempts VALUES (21, '73e6dc2b47096a0e', 'human', 2, 1, 1, 'abandoned', false, NULL, 'its worker died', '2026-12-25T15:14:43.782001Z', '2026-12-25T15:14:43.782509Z', 22, 'eac232ce0dcc6814', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}', NULL);
INSERT INTO onetake_default.attempts VALUES (23, '89f251eb62cedbba', 'human', 2, 2, 1, 'completed', true, 0.25, NULL, '2026-12-25T15:14:43.782743Z', '2026-12-25T15:14:43.782921Z', 24, '85f2fc605697bc87', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}', NULL);
INSERT INTO onetake_default.attempts VALUES (26, '01e4128f433c4da1', 'human', 4, 1, 1, 'running', false, NULL, NULL, '2026-12-25T15:14:43.787990Z', NULL, NULL, 'ce80d13d654529cc', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}', NULL);
INSERT INTO onetake_default.events VALUES (1, 'created', 'b0fb6f81ea5af57f6aad12d26a006f1f55d482243c081c6c4830693783ca43f7', '{"kind":"created","at":"2026-12-25T15:14:43.766667Z","format":1,"registry":"cef45294cbeed757","lower_is_better":false,"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (2, 'added', 'd343a024c48cbe8477ec43abef9f9c4001695f19fe01ac6cf32852aeaa356706', '{"kind":"added","at":"2026-12-25T15:14:43.767165Z","count":3,"digest":"c4791d9191f0abd0cecafba852a8fabd96954d10964820e7ae1f1bb793d37641","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (3, 'added', '4a8a64d808aefe3770af15feeba3a17cfad22ac0b2d0b07c991e9aa6864c32ac', '{"kind":"added","at":"2026-12-25T15:14:43.769829Z","count":1,"digest":"60ff9bd283902b8cf9508b4f4377607936c0cbf32066e64b7b34ec4145fb33e5","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (4, 'planned', '5342c38736bb91f96bd9c74f6658aed8f5b032da40464d17ee4eedf2a87038a3', '{"kind":"planned","at":"2026-12-25T15:14:43.771033Z","participant":"human","seed":1,"trials":1}');
INSERT INTO onetake_default.events VALUES (5, 'configured', 'd803348ba8b176b4f75e70aae54251171fe8e2a7cea99e1699088e313c8723cc', '{"kind":"configured","at":"2026-12-25T15:14:43.771288Z","participant":"human","config":{"rules":1}}');
INSERT INTO onetake_default.events VALUES (6, 'started', 'b8e0d2399e8134ab3972b658af5a10e99a9f3c39a96b3d4b87e872bece981081', '{"kind":"started","at":"2026-12-25T15:14:43.771620Z","attempt":"4ebc01c4caf7c459","participant":"human","item":"a","item_key":1,"number":1,"trial":1,"worker":"85f2fc605697bc87","config":{"rules":1},"meta":{"room":4},"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}');
INSERT INTO onetake_default.events VALUES (7, 'error', 'a4bdba30a99efe09ed72acecb627aac37f84dc556748e355384bc9ad88d259ec', '{"kind":"error","at":"2026-12-25T15:14:43.772136Z","attempt":"4ebc01c4caf7c459","participant":"human","item":"a","item_key":1,"number":1,"trial":1,"canonical":false,"score":null,"result":{"moves":3},"reason":"it broke"}');
INSERT INTO onetake_default.events VALUES (8, 'started', 'fa29efdf4a65f40c6a1faa2e2ac2cedbe910d63bf95e9f92f648b65cb421f7b4', '{"kind":"started","at":"2026-12-25T15:14:43.772951Z","attempt":"a8d08bac50f8b835","participant":"human","item":"a","item_key":1,"number":2,"trial":1,"worker":"85f2fc605697bc87","config":{"rules":1},"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}');
INSERT INTO onetake_default.events VALUES (9, 'completed', '937f15df9497de77e5a957ac4a92e5d18b57ee6459c061ca52a2d5d272b1786c', '{"kind":"completed","at":"2026-12-25T15:14:43.773212Z","attempt":"a8d08bac50f8b835","participant":"human","item":"a","item_key":1,"number":2,"trial":1,"canonical":true,"score":0.5,"result":{"moves":41},"reason":null}');
INSERT INTO onetake_default.events VALUES (10, 'started', '2092e646cc9d019dacc6e4d1ab9e7697aaf4fae7ae4e920b24fe699775f00722', '{"kind":"started","at":"2026-12-25T15:14:43.773907Z","attempt":"e6fed57ecfb7517f","participant":"human","item":"a","item_key":1,"number":3,"trial":null,"worker":"85f2fc605697bc87","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"replay"}}');
INSERT INTO onetake_default.events VALUES (11, 'completed', '4f3918e955c800075be0a0acb505633beb106d3dc336da1307a146d1bf4c8757', '{"kind":"completed","at":"2026-12-25T15:14:43.774138Z","attempt":"e6fed57ecfb7517f","participant":"human","item":"a","item_key":1,"number":3,"trial":null,"canonical":false,"score":1,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (12, 'reconfigured', '39a395a1880e08166751397f0a1aac1bd434514a510e0b271a78b0ba1f82b880', '{"kind":"reconfigured","at":"2026-12-25T15:14:43.775272Z","participant":"human","config":{"rules":2}}');
INSERT INTO onetake_default.events VALUES (13, 'started', '066f0109048ea807939552e8de44ad3cd06018298a20f1ab0e911a48e1c23748', '{"kind":"started","at":"2026-12-25T15:14:43.775549Z","attempt":"b7a8215b1f21f2cf","participant":"human","item":"faulty","item_key":3,"number":1,"trial":1,"worker":"85f2fc605697bc87","config":{"rules":2},"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}');
INSERT INTO onetake_default.events VALUES (14, 'aborted', 'b308a1caeba5043aedc5136b6e14ec7ca28921e167196f10bbe589b569448791', '{"kind":"aborted","at":"2026-12-25T15:14:43.776280Z","attempt":"b7a8215b1f21f2cf","participant":"human","item":"faulty","item_key":3,"number":1,"trial":1,"canonical":false,"score":null,"result":null,"reason":"gave up"}');
INSERT INTO onetake_default.events VALUES (15, 'retired', '7426dc61493ff7891fa4d5348d15837ca6801e8f987cfeab667b44956cbce11c', '{"kind":"retired","at":"2026-12-25T15:14:43.776938Z","items":["faulty"],"item_keys":[3],"reason":"it has no solution","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (16, 'imported', 'b9f7dac280ee7284194b1bf6c4841d274709f71a739a66abf59390cf45908767', '{"kind":"imported","at":"2026-12-25T15:14:43.779467Z","source":"old.csv","digest":"4e7c2cbe0db1e3aa7d86908f1e6d8d8f3afdaf9bfa597a532ac242bf538b1e5a","rows_digest":"6332b7c37afb4dd0c80c0fd2de4975d5735ae5c733da28e6fb424258575b7e85","fields":{"id":"id","score":"score"},"participants":["model"],"count":2,"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (17, 'started', '9320fcba0f78745d08fd3544521b094942fa3480deb6e1b67a22446517298e71', '{"kind":"started","at":"2026-12-25T15:14:43.779523Z","attempt":"90f6ad47b612fb80","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"worker":null,"config":null,"meta":null,"provenance":{"imported":"4e7c2cbe0db1e3aa7d86908f1e6d8d8f3afdaf9bfa597a532ac242bf538b1e5a","from":"old.csv line 2","order":null},"started":null}');
INSERT INTO onetake_default.events VALUES (18, 'completed', '5d4eceb74204b46a5ffeda63704ef51fa99b821f547a4ef05a0d5ba7e6cc2e24', '{"kind":"completed","at":"2026-12-25T15:14:43.779577Z","attempt":"90f6ad47b612fb80","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":0,"result":{"id":"a","score":"0"},"reason":null,"ended":null}');
INSERT INTO onetake_default.events VALUES (19, 'started', '86a81484d98cbed300cef84c1a5ea4bbed55599f5567ecdb8b4bc45b33910bb4', '{"kind":"started","at":"2026-12-25T15:14:43.779635Z","attempt":"7b9c38996fbf8e3c","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"worker":null,"config":null,"meta":null,"provenance":{"imported":"4e7c2cbe0db1e3aa7d86908f1e6d8d8f3afdaf9bfa597a532ac242bf538b1e5a","from":"old.csv line 3","order":null},"started":null}');
INSERT INTO onetake_default.events VALUES (20, 'completed', 'a34cb34c0dd2f8888e268c0d0f1e59e2bbcb2e8d58cd490096ca232a95c3e3ec', '{"kind":"completed","at":"2026-12-25T15:14:43.779714Z","attempt":"7b9c38996fbf8e3c","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":1,"result":{"id":"b","score":"1"},"reason":null,"ended":null}');
INSERT INTO onetake_default.events VALUES (21, 'started', '1f25010f99a1470051d6df85a293e36e7f48f2b7b9af7ea1bbd216231ca97897', '{"kind":"started","at":"2026-12-25T15:14:43.782001Z","attempt":"73e6dc2b47096a0e","participant":"human","item":"b","item_key":2,"number":1,"trial":1,"worker":"eac232ce0dcc6814","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}');
INSERT INTO onetake_default.events VALUES (22, 'abandoned', '445b23fd7541944ee41aab8107a50800d75070c6ed8a665d5db8d476cec80861', '{"kind":"abandoned","at":"2026-12-25T15:14:43.782509Z","attempt":"73e6dc2b47096a0e","participant":"human","item":"b","item_key":2,"number":1,"trial":1,"canonical":false,"score":null,"result":null,"reason":"its worker died"}');
INSERT INTO onetake_default.events VALUES (23, 'started', 'b514621b435e2cb24bcd8256375fcf428793f029561801ebb79423907cefd107', '{"kind":"started","at":"2026-12-25T15:14:43.782743Z","attempt":"89f251eb62cedbba","participant":"human","item":"b","item_key":2,"number":2,"trial":1,"worker":"85f2fc605697bc87","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}');
INSERT INTO onetake_default.events VALUES (24, 'completed', '2cfe28112338db12d99180b40b8240c0b06a9ad4fd673071757efa8af0e2d392', '{"kind":"completed","at":"2026-12-25T15:14:43.782921Z","attempt":"89f251eb62cedbba","participant":"human","item":"b","item_key":2,"number":2,"trial":1,"canonical":true,"score":0.25,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (25, 'late', '40ab91ca62a74ff64e99580a856935cdf12e4121219104538c0bc1b2962604e9', '{"kind":"late","at":"2026-12-25T15:14:43.783945Z","attempt":"73e6dc2b47096a0e","participant":"human","item":"b","item_key":2,"number":1,"trial":1,"canonical":false,"score":1,"result":null,"reason":null,"status":"completed"}');
INSERT INTO onetake_default.events VALUES (26, 'started', 'e64c1bb32669055cbe977feaddd94808dc04d69a8df17930bc14d1726b92dc38', '{"kind":"started","at":"2026-12-25T15:14:43.787990Z","attempt":"01e4128f433c4da1","participant":"human","item":"m1.txt","item_key":4,"number":1,"trial":1,"worker":"ce80d13d654529cc","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":15685,"command":["python","judge.py"],"git":null,"seed":1,"chosen":"named"}}');
INSERT INTO onetake_default.format VALUES (1);
INSERT INTO onetake_default.items VALUES (1, 'a', '9ab70ebc8dfb7ba959a65166088ac51daf1c3f89f50fa11719d9083a35b784a0', NULL, '{"id":"a","prompt":"2 + 2"}', 2, NULL);
INSERT INTO onetake_default.items VALUES (2, 'b', 'd902d08eaf2e29b214a648246bc218723d4e77c2d7564e069a2a2dea52d88edb', NULL, '{"id":"b","prompt":"\u00e9"}', 2, NULL);
INSERT INTO onetake_default.items VALUES (4, 'm1.txt', 'a323d4452ea899421a037026975ae958b920a2bdf18b234c562846fc1b8bc05d', '../maps/m1.txt', NULL, 3, NULL);
INSERT INTO onetake_default.items VALUES (3, 'faulty', '0f9f56772cb5d32eb9d3b60c702d9e4e1a887ff7e39b679f70697d56c4cca611', NULL, '{"id":"faulty"}', 2, 15);
INSERT INTO onetake_default.participants VALUES ('human', 1, 1, '{"rules":2}', 12);
ALTER TABLE ONLY onetake_default.absences
    ADD CONSTRAINT absences_pkey PRIMARY KEY (worker);
ALTER TABLE ONLY onetake_default.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY onetake_default.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY onetake_default.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (key);
ALTER TABLE ONLY onetake_default.items
    ADD CONSTRAINT one_live_item_per_id EXCLUDE USING hash (id WITH =) WHERE ((retired IS NULL));
ALTER TABLE ONLY onetake_default.participants
    ADD CONSTRAINT participants_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onetake_default.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (participant, trial, item_key);
CREATE UNIQUE INDEX one_attempt_per_number ON onetake_default.attempts USING btree (participant, item_key, number);
CREATE UNIQUE INDEX one_canonical_attempt ON onetake_default.attempts USING btree (participant, item_key) WHERE canonical;
CREATE INDEX queue_by_item ON onetake_default.queue USING btree (item_key, participant, trial);
CREATE INDEX queue_by_rank ON onetake_default.queue USING btree (participant, trial, rank) WHERE (rank >= 0);
CREATE INDEX rare_events ON onetake_default.events USING btree (kind) WHERE ((kind = 'reconfigured'::text) OR (kind = 'imported'::text) OR (kind = 'late'::text));
CREATE INDEX running_attempts ON onetake_default.attempts USING btree (worker) WHERE (status = 'running'::text);
CREATE TRIGGER attempts_end_once BEFORE UPDATE ON onetake_default.attempts FOR EACH ROW WHEN ((old.status <> 'running'::text)) EXECUTE FUNCTION onetake_default.refuse('an ended attempt never changes');
CREATE TRIGGER attempts_keep_their_start BEFORE DELETE OR UPDATE OF "position", id, participant, item_key, number, trial, started, worker, states_config, details OR TRUNCATE ON onetake_default.attempts FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('attempts are never deleted, and a running one can only end');
CREATE TRIGGER attempts_start_in_turn BEFORE INSERT ON onetake_default.attempts FOR EACH ROW EXECUTE FUNCTION onetake_default.attempts_start_in_turn();
CREATE TRIGGER events_stay BEFORE DELETE OR UPDATE OR TRUNCATE ON onetake_default.events FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('events are only appended');
CREATE TRIGGER items_only_retire BEFORE DELETE OR UPDATE OF key, id, digest, path, data, added OR TRUNCATE ON onetake_default.items FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('an item can only be retired');
CREATE TRIGGER items_retire_once BEFORE UPDATE ON onetake_default.items FOR EACH ROW WHEN ((old.retired IS NOT NULL)) EXECUTE FUNCTION onetake_default.refuse('an item can only be retired');
