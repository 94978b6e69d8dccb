-- The queries of stores/reads.py, which both stores run.

-- part: position
(SELECT coalesce(max(position), 0) FROM events)

-- name: head
SELECT position, hash FROM events ORDER BY position DESC LIMIT 1;

-- part: page_of_events
FROM events WHERE position > :after ORDER BY position LIMIT :limit

-- name: events
SELECT position, kind, hash, body {page_of_events};

-- name: size_of_events
SELECT count(*), sum(size) FROM (SELECT length(body) AS size {page_of_events}) page;

-- name: settings
-- The first condition repeats the partial index's, so that the index is used.
SELECT position, kind, hash, body FROM events
WHERE (kind = 'participant-retired' OR kind = 'store-set') AND kind = :kind;

-- name: rare_events
-- The first condition repeats the partial index's, so that the index is used.
SELECT position, kind, hash, body FROM events
WHERE (kind = 'reconfigured' OR kind = 'imported' OR kind = 'late') AND kind = :kind
ORDER BY position;

-- part: entry_columns
i.key, i.id, i.digest, i.path, i.data, i.added, i.retired

-- part: page_of_entries
FROM items i WHERE i.key > :after ORDER BY i.key LIMIT :limit

-- name: entries
SELECT {entry_columns} {page_of_entries};

-- name: size_of_entries
SELECT count(*), sum(size)
FROM (SELECT length(i.id) + coalesce(length(i.data), 0) AS size {page_of_entries}) page;

-- name: entry
SELECT {entry_columns} FROM items i WHERE i.id = :item AND i.retired IS NULL;

-- name: entries_with_id
SELECT {entry_columns} FROM items i WHERE i.id = :item AND i.retired IS NULL
UNION ALL SELECT {entry_columns} FROM items i WHERE i.retired > 0 AND i.id || '' = :item;

-- name: ids
SELECT CAST({json_array}(id) AS TEXT)
FROM (SELECT id FROM items WHERE key > :after AND added <= :position ORDER BY key LIMIT :limit) page;

-- part: page_of_item_rows
FROM items WHERE key > :after AND data IS NOT NULL ORDER BY key LIMIT :limit

-- name: item_rows
SELECT key, data {page_of_item_rows};

-- name: size_of_item_rows
SELECT count(*), sum(size) FROM (SELECT length(data) AS size {page_of_item_rows}) page;

-- name: added_by
SELECT coalesce((SELECT key FROM items WHERE added <= :position ORDER BY key DESC LIMIT 1), 0);

-- name: retired_by
SELECT key, retired FROM items WHERE retired > 0 AND retired <= :position;

-- name: last_key
SELECT coalesce(max(key), 0) FROM items;

-- part: record_columns
a.id, a.participant, i.id, a.item_key, a.number, a.trial, a.started, a.worker, a.details,
a.position, a.status, a.canonical, a.score, a.result, a.reason, a.ended, a.end_position,
a.output_digest

-- part: select_attempts
-- A left join, so that `verify` still sees an attempt whose item was removed.
SELECT {record_columns} FROM attempts a LEFT JOIN items i ON i.key = a.item_key

-- part: page_of_attempts
WHERE a.position > :after
  AND (CAST(:participant AS TEXT) IS NULL OR a.participant = :participant)
ORDER BY a.position LIMIT :limit

-- name: attempts
{select_attempts} {page_of_attempts};

-- part: attempt_size
length(a.details) + coalesce(length(a.result), 0) + coalesce(length(a.reason), 0)

-- name: size_of_attempts
SELECT count(*), sum(size)
FROM (SELECT {attempt_size} AS size FROM attempts a {page_of_attempts}) page;

-- name: attempt
{select_attempts}
WHERE a.participant = :participant AND a.item_key = :item_key AND a.number = :number;

-- part: at_positions
-- The range bounds a plan that PostgreSQL made while the table was tiny.
a.position IN ({keys} LIMIT :limit) AND a.position > :after AND a.position <= :key

-- name: attempts_at
{select_attempts} WHERE {at_positions};

-- name: size_of_attempts_at
SELECT count(*), sum({attempt_size}) FROM attempts a WHERE {at_positions};

-- name: positions
SELECT position FROM attempts WHERE participant IN ({names}) AND item_key = :item_key;

-- name: tries
SELECT number, trial, status FROM attempts
WHERE participant = :participant AND item_key = :item_key AND number > :after ORDER BY number;

-- name: config_events
SELECT position, kind, hash, body FROM events WHERE kind = 'configured' OR kind = 'reconfigured';

-- name: running
{select_attempts} WHERE a.status = 'running' ORDER BY a.participant, a.position;

-- name: participants
-- It steps through the index from each name to the next.
WITH RECURSIVE named (name) AS (
    SELECT min(participant) FROM attempts
    UNION ALL
    SELECT (SELECT min(participant) FROM attempts WHERE participant > name) FROM named
    WHERE name IS NOT NULL
)
SELECT name FROM named
WHERE (SELECT 1 FROM attempts WHERE participant = name AND position + 0 <= :position
       ORDER BY item_key, number LIMIT 1) = 1;

-- name: plans
SELECT name, changed, seed, trials, config, code FROM participants;

-- name: upgrades
SELECT position, kind, hash, body FROM events
WHERE kind = 'upgraded-to-format-2' OR kind = 'upgraded-to-format-3';
