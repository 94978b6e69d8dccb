-- PostgreSQL's part of queries.sql. Advisory locks are the database's, so each key is a hash of
-- the registry's schema and a name.

-- part: keys
SELECT value::bigint FROM json_array_elements_text(:keys::json)

-- part: names
SELECT json_array_elements_text(:names::json)

-- part: json_array
json_agg

-- part: rank
item_rank(p.seed, i.id)

-- part: its_item
-- OFFSET 0 keeps this a look-up, even if the statistics are of a tiny pool.
CROSS JOIN LATERAL (SELECT * FROM items WHERE key = q.item_key OFFSET 0) i

-- part: its_attempt
CROSS JOIN LATERAL (SELECT * FROM attempts WHERE position = q.answer OFFSET 0) a

-- part: lock_slot
FOR UPDATE OF q SKIP LOCKED

-- Transactions -----------------------------------------------------------------------------------

-- name: begin_shared
-- :token is held until the transaction ends, so that another connection can wait for that.
SELECT {position}, pg_advisory_xact_lock(:token), pg_advisory_xact_lock_shared(:lock);

-- name: begin_exclusive
SELECT {position}, pg_advisory_xact_lock(:token), pg_advisory_xact_lock(:lock);

-- name: await_lock
SELECT pg_advisory_xact_lock(:lock);

-- name: is_held
SELECT EXISTS (SELECT FROM pg_locks
               WHERE locktype = 'advisory' AND granted AND mode = 'ExclusiveLock' AND objsubid = 1
                 AND (classid::bigint << 32 | objid::bigint) = :lock);

-- name: flush
-- As a transaction of its own, it waits until all earlier commits are on the disk, and on any
-- synchronous standby. A commit waits only if it has written to the log, and this write needs no
-- table, lock or grant. A standby is sent only what is already on its primary's disk.
SELECT pg_logical_emit_message(TRUE, 'onetake', '') WHERE NOT pg_is_in_recovery();

-- name: require_plan
SELECT assumed_wrongly()
WHERE NOT EXISTS ({plan} AND seed = :seed AND trials = :trials
                         AND config IS NOT DISTINCT FROM :config
                         AND code IS NOT DISTINCT FROM :code);

-- name: require_running
-- Should it end after this, the trigger attempts_end_once refuses the transaction.
SELECT assumed_wrongly() WHERE ({status}) IS DISTINCT FROM 'running';

-- name: require_judging
SELECT assumed_wrongly() WHERE ({judgement_status}) IS DISTINCT FROM 'running';

-- name: has_event
SELECT EXISTS (SELECT 1 FROM events WHERE position > :after AND body = :body);

-- name: append_event
-- The twin of ledger.chain.Seal.after. It follows `await_lock` on the chain, as a statement of its
-- own, so that its snapshot shows the last holder's event.
INSERT INTO events (position, kind, hash, body)
SELECT coalesce(last.position, 0) + 1, :kind,
       encode(sha256(decode(coalesce(last.hash, repeat('0', 64)), 'hex')
                     || sha256(convert_to(:body, 'UTF8'))), 'hex'),
       :body
FROM (SELECT) AS one LEFT JOIN ({head}) AS last ON TRUE;

-- Liveness ---------------------------------------------------------------------------------------

-- part: worker_key
item_rank(0, current_schema() || '/' || worker)

-- part: is_absent
-- The probe's own lock lasts to the end of its transaction. So a worker that comes back waits for
-- the stamp to be committed, and then clears it. A standby cannot tell: locks are not replicated.
(NOT pg_is_in_recovery() AND pg_try_advisory_xact_lock_shared({worker_key}))

-- name: hold_liveness
SELECT pg_advisory_lock({worker_key}) FROM (SELECT :worker AS worker) AS me;

-- name: clear_absence
DELETE FROM absences WHERE worker = :worker OR since < now() - interval '7 days';

-- name: absent
SELECT worker FROM json_array_elements_text(:keys::json) AS worker WHERE {is_absent};

-- name: dead_workers
-- Stamps the workers that have just gone, and returns those that have been gone for :grace_s.
WITH busy AS MATERIALIZED (
    SELECT worker FROM attempts WHERE status = 'running' AND worker <> :worker
    UNION SELECT worker FROM judgements WHERE status = 'running' AND worker <> :worker
), stamped AS (
    INSERT INTO absences AS old SELECT worker, now() FROM busy WHERE {is_absent} ORDER BY worker
    ON CONFLICT (worker) DO UPDATE
    SET since = CASE WHEN old.since < pg_postmaster_start_time() THEN now() ELSE old.since END
    RETURNING worker, since
)
SELECT worker FROM stamped WHERE since <= now() - make_interval(secs => :grace_s);

-- Migrating --------------------------------------------------------------------------------------

-- name: begin_migration
-- What is made must belong to the registry's owner, though an administrator opens it first.
-- Another opener's migration may take long, and the last statement fails wherever ours would.
SELECT set_config('role', pg_get_userbyid(relowner), TRUE), set_config('lock_timeout', '0', TRUE)
FROM pg_class WHERE oid = 'format'::regclass;
UPDATE format SET version = version WHERE FALSE;

-- part: count_workers
-- How many are alive, and how many have work running. A probe's lock for each could fill the table.
SELECT count(*) FILTER (WHERE {worker_key} IN (
           SELECT classid::bigint << 32 | objid::bigint FROM pg_locks
           JOIN pg_database d ON d.oid = database AND datname = current_database()
           WHERE locktype = 'advisory' AND mode = 'ExclusiveLock')),
       count(*) FILTER (WHERE busy)
FROM (SELECT worker, bool_or(status = 'running') AS busy FROM work GROUP BY worker) AS workers;

-- name: workers_of_version_1
WITH work AS (SELECT worker, status FROM attempts) {count_workers};

-- name: workers_of_version_2
WITH work AS (SELECT worker, status FROM attempts UNION ALL SELECT worker, status FROM judgements)
{count_workers};
