-- PostgreSQL's part of queries.sql. Advisory locks are the database's, so each key is a hash of
-- the registry's schema and a name.

-- part: keys
SELECT value::bigint FROM json_array_elements_text(:keys::json)

-- part: among
SELECT value::bigint FROM json_array_elements_text(CAST(:among AS TEXT)::json)

-- part: rank
item_rank(p.seed, i.id)

-- part: its_item
-- OFFSET 0 keeps this a look-up, even if the statistics are of a tiny pool.
CROSS JOIN LATERAL (SELECT * FROM items WHERE key = q.item_key OFFSET 0) i

-- part: lock_slot
FOR UPDATE OF q SKIP LOCKED

-- name: schema_version
SELECT max(version) FROM format;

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
                         AND config IS NOT DISTINCT FROM :config);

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
-- the stamp to be committed, and then clears it.
pg_try_advisory_xact_lock_shared({worker_key})

-- name: hold_liveness
SELECT pg_advisory_lock({worker_key}) FROM (SELECT :worker AS worker) AS me;

-- name: clear_absence
DELETE FROM absences WHERE worker = :worker OR since < now() - interval '7 days';

-- name: absent
SELECT worker FROM json_array_elements_text(:keys::json) AS worker WHERE {is_absent};

-- part: busy_workers
SELECT DISTINCT worker FROM attempts WHERE status = 'running' AND worker <> :worker

-- name: dead_workers
WITH busy AS MATERIALIZED ({busy_workers}), {stamp_busy};

-- name: dead_workers_and_judges
WITH busy AS MATERIALIZED (
    {busy_workers} UNION SELECT worker FROM judgements WHERE status = 'running' AND worker <> :worker
), {stamp_busy};

-- part: stamp_busy
-- Stamps the workers that have just gone, and returns those that have been gone for :grace_s.
stamped AS (
    INSERT INTO absences AS old SELECT worker, now() FROM busy WHERE {is_absent} ORDER BY worker
    ON CONFLICT (worker) DO UPDATE
    SET since = CASE WHEN old.since < pg_postmaster_start_time() THEN now() ELSE old.since END
    RETURNING worker, since
)
SELECT worker FROM stamped WHERE since <= now() - make_interval(secs => :grace_s);
