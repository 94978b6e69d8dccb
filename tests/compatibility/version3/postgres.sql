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
CREATE FUNCTION onetake_default.periods_begin_with_a_rescore() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF NEW.period <= OLD.period
       OR (SELECT kind FROM events WHERE position = NEW.period) IS DISTINCT FROM 'scorer-rescored'
    THEN
        RAISE integrity_constraint_violation USING MESSAGE = 'only a rescore begins a period';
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
    output_digest text,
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
    period bigint DEFAULT 0,
    CONSTRAINT judgement_states_its_config CHECK ((states_config = (substr(details, 1, 15) <> '{"config":null,'::text))),
    CONSTRAINT known_judgement_status CHECK (((status = 'running'::text) OR (status = 'completed'::text) OR (status = 'aborted'::text) OR (status = 'error'::text) OR (status = 'abandoned'::text)))
);
CREATE TABLE onetake_default.participants (
    name text NOT NULL COLLATE pg_catalog."C",
    seed bigint NOT NULL,
    trials bigint NOT NULL,
    config text,
    changed bigint NOT NULL,
    code text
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
    retired bigint,
    code text,
    period bigint DEFAULT 0 NOT NULL
);
CREATE TABLE onetake_default.unjudged (
    scorer text NOT NULL COLLATE pg_catalog."C",
    participant text NOT NULL COLLATE pg_catalog."C",
    item_key bigint NOT NULL,
    number bigint NOT NULL,
    answer bigint NOT NULL,
    rank bigint NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
INSERT INTO onetake_default.attempts VALUES (6, '483c6bb180d8a084', 'agent', 1, 1, 1, 'completed', true, 1, NULL, '2026-12-29T20:49:25.618783Z', '2026-12-29T20:49:25.630750Z', 7, '9a1ab8b9b6ef53ae', true, '{"config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-a-1-483c6bb180d8a084"}}', NULL, 'de0edc10e519beeb0cc253424e18e3a7d1bdd731ee48b8e6a3c8ef4077431eb7');
INSERT INTO onetake_default.attempts VALUES (8, 'c109c392dc6d9103', 'agent', 2, 1, 1, 'completed', true, 0, NULL, '2026-12-29T20:49:25.936571Z', '2026-12-29T20:49:25.949091Z', 9, '9a1ab8b9b6ef53ae', true, '{"config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-b-1-c109c392dc6d9103"}}', NULL, 'daf57e15fe2b4110819c79e17a62f72dc9ad3b6a5d86c5df2679df6b3e084ebb');
INSERT INTO onetake_default.attempts VALUES (10, '0047f473282738da', 'agent', 3, 1, 1, 'completed', true, 1, NULL, '2026-12-29T20:49:25.951611Z', '2026-12-29T20:49:25.963441Z', 11, '9a1ab8b9b6ef53ae', true, '{"config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-c-1-0047f473282738da"}}', NULL, 'c8f19d6e3312672c49f5962fb62ef86f067509e71d8aca6a012fa3e833f37a59');
INSERT INTO onetake_default.attempts VALUES (12, '6d2a3fb9598c75db', 'agent', 4, 1, 1, 'completed', true, 1, NULL, '2026-12-29T20:49:25.965788Z', '2026-12-29T20:49:25.977498Z', 13, '9a1ab8b9b6ef53ae', true, '{"config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-d-1-6d2a3fb9598c75db"}}', NULL, '2a39717003834e9a9b07ac66c0907caf3e64f4cba0b36df67d3b8ee17a2fe261');
INSERT INTO onetake_default.attempts VALUES (33, '1f3d8d088ca15555', 'botched', 1, 1, 1, 'completed', true, 0, NULL, NULL, NULL, 34, NULL, false, '{"config":null,"meta":null,"provenance":{"imported":"846fdd4eb7476aa223c6a8eed689b6c3d5b4fa6e7976a73f563625c145a9e95b","from":"entry 1","order":null}}', '{"id":"a","score":0}', NULL);
INSERT INTO onetake_default.events VALUES (1, 'created', '44deee53b5b8a532349103939357c020972cbc258e374499e3563bd50cef0570', '{"kind":"created","at":"2026-12-29T20:49:25.605708Z","format":3,"registry":"18fbc5a1b72babd5","lower_is_better":false,"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (2, 'added', '530182001f0b579ea4e86d48788e1159d29a008cfb209d9c7231248d549c3b79', '{"kind":"added","at":"2026-12-29T20:49:25.605928Z","count":5,"digest":"9a192966825d7654ab9a4297b9de3e127915654a0fdf3428c8a2973a8a7eb310","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (3, 'store-set', '4fa6ceb8a0cd5cd67111ef51ae2a56413e8c93e367e4470ec2e3e1b53b636b5d', '{"kind":"store-set","at":"2026-12-29T20:49:25.616658Z","store":"../store","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (4, 'planned', '087590b8dc12d557f56bca2932a548a8e45239c00fe8516e1f51bf9d52828b46', '{"kind":"planned","at":"2026-12-29T20:49:25.618006Z","participant":"agent","seed":2841298686,"trials":1,"drawn":true}');
INSERT INTO onetake_default.events VALUES (5, 'configured', 'a327b6e67d5f1588748c7a63abf8d7e139ebbb07790680843ba35915af2e4bb5', '{"kind":"configured","at":"2026-12-29T20:49:25.618387Z","participant":"agent","config":{"command":["python","play.py","{id}"],"score":"output"},"code":{"the runner":"a command","play.py":"29eda5df6aa924f2","the timeout":"none that scores"}}');
INSERT INTO onetake_default.events VALUES (6, 'started', 'fe63fe6a17bc7b88990b5c443c8c2dfbe9286cd9e957ad56569bbb877d4fc566', '{"kind":"started","at":"2026-12-29T20:49:25.618783Z","attempt":"483c6bb180d8a084","participant":"agent","item":"a","item_key":1,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-a-1-483c6bb180d8a084"}}');
INSERT INTO onetake_default.events VALUES (7, 'completed', 'c61f370e021c560d8f0b05c163c18e83802262617dd245e1ca13b2e63ffc6110', '{"kind":"completed","at":"2026-12-29T20:49:25.630750Z","attempt":"483c6bb180d8a084","participant":"agent","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null,"output_digest":"de0edc10e519beeb0cc253424e18e3a7d1bdd731ee48b8e6a3c8ef4077431eb7"}');
INSERT INTO onetake_default.events VALUES (8, 'started', '2a48714abfcf1a76a5e11164739caa436f6ac46d3ab7415082692ee7594a0c3f', '{"kind":"started","at":"2026-12-29T20:49:25.936571Z","attempt":"c109c392dc6d9103","participant":"agent","item":"b","item_key":2,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-b-1-c109c392dc6d9103"}}');
INSERT INTO onetake_default.events VALUES (9, 'completed', 'ffc6b8d60410ef995011bb94ffcb360338d9ae5c76c55fe689638099e78ff21b', '{"kind":"completed","at":"2026-12-29T20:49:25.949091Z","attempt":"c109c392dc6d9103","participant":"agent","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":0,"result":null,"reason":null,"output_digest":"daf57e15fe2b4110819c79e17a62f72dc9ad3b6a5d86c5df2679df6b3e084ebb"}');
INSERT INTO onetake_default.events VALUES (10, 'started', 'ebcaed459f344c6bbafe56bc0d6a4b5061cec7f8a3150c3a0790e2d31a793f91', '{"kind":"started","at":"2026-12-29T20:49:25.951611Z","attempt":"0047f473282738da","participant":"agent","item":"c","item_key":3,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-c-1-0047f473282738da"}}');
INSERT INTO onetake_default.events VALUES (11, 'completed', '5277faa9f2ddbddccac96639e538d79529254241f476297f62e3ab27a0b4bde7', '{"kind":"completed","at":"2026-12-29T20:49:25.963441Z","attempt":"0047f473282738da","participant":"agent","item":"c","item_key":3,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null,"output_digest":"c8f19d6e3312672c49f5962fb62ef86f067509e71d8aca6a012fa3e833f37a59"}');
INSERT INTO onetake_default.events VALUES (12, 'started', 'e5cfb05bb1548e9691dd40ec148bcbfc6a604004a9a024366f5711dc5014f72c', '{"kind":"started","at":"2026-12-29T20:49:25.965788Z","attempt":"6d2a3fb9598c75db","participant":"agent","item":"d","item_key":4,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":{"command":["python","play.py","{id}"],"score":"output"},"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","play.py","{id}"],"git":null,"seed":2841298686,"chosen":"pool","conditions":{"code":"061785b57607147f"},"output":"output/agent-d-1-6d2a3fb9598c75db"}}');
INSERT INTO onetake_default.events VALUES (13, 'completed', 'ea71b76a9baca82675b6dab56ab256550ddd645197cc64d40d1b881c30abb903', '{"kind":"completed","at":"2026-12-29T20:49:25.977498Z","attempt":"6d2a3fb9598c75db","participant":"agent","item":"d","item_key":4,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null,"output_digest":"2a39717003834e9a9b07ac66c0907caf3e64f4cba0b36df67d3b8ee17a2fe261"}');
INSERT INTO onetake_default.events VALUES (14, 'scorer-configured', '2f74204abf633bae0bdc4fff09ec87757fff4ca435d0486f8f8d78b987ce2cae', '{"kind":"scorer-configured","at":"2026-12-29T20:49:25.984001Z","scorer":"judge","config":null,"code":{"the function":"81ee483ec4f5d258","the runner":"a function","the timeout":"none that scores"}}');
INSERT INTO onetake_default.events VALUES (15, 'judgement-started', '2424630cd1a5fb4760d8b3ad43115d5fece916177687077c227ab5bcac11218d', '{"kind":"judgement-started","at":"2026-12-29T20:49:25.984466Z","judgement":"4e0670b2e6f3c1a7","scorer":"judge","try_number":1,"attempt":"483c6bb180d8a084","participant":"agent","item":"a","item_key":1,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}');
INSERT INTO onetake_default.events VALUES (16, 'judgement-completed', '90aae28ec1a079fbc2557616716e128ad73b0d71d033a72d4956d325b5e45d1f', '{"kind":"judgement-completed","at":"2026-12-29T20:49:25.985987Z","judgement":"4e0670b2e6f3c1a7","scorer":"judge","try_number":1,"attempt":"483c6bb180d8a084","participant":"agent","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":0.5,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (17, 'judgement-started', 'fc196d562bc354f7c3e785b10abaa2acc700c9f87c59764e20a5ff0cbf1e1b02', '{"kind":"judgement-started","at":"2026-12-29T20:49:25.987003Z","judgement":"8e01d893b8867ddd","scorer":"judge","try_number":1,"attempt":"c109c392dc6d9103","participant":"agent","item":"b","item_key":2,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}');
INSERT INTO onetake_default.events VALUES (18, 'judgement-completed', 'a936a4e3cdf33e8ea92e72a72821b15794651649c8f2dd53d124ab0daea620f4', '{"kind":"judgement-completed","at":"2026-12-29T20:49:25.988697Z","judgement":"8e01d893b8867ddd","scorer":"judge","try_number":1,"attempt":"c109c392dc6d9103","participant":"agent","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":0.5,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (19, 'judgement-started', 'e6d0cde6bb84445cdb140a326b7b2bf1b26149570c2358ed7494d1ce0d9b97a7', '{"kind":"judgement-started","at":"2026-12-29T20:49:25.989591Z","judgement":"c73fffccf0dfc2cd","scorer":"judge","try_number":1,"attempt":"0047f473282738da","participant":"agent","item":"c","item_key":3,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}');
INSERT INTO onetake_default.events VALUES (20, 'judgement-completed', 'ec5fae952d3c534421d44cda66095ca6b503dedb8f08ce647c3434e4af58da53', '{"kind":"judgement-completed","at":"2026-12-29T20:49:25.990984Z","judgement":"c73fffccf0dfc2cd","scorer":"judge","try_number":1,"attempt":"0047f473282738da","participant":"agent","item":"c","item_key":3,"number":1,"trial":1,"canonical":true,"score":0.5,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (21, 'judgement-started', '058b6c988e47d585fb63db0202cf29be2ac3f56fcf6d6936a1d109df19aa457b', '{"kind":"judgement-started","at":"2026-12-29T20:49:25.991821Z","judgement":"c60fde6653f29584","scorer":"judge","try_number":1,"attempt":"6d2a3fb9598c75db","participant":"agent","item":"d","item_key":4,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}');
INSERT INTO onetake_default.events VALUES (22, 'judgement-completed', 'daac211d890d9a828ab36495e118d46ad0c8be38b6fcf15da0aa60dd20062f7f', '{"kind":"judgement-completed","at":"2026-12-29T20:49:25.993132Z","judgement":"c60fde6653f29584","scorer":"judge","try_number":1,"attempt":"6d2a3fb9598c75db","participant":"agent","item":"d","item_key":4,"number":1,"trial":1,"canonical":true,"score":0.5,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (23, 'scorer-rescored', '1aab2e04f84b5137fa9c7ae8594360dc3b1d696c4e421da4715d771c7006e0d0', '{"kind":"scorer-rescored","at":"2026-12-29T20:49:25.997268Z","scorer":"judge","config":null,"code":{"the function":"00c014600aa4a6f5","the runner":"a function","the timeout":"none that scores"},"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (24, 'judgement-started', 'b236de74cd502217a52fc6127fbc1e02dfba7434fc0c730634dff415ef410ef8', '{"kind":"judgement-started","at":"2026-12-29T20:49:25.998176Z","judgement":"c918f75c0bcdfd27","scorer":"judge","try_number":1,"attempt":"483c6bb180d8a084","participant":"agent","item":"a","item_key":1,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}');
INSERT INTO onetake_default.events VALUES (25, 'judgement-completed', '35a029d7510ea424e8b78c640a5d61a20ad8211f070f0488759bd1ac7b587e1f', '{"kind":"judgement-completed","at":"2026-12-29T20:49:25.999156Z","judgement":"c918f75c0bcdfd27","scorer":"judge","try_number":1,"attempt":"483c6bb180d8a084","participant":"agent","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (26, 'judgement-started', '821dea81a70ac7c19c8ef0dbf7dda0f15412eb4cd120c356b4865b717b66ad12', '{"kind":"judgement-started","at":"2026-12-29T20:49:26.000000Z","judgement":"b2ff49b2903e6e6f","scorer":"judge","try_number":1,"attempt":"c109c392dc6d9103","participant":"agent","item":"b","item_key":2,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}');
INSERT INTO onetake_default.events VALUES (27, 'judgement-completed', 'e7c3cb47a94ff04544c23fe37163169c9d47ceef2c0823d3c844adc274df0b5b', '{"kind":"judgement-completed","at":"2026-12-29T20:49:26.001568Z","judgement":"b2ff49b2903e6e6f","scorer":"judge","try_number":1,"attempt":"c109c392dc6d9103","participant":"agent","item":"b","item_key":2,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (28, 'judgement-started', '69aac68227fa5fb3df72f6ced5fb5de6423d212fbae016a708720fc7bb4d0c0e', '{"kind":"judgement-started","at":"2026-12-29T20:49:26.002397Z","judgement":"49ad7481bce5b62c","scorer":"judge","try_number":1,"attempt":"0047f473282738da","participant":"agent","item":"c","item_key":3,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}');
INSERT INTO onetake_default.events VALUES (29, 'judgement-completed', 'd64fa851e2b0afe7d45cf47ab0a694af3e6680ef3d29f7df9642e799ec4ec05f', '{"kind":"judgement-completed","at":"2026-12-29T20:49:26.003860Z","judgement":"49ad7481bce5b62c","scorer":"judge","try_number":1,"attempt":"0047f473282738da","participant":"agent","item":"c","item_key":3,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (30, 'judgement-started', '00d5b00eda6ff074ab1da0fe7b250ec2dbb6591c18431f68ac4ad0eefbf5b501', '{"kind":"judgement-started","at":"2026-12-29T20:49:26.004737Z","judgement":"550ccc39b41ded17","scorer":"judge","try_number":1,"attempt":"6d2a3fb9598c75db","participant":"agent","item":"d","item_key":4,"number":1,"trial":1,"worker":"9a1ab8b9b6ef53ae","config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}');
INSERT INTO onetake_default.events VALUES (31, 'judgement-completed', '4d9b90ff19b74213457a146bf8391759f5043c23893d8500c8fa6b47a74bdcbe', '{"kind":"judgement-completed","at":"2026-12-29T20:49:26.006213Z","judgement":"550ccc39b41ded17","scorer":"judge","try_number":1,"attempt":"6d2a3fb9598c75db","participant":"agent","item":"d","item_key":4,"number":1,"trial":1,"canonical":true,"score":1,"result":null,"reason":null}');
INSERT INTO onetake_default.events VALUES (32, 'imported', '8574e453f57af59731502cc7fa7bcbefbffb9202a4709469f17c7fa0081623b1', '{"kind":"imported","at":"2026-12-29T20:49:26.009573Z","source":"The list given","digest":"846fdd4eb7476aa223c6a8eed689b6c3d5b4fa6e7976a73f563625c145a9e95b","rows_digest":"846fdd4eb7476aa223c6a8eed689b6c3d5b4fa6e7976a73f563625c145a9e95b","fields":{"id":"id","score":"score"},"participants":["botched"],"count":1,"host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (33, 'started', '313120a11387119e4328b915259a35312ca719cb585d2f8dcf8a9713770f54d0', '{"kind":"started","at":"2026-12-29T20:49:26.009663Z","attempt":"1f3d8d088ca15555","participant":"botched","item":"a","item_key":1,"number":1,"trial":1,"worker":null,"config":null,"meta":null,"provenance":{"imported":"846fdd4eb7476aa223c6a8eed689b6c3d5b4fa6e7976a73f563625c145a9e95b","from":"entry 1","order":null},"started":null}');
INSERT INTO onetake_default.events VALUES (34, 'completed', 'f69d2dad5dd45635021863719845531c3d4c193bf05bbfd191e30e644d23e124', '{"kind":"completed","at":"2026-12-29T20:49:26.009663Z","attempt":"1f3d8d088ca15555","participant":"botched","item":"a","item_key":1,"number":1,"trial":1,"canonical":true,"score":0,"result":{"id":"a","score":0},"reason":null,"ended":null}');
INSERT INTO onetake_default.events VALUES (35, 'participant-retired', 'dcdf4644a5d74da749d24aafa5352010c850397a719b082b7884532e0f12c480', '{"kind":"participant-retired","at":"2026-12-29T20:49:26.011590Z","participant":"botched","reason":"a wrong key","host":"example","user":"root"}');
INSERT INTO onetake_default.events VALUES (36, 'retired', 'e34adc1a5453ac3a51a88dc969f2c36f0f9b4affcfffd6b770b745dbebfef3f6', '{"kind":"retired","at":"2026-12-29T20:49:26.012297Z","items":["d"],"item_keys":[4],"reason":"it has no solution","host":"example","user":"root"}');
INSERT INTO onetake_default.format VALUES (3);
INSERT INTO onetake_default.inherited VALUES ('seed', 'agent');
INSERT INTO onetake_default.items VALUES (1, 'a', 'ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb', NULL, NULL, 2, NULL);
INSERT INTO onetake_default.items VALUES (2, 'b', '3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d', NULL, NULL, 2, NULL);
INSERT INTO onetake_default.items VALUES (3, 'c', '2e7d2c03a9507ae265ecf5b5356885a53393a2029d241394997265a1a25aefc6', NULL, NULL, 2, NULL);
INSERT INTO onetake_default.items VALUES (5, 'e', '3f79bb7b435b05321651daefd374cdc681dc06faa65e374e38337b88ca046dea', NULL, NULL, 2, NULL);
INSERT INTO onetake_default.items VALUES (4, 'd', '18ac3e7343f016890c510e93f935261169d9e3f565436429830faf0934f4f8e4', NULL, NULL, 2, 36);
INSERT INTO onetake_default.judgements VALUES (15, '4e0670b2e6f3c1a7', 6, 'judge', 1, 'completed', 0.5, NULL, '2026-12-29T20:49:25.984466Z', '2026-12-29T20:49:25.985987Z', 16, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}', NULL, 0);
INSERT INTO onetake_default.judgements VALUES (17, '8e01d893b8867ddd', 8, 'judge', 1, 'completed', 0.5, NULL, '2026-12-29T20:49:25.987003Z', '2026-12-29T20:49:25.988697Z', 18, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}', NULL, 0);
INSERT INTO onetake_default.judgements VALUES (19, 'c73fffccf0dfc2cd', 10, 'judge', 1, 'completed', 0.5, NULL, '2026-12-29T20:49:25.989591Z', '2026-12-29T20:49:25.990984Z', 20, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}', NULL, 0);
INSERT INTO onetake_default.judgements VALUES (21, 'c60fde6653f29584', 12, 'judge', 1, 'completed', 0.5, NULL, '2026-12-29T20:49:25.991821Z', '2026-12-29T20:49:25.993132Z', 22, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"7b06e6d078e452d4"}}}', NULL, 0);
INSERT INTO onetake_default.judgements VALUES (24, 'c918f75c0bcdfd27', 6, 'judge', 1, 'completed', 1, NULL, '2026-12-29T20:49:25.998176Z', '2026-12-29T20:49:25.999156Z', 25, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}', NULL, 23);
INSERT INTO onetake_default.judgements VALUES (26, 'b2ff49b2903e6e6f', 8, 'judge', 1, 'completed', 1, NULL, '2026-12-29T20:49:26.000000Z', '2026-12-29T20:49:26.001568Z', 27, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}', NULL, 23);
INSERT INTO onetake_default.judgements VALUES (28, '49ad7481bce5b62c', 10, 'judge', 1, 'completed', 1, NULL, '2026-12-29T20:49:26.002397Z', '2026-12-29T20:49:26.003860Z', 29, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}', NULL, 23);
INSERT INTO onetake_default.judgements VALUES (30, '550ccc39b41ded17', 12, 'judge', 1, 'completed', 1, NULL, '2026-12-29T20:49:26.004737Z', '2026-12-29T20:49:26.006213Z', 31, '9a1ab8b9b6ef53ae', false, '{"config":null,"meta":null,"provenance":{"host":"example","user":"root","pid":19035,"command":["python","make.py"],"git":null,"seed":null,"chosen":"random","conditions":{"code":"cecbd6067242bb6d"}}}', NULL, 23);
INSERT INTO onetake_default.participants VALUES ('agent', 2841298686, 1, '{"command":["python","play.py","{id}"],"score":"output"}', 5, '{"play.py":"29eda5df6aa924f2","the runner":"a command","the timeout":"none that scores"}');
INSERT INTO onetake_default.queue VALUES ('agent', 1, 5, 1131176934784859199);
INSERT INTO onetake_default.scorers VALUES ('judge', NULL, 14, 23, NULL, '{"the function":"00c014600aa4a6f5","the runner":"a function","the timeout":"none that scores"}', 23);
ALTER TABLE ONLY onetake_default.absences
    ADD CONSTRAINT absences_pkey PRIMARY KEY (worker);
INSERT INTO onetake_default.unjudged VALUES ('judge', 'botched', 1, 1, 33, 34);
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
ALTER TABLE ONLY onetake_default.unjudged
    ADD CONSTRAINT unjudged_pkey PRIMARY KEY (scorer, participant, item_key, number);
CREATE INDEX attempts_by_trial ON onetake_default.attempts USING btree (participant, item_key, trial);
CREATE INDEX changed_attempts ON onetake_default.attempts USING btree ("position") WHERE (details ~~ '%"changed":%'::text);
CREATE INDEX config_events ON onetake_default.events USING btree (kind) WHERE ((kind = 'configured'::text) OR (kind = 'reconfigured'::text));
CREATE UNIQUE INDEX one_attempt_per_number ON onetake_default.attempts USING btree (participant, item_key, number);
CREATE UNIQUE INDEX one_canonical_attempt ON onetake_default.attempts USING btree (participant, item_key) WHERE canonical;
CREATE UNIQUE INDEX one_judgement_per_try ON onetake_default.judgements USING btree (answer, scorer, period, try_number);
CREATE UNIQUE INDEX one_verdict ON onetake_default.judgements USING btree (answer, scorer, period) WHERE (status = 'completed'::text);
CREATE INDEX queue_by_item ON onetake_default.queue USING btree (item_key, participant, trial);
CREATE INDEX queue_by_rank ON onetake_default.queue USING btree (participant, trial, rank) WHERE (rank >= 0);
CREATE INDEX rare_events ON onetake_default.events USING btree (kind) WHERE ((kind = 'reconfigured'::text) OR (kind = 'imported'::text) OR (kind = 'late'::text));
CREATE INDEX retired_items ON onetake_default.items USING btree (retired) WHERE (retired > 0);
CREATE INDEX running_attempts ON onetake_default.attempts USING btree (worker) WHERE (status = 'running'::text);
CREATE INDEX running_judgements ON onetake_default.judgements USING btree (worker) WHERE (status = 'running'::text);
CREATE INDEX scorer_changes ON onetake_default.events USING btree (kind) WHERE ((kind = 'scorer-reconfigured'::text) OR (kind = 'scorer-rescored'::text));
CREATE INDEX settings ON onetake_default.events USING btree (kind) WHERE ((kind = 'participant-retired'::text) OR (kind = 'store-set'::text));
CREATE INDEX unjudged_by_item ON onetake_default.unjudged USING hash (item_key);
CREATE INDEX unjudged_by_rank ON onetake_default.unjudged USING btree (scorer, participant, rank) WHERE (answer > 0);
CREATE INDEX upgrades ON onetake_default.events USING btree (kind) WHERE ((kind = 'upgraded-to-format-2'::text) OR (kind = 'upgraded-to-format-3'::text));
CREATE TRIGGER attempts_end_once BEFORE UPDATE ON onetake_default.attempts FOR EACH ROW WHEN ((old.status <> 'running'::text)) EXECUTE FUNCTION onetake_default.refuse('an ended attempt never changes');
CREATE TRIGGER attempts_keep_their_start BEFORE DELETE OR UPDATE OF "position", id, participant, item_key, number, trial, started, worker, states_config, details OR TRUNCATE ON onetake_default.attempts FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('attempts are never deleted, and a running one can only end');
CREATE TRIGGER attempts_start_in_turn BEFORE INSERT ON onetake_default.attempts FOR EACH ROW EXECUTE FUNCTION onetake_default.attempts_start_in_turn();
CREATE TRIGGER events_stay BEFORE DELETE OR UPDATE OR TRUNCATE ON onetake_default.events FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('events are only appended');
CREATE TRIGGER items_only_retire BEFORE DELETE OR UPDATE OF key, id, digest, path, data, added OR TRUNCATE ON onetake_default.items FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('an item can only be retired');
CREATE TRIGGER items_retire_once BEFORE UPDATE ON onetake_default.items FOR EACH ROW WHEN ((old.retired IS NOT NULL)) EXECUTE FUNCTION onetake_default.refuse('an item can only be retired');
CREATE TRIGGER judgements_end_once BEFORE UPDATE ON onetake_default.judgements FOR EACH ROW WHEN (('running'::text <> old.status)) EXECUTE FUNCTION onetake_default.refuse('an ended judgement never changes');
CREATE TRIGGER judgements_keep_their_start BEFORE DELETE OR UPDATE OF "position", id, answer, scorer, period, try_number, started, worker, states_config, details OR TRUNCATE ON onetake_default.judgements FOR EACH STATEMENT EXECUTE FUNCTION onetake_default.refuse('judgements are never deleted, and a running one can only end');
CREATE TRIGGER judgements_start_in_turn BEFORE INSERT ON onetake_default.judgements FOR EACH ROW EXECUTE FUNCTION onetake_default.judgements_start_in_turn();
CREATE TRIGGER periods_begin_with_a_rescore BEFORE UPDATE OF period ON onetake_default.scorers FOR EACH ROW EXECUTE FUNCTION onetake_default.periods_begin_with_a_rescore();
