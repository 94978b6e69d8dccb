-- SQLite's part of queries.sql.

-- part: keys
SELECT value FROM json_each(:keys)

-- part: rank
item_rank(p.seed, i.id)

-- part: its_item
CROSS JOIN items i ON i.key = q.item_key

-- part: lock_slot
-- The gate admits one writer at a time, so rows need no locks.

-- name: schema_version
PRAGMA user_version;

-- name: append_event
INSERT INTO events (position, kind, hash, body) VALUES (:position, :kind, :hash, :body);

-- name: busy_workers
SELECT worker FROM attempts WHERE status = 'running';
