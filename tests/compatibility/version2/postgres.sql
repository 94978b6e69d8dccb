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
CREATE FUNCTION onetake_default.item_rank(seed bigint, id text) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT ('x' || left(encode(sha256(convert_to(seed::text || ':' || id, 'UTF8')), 'hex'), 15))
           ::bit(60)::bigint
$$;
CREATE FUNCTION onetake_default.judgements_start_in_turn() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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
CREATE TABLE onetake_default.inherited (
    kind text NOT NULL,
    name text NOT NULL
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
CREATE TABLE onetake_default.judgements (
    "position" bigint NOT NULL,
    id text NOT NULL,
    answer bigint NOT NULL,
    scorer text NOT NULL COLLATE pg_catalog."C",
    try_number bigint NOT NULL,
    status text NOT NULL,
    score double precision,
    reason text,
    started text,
    ended text,
    end_position bigint,
    worker text COLLATE pg_catalog."C",
    states_config boolean NOT NULL,
    details text NOT NULL,
    result text,
    CONSTRAINT judgement_states_its_config CHECK ((states_config = (substr(details, 1, 15) <> '{"config":null,'::text))),
    CONSTRAINT known_judgement_status CHECK (((status = 'running'::text) OR (status = 'completed'::text) OR (status = 'aborted'::text) OR (status = 'error'::text) OR (status = 'abandoned'::text)))
);
CREATE TABLE onetake_default.participants (
    name text NOT NULL COLLATE pg_catalog."C",
    seed bigint NOT NULL,
    trials bigint NOT NULL,
    config text,
    changed bigint NOT NULL
);
CREATE TABLE onetake_default.progress (
    id text NOT NULL COLLATE pg_catalog."C",
    result text NOT NULL
);
CREATE TABLE onetake_default.queue (
    participant text NOT NULL COLLATE pg_catalog."C",
    trial bigint NOT NULL,
    item_key bigint NOT NULL,
    rank bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
CREATE TABLE onetake_default.scorers (
    name text NOT NULL COLLATE pg_catalog."C",
    config text,
    added bigint NOT NULL,
    changed bigint NOT NULL,
    retired bigint
);
INSERT INTO onetake_default.attempts VALUES (4, '6460ee58c98192da', 'model', 1, 1, 1, 'completed', true, 1, NULL, '2026-12-26T09:31:49.629377Z', '2026-12-26T09:31:49.629773Z', 5, 'v2948a9ac7af8b87', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":1102443367,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', '{"usage":{"cost":2}}');
INSERT INTO onetake_default.attempts VALUES (6, 'fd54b8684de5cda2', 'model', 2, 1, 1, 'completed', true, 0, NULL, '2026-12-26T09:31:49.653131Z', '2026-12-26T09:31:49.655826Z', 7, 'v2ce15dd3e6b7683', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":1102443367,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', '{"usage":{"cost":2}}');
INSERT INTO onetake_default.attempts VALUES (20, '6ba8efd31c99bc56', 'model', 2, 2, NULL, 'completed', false, 1, NULL, '2026-12-26T09:31:49.686274Z', '2026-12-26T09:31:49.689615Z', 21, 'v29f0aae043544c9', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":2971190503,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"merged":{"number":1,"trial":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}', '{"usage":{"cost":2}}');
INSERT INTO onetake_default.attempts VALUES (22, '0a350765ec30de38', 'model', 3, 1, 1, 'completed', true, 1, NULL, '2026-12-26T09:31:49.691319Z', '2026-12-26T09:31:49.691621Z', 23, 'v29f0aae043544c9', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":2971190503,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"merged":{"number":1,"trial":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}', '{"usage":{"cost":2}}');
INSERT INTO onetake_default.attempts VALUES (24, '9b884c5690b031bc', 'human', 1, 1, 1, 'completed', true, 0.25, NULL, NULL, NULL, 25, NULL, false, '{"config":null,"meta":null,"provenance":{"imported":"1021095528b01cb4eb5875ad522798417648de1433b2f2d78ae046a0c08c9afa","from":"entry 1","order":null},"merged":{"number":1,"trial":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}', '{"id":"a","score":0.25}');
INSERT INTO onetake_default.attempts VALUES (33, '598daa6d91e285d0', 'model', 4, 1, 1, 'abandoned', false, NULL, 'its worker died', '2026-12-26T09:31:49.822672Z', '2026-12-26T09:31:49.865923Z', 34, 'v29b5eaa8181ca24', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14923,"command":["python","make.py"],"git":null,"seed":1698549982,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', '{"usage":{"cost":7}}');
INSERT INTO onetake_default.attempts VALUES (35, '8dc6e503fecc3be5', 'model', 4, 2, 1, 'error', false, NULL, 'timed out', '2026-12-26T09:31:49.866503Z', '2026-12-26T09:31:49.870551Z', 36, 'v243c7475b8e9b1f', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":1698549982,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', NULL);
INSERT INTO onetake_default.events VALUES (1, 'created', 'f5083231f0debb46f2456942c743b4ea256804cd02aed26fd9ee635fa6f0f7ce', '{"kind":"created","at":"2026-12-26T09:31:49.626797Z","format":2,"registry":"dd890742b6c86e5c","lower_is_better":false,"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (2, 'added', '561d5dd8e60bc06d0d6ee0eab4113e4fd7f59b7989fefa5f7c95fd65505a984d', '{"kind":"added","at":"2026-12-26T09:31:49.627092Z","count":4,"digest":"3f518c70fe470eb6a469e49347b6775a852e930236ce3c02e0abdb1d98c1924e","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (3, 'planned', '8893d850b82f4f55927e7b77efd772e2f549d32b9ee07be7b1e83772526cff5e', '{"kind":"planned","at":"2026-12-26T09:31:49.629153Z","participant":"model","seed":1102443367,"trials":1,"drawn":true}');
INSERT INTO onetake_default.events VALUES (4, 'started', '3cb4badb5b87c821d17ab3102c9561c76914080d1e67e5d826cd2f01da172a1c', '{"kind":"started","at":"2026-12-26T09:31:49.629377Z","attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"worker":"v2948a9ac7af8b87","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":1102443367,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (5, 'completed', '51548663f6319ca5b19e5a15c6c51e2a406919f89b8ad022ec9ba94a457e50be', '{"kind":"completed","at":"2026-12-26T09:31:49.629773Z","attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":1,"result":{"usage":{"cost":2}},"reason":null}');
INSERT INTO onetake_default.events VALUES (6, 'started', 'c94f643c0ca6e935c7c47aa31bee7a53d0f7517cfe66598bcc77cae2e96bc5bc', '{"kind":"started","at":"2026-12-26T09:31:49.653131Z","attempt":"fd54b8684de5cda2","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"worker":"v2ce15dd3e6b7683","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":1102443367,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (7, 'completed', 'd219af1435d90d2f38c602e0ef48cf8d7efe04852576838e24f63d5d8d4fe477', '{"kind":"completed","at":"2026-12-26T09:31:49.655826Z","attempt":"fd54b8684de5cda2","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":0,"result":{"usage":{"cost":2}},"reason":null}');
INSERT INTO onetake_default.events VALUES (8, 'scorer-configured', '0f6494d55f946ad560e0d21dc9c8f7332f50bf3751acf04c92ed7b41e071a19d', '{"kind":"scorer-configured","at":"2026-12-26T09:31:49.659212Z","scorer":"judge","config":{"rubric":1}}');
INSERT INTO onetake_default.events VALUES (9, 'judgement-started', '5e5458e782b70107e743cec3441b4545f268b514842be9589e4c2ee8bda8543c', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.659937Z","judgement":"326467c9a191ef72","scorer":"judge","try_number":1,"attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"worker":"v2ce15dd3e6b7683","config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (10, 'judgement-completed', '2ba191685512b86af108482fd47cd66c37edef483bf0d3c66156f939368cfa49', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.662836Z","judgement":"326467c9a191ef72","scorer":"judge","try_number":1,"attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":0.5,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (11, 'judgement-started', 'b101efb48430ea04be34b275bb47d49dbdc5e8114dfd824613a630ee43601b6c', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.662733Z","judgement":"2e3d57af21f7237e","scorer":"judge","try_number":1,"attempt":"fd54b8684de5cda2","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"worker":"v2ce15dd3e6b7683","config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (12, 'judgement-completed', '2b6be5165ad256a1500f99beea15501167feafa4f01edff847ae7a6bd7227c1a', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.665590Z","judgement":"2e3d57af21f7237e","scorer":"judge","try_number":1,"attempt":"fd54b8684de5cda2","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":0.5,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (13, 'scorer-configured', '82bb43faa1c8f747daefe47f1cd9500c182f3f7a14b5441ef8ff44cd98463f73', '{"kind":"scorer-configured","at":"2026-12-26T09:31:49.668734Z","scorer":"faulty","config":null}');
INSERT INTO onetake_default.events VALUES (14, 'judgement-started', '0faa57122ecc7f6fec125d03718538f586838bc0c3e57291754bf966a0448041', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.668884Z","judgement":"fb9f57bfa740de73","scorer":"faulty","try_number":1,"attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"worker":"v2ce15dd3e6b7683","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (15, 'judgement-completed', 'e0095a17540c284b24cdb93990aea3d6aa323b4cc32ff8c5a6fd36b93dbf525d', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.670837Z","judgement":"fb9f57bfa740de73","scorer":"faulty","try_number":1,"attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":9,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (16, 'judgement-started', '81b01af43bf5f81dd470958b07f93d6e095844e6befcaa90840ce73ff3487ccb', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.670799Z","judgement":"698dc29417f99ca9","scorer":"faulty","try_number":1,"attempt":"fd54b8684de5cda2","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"worker":"v2ce15dd3e6b7683","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (17, 'judgement-completed', '5707e9c670261b85814d267f776069aff5752ea7fe5d613a35b54e5e708b5dfb', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.673045Z","judgement":"698dc29417f99ca9","scorer":"faulty","try_number":1,"attempt":"fd54b8684de5cda2","participant":"model","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":9,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (18, 'scorer-retired', '5876d4d77438b615b88ed7b0419edccf1262a0e933f2a2197f02a62a24d1a7af', '{"kind":"scorer-retired","at":"2026-12-26T09:31:49.675654Z","scorer":"faulty","reason":"it always says 9","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (19, 'merged', 'e24f42d7d675b6bd9b8e145a63857af32ae3f8761b80c28ded04f83ee981aa7e', '{"kind":"merged","at":"2026-12-26T09:31:49.762812Z","seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (20, 'started', '2efeb6fa448466f25694eba24e465ed2f6c2a26f4e679e400558942d81619012', '{"kind":"started","at":"2026-12-26T09:31:49.762749Z","attempt":"6ba8efd31c99bc56","participant":"model","item":"b","item_key":2,"number":2,"trial":null,"worker":"v29f0aae043544c9","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":2971190503,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"started":"2026-12-26T09:31:49.686274Z","merged":{"number":1,"trial":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}');
INSERT INTO onetake_default.events VALUES (21, 'completed', 'c0980f388583bf61cfc28a972a831532c31fd4bbdb24cfd47a5eef5fe72344d1', '{"kind":"completed","at":"2026-12-26T09:31:49.764457Z","attempt":"6ba8efd31c99bc56","participant":"model","item":"b","item_key":2,"number":2,"trial":null,"canonical":false,"score":1,"result":{"usage":{"cost":2}},"reason":null,"ended":"2026-12-26T09:31:49.689615Z"}');
INSERT INTO onetake_default.events VALUES (22, 'started', 'f7882ad78c5bd84a158ef4a079027c77950fa308763e3f0b0aba5afde3bc241b', '{"kind":"started","at":"2026-12-26T09:31:49.764616Z","attempt":"0a350765ec30de38","participant":"model","item":"c","item_key":3,"number":1,"trial":1,"worker":"v29f0aae043544c9","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":2971190503,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"started":"2026-12-26T09:31:49.691319Z","merged":{"number":1,"trial":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}');
INSERT INTO onetake_default.events VALUES (23, 'completed', '58763b49f8de7f05b945a6215f25e56daaebb52bf5f72cec8e25f9f72b910174', '{"kind":"completed","at":"2026-12-26T09:31:49.764733Z","attempt":"0a350765ec30de38","participant":"model","item":"c","item_key":3,"number":1,"trial":1,"canonical":true,"score":1,"result":{"usage":{"cost":2}},"reason":null,"ended":"2026-12-26T09:31:49.691621Z"}');
INSERT INTO onetake_default.events VALUES (24, 'started', '6185abd68d08c9d76fd2eb69b45fed6a4438ea8357a2f55c6ca8cdb730adcb5d', '{"kind":"started","at":"2026-12-26T09:31:49.764890Z","attempt":"9b884c5690b031bc","participant":"human","item":"a","item_key":1,"number":1,"trial":1,"worker":null,"config":null,"meta":null,"provenance":{"imported":"1021095528b01cb4eb5875ad522798417648de1433b2f2d78ae046a0c08c9afa","from":"entry 1","order":null},"started":null,"merged":{"number":1,"trial":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}');
INSERT INTO onetake_default.events VALUES (25, 'completed', '93f36c80cb66cee475eb3a610f8a86281a07e3fb8727d9549fc0d714ae1757a5', '{"kind":"completed","at":"2026-12-26T09:31:49.764952Z","attempt":"9b884c5690b031bc","participant":"human","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":0.25,"result":{"id":"a","score":0.25},"reason":null,"ended":null}');
INSERT INTO onetake_default.events VALUES (26, 'judgement-displaced', '7e222e6f8f824dce9927c6981324d52af470b5441dc5d224964d5862fb5ea406', '{"kind":"judgement-displaced","at":"2026-12-26T09:31:49.765378Z","judgement":"b658a2330bf5fbb2","scorer":"judge","try_number":2,"attempt":"6460ee58c98192da","participant":"model","item":"a","item_key":1,"number":1,"trial":1,"worker":"v29f0aae043544c9","config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"started":"2026-12-26T09:31:49.694166Z","merged":{"try_number":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"},"canonical":false,"score":1,"result":null,"reason":null,"status":"completed","ended":"2026-12-26T09:31:49.695374Z"}');
INSERT INTO onetake_default.events VALUES (27, 'judgement-started', 'efe970bf2822e19ea1822159d326ee8463d6fd6033ecc3a43a3f55cc9ca6d9c3', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.765472Z","judgement":"8a93388072604e30","scorer":"judge","try_number":1,"attempt":"6ba8efd31c99bc56","participant":"model","item":"b","item_key":2,"number":2,"trial":null,"worker":"v29f0aae043544c9","config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"started":"2026-12-26T09:31:49.695308Z","merged":{"try_number":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}');
INSERT INTO onetake_default.events VALUES (28, 'judgement-completed', 'f379e5c3cd68f1ff2ed5ddf41351a852059f6e5e34b5a60d6c4c603be3d62a6c', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.765573Z","judgement":"8a93388072604e30","scorer":"judge","try_number":1,"attempt":"6ba8efd31c99bc56","participant":"model","item":"b","item_key":2,"number":2,"trial":null,"canonical":true,"score":1,"result":null,"reason":null,"ended":"2026-12-26T09:31:49.698247Z"}');
INSERT INTO onetake_default.events VALUES (29, 'judgement-started', '0a30b2f47fab16333e112dd00a4ae0a179db1238e0896ee8d4df6e2f9ffba366', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.765689Z","judgement":"ceadc59ef42c5a69","scorer":"judge","try_number":1,"attempt":"0a350765ec30de38","participant":"model","item":"c","item_key":3,"number":1,"trial":1,"worker":"v29f0aae043544c9","config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"started":"2026-12-26T09:31:49.698221Z","merged":{"try_number":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}');
INSERT INTO onetake_default.events VALUES (30, 'judgement-completed', '4dfdf04d7e80faf397d3f4c6411caab7b8aa30b0c1b6e8ae2e42ee787cd38c66', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.765765Z","judgement":"ceadc59ef42c5a69","scorer":"judge","try_number":1,"attempt":"0a350765ec30de38","participant":"model","item":"c","item_key":3,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null,"ended":"2026-12-26T09:31:49.700544Z"}');
INSERT INTO onetake_default.events VALUES (31, 'imported', '0c364020ec796e78bb03d9c87c54cd71c83e2f29ca8831990ba15b9e58441a1a', '{"kind":"imported","at":"2026-12-26T09:31:49.704783Z","source":"The list given","digest":"1021095528b01cb4eb5875ad522798417648de1433b2f2d78ae046a0c08c9afa","rows_digest":"1021095528b01cb4eb5875ad522798417648de1433b2f2d78ae046a0c08c9afa","fields":{"id":"id","score":"score"},"participants":["human"],"count":1,"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (32, 'planned', '8391c60b637c8b545186b61c99e89729ce7c1481b03bfb6a7d3319e3c364dac2', '{"kind":"planned","at":"2026-12-26T09:31:49.821980Z","participant":"model","seed":1698549982,"trials":1,"drawn":true}');
INSERT INTO onetake_default.events VALUES (33, 'started', '549e2d0a8d62a7ba999bad0578e57bfd1ce38bdbe46f3347624396c59effb65a', '{"kind":"started","at":"2026-12-26T09:31:49.822672Z","attempt":"598daa6d91e285d0","participant":"model","item":"d","item_key":4,"number":1,"trial":1,"worker":"v29b5eaa8181ca24","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14923,"command":["python","make.py"],"git":null,"seed":1698549982,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (34, 'abandoned', '6ba8a7cd721da71527484635767093cba43b8e79529ce88aa212d2466afd51ce', '{"kind":"abandoned","at":"2026-12-26T09:31:49.865923Z","attempt":"598daa6d91e285d0","participant":"model","item":"d","item_key":4,"number":1,"trial":1,"canonical":false,"score":null,"result":{"usage":{"cost":7}},"reason":"its worker died"}');
INSERT INTO onetake_default.events VALUES (35, 'started', '157ea9695220d5067b23131fe938d7a56423d449407820dc1b4a714fed61bc9b', '{"kind":"started","at":"2026-12-26T09:31:49.866503Z","attempt":"8dc6e503fecc3be5","participant":"model","item":"d","item_key":4,"number":2,"trial":1,"worker":"v243c7475b8e9b1f","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":1698549982,"chosen":"named","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (36, 'error', '468198585af2a96a41df0be8d556c5f226685344da1179efb0dbfc61e0a6d923', '{"kind":"error","at":"2026-12-26T09:31:49.870551Z","attempt":"8dc6e503fecc3be5","participant":"model","item":"d","item_key":4,"number":2,"trial":1,"canonical":false,"score":null,"result":null,"reason":"timed out"}');
INSERT INTO onetake_default.events VALUES (37, 'scorer-reconfigured', 'd2d2f2e86fc3398f60cac5dcf58364897dcdbc7753f96bac6142740eacebf281', '{"kind":"scorer-reconfigured","at":"2026-12-26T09:31:49.877902Z","scorer":"judge","config":{"rubric":2}}');
INSERT INTO onetake_default.events VALUES (38, 'judgement-started', 'b40dea26188e33b187d402cd466d95a2376bba2bb523febbe4f4817487a23cac', '{"kind":"judgement-started","at":"2026-12-26T09:31:49.878329Z","judgement":"784443f050321d0c","scorer":"judge","try_number":1,"attempt":"9b884c5690b031bc","participant":"human","item":"a","item_key":1,"number":1,"trial":1,"worker":"v243c7475b8e9b1f","config":{"rubric":2},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}');
INSERT INTO onetake_default.events VALUES (39, 'judgement-completed', '2ba2edb6b11d77692644e9e7c70a9a4467f99eb0f3a2ff496659a8be1ceb20ec', '{"kind":"judgement-completed","at":"2026-12-26T09:31:49.880636Z","judgement":"784443f050321d0c","scorer":"judge","try_number":1,"attempt":"9b884c5690b031bc","participant":"human","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":0,"result":null,"reason":null}');
INSERT INTO onetake_default.format VALUES (2);
INSERT INTO onetake_default.inherited VALUES ('seed', 'model');
INSERT INTO onetake_default.items VALUES (1, 'a', '704b078409150ad523559844f2d367120de97f43e3d640f71174864cd85472e4', NULL, '{"id":"a","kind":"x"}', 2, NULL);
INSERT INTO onetake_default.items VALUES (2, 'b', '738d3db583cc81fd607ada17cd28009af6e57c5f809a59870ecfddd60088f29d', NULL, '{"id":"b","kind":"x"}', 2, NULL);
INSERT INTO onetake_default.items VALUES (3, 'c', 'f28baa8d169f0b5cf8c423c69a4a2d0e62c6d08e17905b6b909ad9133b8c74b2', NULL, '{"id":"c","kind":"y"}', 2, NULL);
INSERT INTO onetake_default.items VALUES (4, 'd', 'b31b9d44f8ff29806b3a5912d354b8810485ca5b29323801caffb4848b6a1fab', NULL, '{"id":"d","kind":"y"}', 2, NULL);
INSERT INTO onetake_default.judgements VALUES (9, '326467c9a191ef72', 4, 'judge', 1, 'completed', 0.5, NULL, '2026-12-26T09:31:49.659937Z', '2026-12-26T09:31:49.662836Z', 10, 'v2ce15dd3e6b7683', true, '{"config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', NULL);
INSERT INTO onetake_default.judgements VALUES (11, '2e3d57af21f7237e', 6, 'judge', 1, 'completed', 0.5, NULL, '2026-12-26T09:31:49.662733Z', '2026-12-26T09:31:49.665590Z', 12, 'v2ce15dd3e6b7683', true, '{"config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', NULL);
INSERT INTO onetake_default.judgements VALUES (14, 'fb9f57bfa740de73', 4, 'faulty', 1, 'completed', 9, NULL, '2026-12-26T09:31:49.668884Z', '2026-12-26T09:31:49.670837Z', 15, 'v2ce15dd3e6b7683', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', NULL);
INSERT INTO onetake_default.judgements VALUES (16, '698dc29417f99ca9', 6, 'faulty', 1, 'completed', 9, NULL, '2026-12-26T09:31:49.670799Z', '2026-12-26T09:31:49.673045Z', 17, 'v2ce15dd3e6b7683', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', NULL);
INSERT INTO onetake_default.judgements VALUES (27, '8a93388072604e30', 20, 'judge', 1, 'completed', 1, NULL, '2026-12-26T09:31:49.695308Z', '2026-12-26T09:31:49.698247Z', 28, 'v29f0aae043544c9', true, '{"config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"merged":{"try_number":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}', NULL);
INSERT INTO onetake_default.judgements VALUES (29, 'ceadc59ef42c5a69', 22, 'judge', 1, 'completed', 1, NULL, '2026-12-26T09:31:49.698221Z', '2026-12-26T09:31:49.700544Z', 30, 'v29f0aae043544c9', true, '{"config":{"rubric":1},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}},"merged":{"try_number":1,"seal":"20:4f64a8e01b396f9c06064d414de5ab57bcb766956c193ceabee1a2f9f0eb1520"}}', NULL);
INSERT INTO onetake_default.judgements VALUES (38, '784443f050321d0c', 24, 'judge', 1, 'completed', 0, NULL, '2026-12-26T09:31:49.878329Z', '2026-12-26T09:31:49.880636Z', 39, 'v243c7475b8e9b1f', true, '{"config":{"rubric":2},"meta":null,"provenance":{"host":"example","user":"root","pid":14910,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"scripts":{"make.py":"56378c1f4d37da81"}}}}', NULL);
INSERT INTO onetake_default.participants VALUES ('model', 1698549982, 1, NULL, 32);
INSERT INTO onetake_default.queue VALUES ('model', 1, 4, 1152921504606847012);
INSERT INTO onetake_default.scorers VALUES ('faulty', NULL, 13, 18, 18);
INSERT INTO onetake_default.scorers VALUES ('judge', '{"rubric":2}', 8, 37, NULL);
ALTER TABLE ONLY onetake_default.absences
    ADD CONSTRAINT absences_pkey PRIMARY KEY (worker);
ALTER TABLE ONLY onetake_default.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY onetake_default.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY onetake_default.inherited
    ADD CONSTRAINT inherited_pkey PRIMARY KEY (kind, name);
ALTER TABLE ONLY onetake_default.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (key);
ALTER TABLE ONLY onetake_default.judgements
    ADD CONSTRAINT judgements_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY onetake_default.items
    ADD CONSTRAINT one_live_item_per_id EXCLUDE USING hash (id WITH =) WHERE ((retired IS NULL));
ALTER TABLE ONLY onetake_default.participants
    ADD CONSTRAINT participants_pkey PRIMARY KEY (name);
ALTER TABLE ONLY onetake_default.progress
    ADD CONSTRAINT progress_pkey PRIMARY KEY (id);
ALTER TABLE ONLY onetake_default.queue
    ADD CONSTRAINT queue_pkey PRIMARY KEY (participant, trial, item_key);
ALTER TABLE ONLY onetake_default.scorers
    ADD CONSTRAINT scorers_pkey PRIMARY KEY (name);
CREATE INDEX attempts_by_trial ON onetake_default.attempts USING btree (participant, item_key, trial);
CREATE INDEX config_events ON onetake_default.events USING btree (kind) WHERE ((kind = 'configured'::text) OR (kind = 'reconfigured'::text));
CREATE UNIQUE INDEX one_attempt_per_number ON onetake_default.attempts USING btree (participant, item_key, number);
CREATE UNIQUE INDEX one_canonical_attempt ON onetake_default.attempts USING btree (participant, item_key) WHERE canonical;
CREATE UNIQUE INDEX one_judgement_per_try ON onetake_default.judgements USING btree (answer, scorer, try_number);
CREATE UNIQUE INDEX one_verdict ON onetake_default.judgements USING btree (answer, scorer) WHERE (status = 'completed'::text);
CREATE INDEX queue_by_item ON onetake_default.queue USING btree (item_key, participant, trial);
CREATE INDEX queue_by_rank ON onetake_default.queue USING btree (participant, trial, rank) WHERE (rank >= 0);
CREATE INDEX rare_events ON onetake_default.events USING btree (kind) WHERE ((kind = 'reconfigured'::text) OR (kind = 'imported'::text) OR (kind = 'late'::text));
CREATE INDEX running_attempts ON onetake_default.attempts USING btree (worker) WHERE (status = 'running'::text);
CREATE INDEX running_judgements ON onetake_default.judgements USING btree (worker) WHERE (status = 'running'::text);
CREATE INDEX scorer_changes ON onetake_default.events USING btree (kind) WHERE (kind = 'scorer-reconfigured'::text);
CREATE INDEX upgrades ON onetake_default.events USING btree (kind) WHERE (kind = 'upgraded-to-format-2'::text);
CREATE TRIGGER attempts_end_once BEFORE UPDATE ON onetake_default.attempts FOR EACH ROW WHEN ((old.status <> 'running'::text)) EXECUTE FUNCTION onetake_default.refuse('an ended attempt never changes');
CREATE TRIGGER attempts_keep_their_start BEFORE DELETE OR UPDATE OF "position", id, participant, item_key, number, trial, started, worker, states_config, details OR TRUNCATE ON onetake_default.attempts FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('attempts are never deleted, and a running one can only end');
CREATE TRIGGER attempts_start_in_turn BEFORE INSERT ON onetake_default.attempts FOR EACH ROW EXECUTE FUNCTION onetake_default.attempts_start_in_turn();
CREATE TRIGGER events_stay BEFORE DELETE OR UPDATE OR TRUNCATE ON onetake_default.events FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('events are only appended');
CREATE TRIGGER items_only_retire BEFORE DELETE OR UPDATE OF key, id, digest, path, data, added OR TRUNCATE ON onetake_default.items FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('an item can only be retired');
CREATE TRIGGER items_retire_once BEFORE UPDATE ON onetake_default.items FOR EACH ROW WHEN ((old.retired IS NOT NULL)) EXECUTE FUNCTION onetake_default.refuse('an item can only be retired');
CREATE TRIGGER judgements_end_once BEFORE UPDATE ON onetake_default.judgements FOR EACH ROW WHEN (('running'::text <> old.status)) EXECUTE FUNCTION onetake_default.refuse('an ended judgement never changes');
CREATE TRIGGER judgements_keep_their_start BEFORE DELETE OR UPDATE OF "position", id, answer, scorer, try_number, started, worker, states_config, details OR TRUNCATE ON onetake_default.judgements FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('judgements are never deleted, and a running one can only end');
CREATE TRIGGER judgements_start_in_turn BEFORE INSERT ON onetake_default.judgements FOR EACH ROW EXECUTE FUNCTION onetake_default.judgements_start_in_turn();
