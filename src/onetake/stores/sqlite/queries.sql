-- SQLite's part of queries.sql.

-- part: keys
SELECT value FROM json_each(:keys)

-- part: names
SELECT value FROM json_each(:names)

-- part: json_array
json_group_array

-- part: rank
item_rank(p.seed, i.id)

-- part: its_item
CROSS JOIN items i ON i.key = q.item_key

-- part: its_attempt
CROSS JOIN attempts a ON a.position = q.answer

-- part: lock_slot
-- The gate admits one writer at a time, so rows need no locks.

-- name: append_event
INSERT INTO events (position, kind, hash, body) VALUES (:position, :kind, :hash, :body);

-- For many rows at once, so by position and not by name.

-- name: append_events
INSERT INTO events (position, hash, kind, body) VALUES (?, ?, ?, ?);

-- name: insert_items
INSERT INTO items (key, id, digest, path, data, added) VALUES (?, ?, ?, ?, ?, ?);

-- name: insert_ended
INSERT INTO attempts (position, end_position, id, participant, item_key, number, trial, status,
                      canonical, score, reason, started, ended, details, result, states_config)
VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, FALSE);

-- name: busy_workers
SELECT worker FROM attempts WHERE status = 'running'
UNION ALL SELECT worker FROM judgements WHERE status = 'running';
