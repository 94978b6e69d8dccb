-- Statements that both stores run. `{name}` includes a part, from here or from the dialect's own
-- file. stores/tables.py is the only caller.

-- name: faults
WITH RECURSIVE {planned}, expected AS ({open_trials})
SELECT 'a row cites an event that the chain does not have'
WHERE EXISTS (SELECT 1 FROM events WHERE position < 1)
   OR EXISTS (SELECT 1 FROM attempts
              WHERE position NOT BETWEEN 1 AND {position} OR end_position > {position})
   OR EXISTS (SELECT 1 FROM items WHERE key < 1 OR added > {position} OR retired > {position})
   OR EXISTS (SELECT 1 FROM participants WHERE changed > {position})
UNION ALL
SELECT 'an attempt has a flag that contradicts the rest of its row'
WHERE EXISTS (SELECT 1 FROM attempts
              WHERE states_config <> (substr(details, 1, 15) <> '{"config":null,')
                 OR canonical NOT IN (TRUE, FALSE))
UNION ALL
SELECT 'a judgement has a flag that contradicts the rest of its row'
WHERE EXISTS (SELECT 1 FROM judgements
              WHERE states_config <> (substr(details, 1, 15) <> '{"config":null,'))
UNION ALL
SELECT 'the queue of open trials is not what the attempts leave open'
WHERE (SELECT count(*) FROM queue) <> (SELECT count(*) FROM expected)
   OR EXISTS (SELECT 1 FROM expected e WHERE NOT EXISTS (
       SELECT 1 FROM queue q
       WHERE (q.participant, q.trial, q.item_key) = (e.participant, e.trial, e.item_key)
         AND q.rank + 0 = e.rank))
UNION ALL
SELECT 'the queue of unjudged attempts is not what the judgements leave open'
WHERE EXISTS (SELECT * FROM unjudged EXCEPT {unjudged_answers})
   OR EXISTS ({unjudged_answers} EXCEPT SELECT * FROM unjudged);

-- name: workers
SELECT worker FROM attempts WHERE worker IS NOT NULL
UNION SELECT worker FROM judgements WHERE worker IS NOT NULL;

-- name: plan
SELECT seed, trials, config, code FROM participants WHERE name = :participant;

-- name: has_worked
SELECT EXISTS (SELECT 1 FROM attempts
               WHERE participant = :participant AND worker IS NOT NULL
                 AND status IN ('running', 'completed'));

-- name: status
SELECT status FROM attempts
WHERE participant = :participant AND item_key = :item_key AND number = :number AND id = :attempt;

-- Choosing ---------------------------------------------------------------------------------------

-- part: back
-- 2^60, above every hashed rank. A trial that comes back is ranked at this plus its end's position.
1152921504606846976

-- part: its_attempts
attempts a WHERE a.participant = q.participant AND a.item_key = q.item_key

-- part: trials_taken
(SELECT count(a.trial) FROM {its_attempts} AND a.status IN ('running', 'completed'))

-- part: has_trials_beyond
EXISTS (SELECT 1 FROM {its_attempts} AND a.trial > :repeat)

-- part: limiting_trials
-- The count matters only if trials beyond :repeat stand in for lower ones, and is slow otherwise.
(CASE WHEN q.trial > 1 AND {has_trials_beyond} THEN {trials_taken} ELSE 0 END)

-- part: wanted
-- A further trial needs the canonical attempt, and fewer than :repeat trials completed or running.
q.participant = :participant AND q.trial <= :repeat AND (q.trial = 1 OR (
    (SELECT count(*) FROM {its_attempts} AND a.canonical) > 0 AND {limiting_trials} < :repeat))

-- part: not_set_aside
-- An abort is no failure: a job may be preempted any number of times.
(q.rank < {back} OR (
    q.item_key NOT IN ({keys})
    AND (CAST(:max_attempts AS BIGINT) IS NULL OR :max_attempts > (
        SELECT count(*) FROM {its_attempts} AND a.trial = q.trial AND a.status <> 'aborted'))))

-- part: select_slots
SELECT {entry_columns}, (SELECT coalesce(max(a.number), 0) + 1 FROM {its_attempts}), q.trial,
       q.rank, {limiting_trials}
FROM queue q {its_item}
WHERE {wanted} AND {not_set_aside}

-- name: slots_by_rank
{select_slots} AND q.rank >= 0 AND (q.trial, q.rank) > (:trial, :after)
ORDER BY q.trial, q.rank LIMIT :limit {lock_slot};

-- name: slots_by_listed
{select_slots} AND q.rank < {back} AND (q.trial, q.item_key) > (:trial, :after)
ORDER BY q.trial, q.item_key LIMIT :limit {lock_slot};

-- name: lacks_trials
SELECT EXISTS (
    SELECT 1 FROM attempts q CROSS JOIN items i
    WHERE q.participant = :participant AND q.canonical AND i.key = q.item_key AND i.retired IS NULL
      AND {trials_taken} < :repeat);

-- part: reserved
-- The || keeps the planner to the few running attempts, and from all of the participant's.
SELECT 1 FROM attempts a CROSS JOIN items i
WHERE a.status = 'running' AND a.participant || '' = :participant AND a.trial <= :repeat
  AND i.key = a.item_key AND i.retired IS NULL

-- name: leftovers
-- One statement, so one snapshot. An open trial that was not taken is being reserved right now.
SELECT EXISTS ({reserved})
       OR EXISTS (SELECT 1 FROM queue q WHERE {wanted} AND {not_set_aside}),
       EXISTS (SELECT 1 FROM queue q WHERE {wanted});

-- What events add up to --------------------------------------------------------------------------

-- name: insert_item
INSERT INTO items (key, id, digest, path, data, added)
VALUES (:key, :id, :digest, :path, :data, {position});

-- name: retire_items
UPDATE items SET retired = {position} WHERE key IN ({keys});

-- name: drop_items_from_queues
DELETE FROM queue WHERE item_key IN ({keys});

-- name: set_plan
INSERT INTO participants (name, seed, trials, changed)
VALUES (:participant, :seed, :trials, {position})
ON CONFLICT (name)
DO UPDATE SET seed = excluded.seed, trials = excluded.trials, changed = excluded.changed;

-- name: set_config
UPDATE participants SET config = :config, code = :code, changed = {position}
WHERE name = :participant;

-- name: empty_queue
DELETE FROM queue WHERE participant = :participant;

-- part: planned
-- Each planned trial from :trial on, of one participant or of all.
planned (participant, seed, trial, trials) AS (
    SELECT name, seed, :trial, trials FROM participants
    WHERE (CAST(:participant AS TEXT) IS NULL OR name = :participant) AND trials >= :trial
    UNION ALL
    SELECT participant, seed, trial + 1, trials FROM planned WHERE trial < trials
)

-- part: open_trials
-- What belongs in the queue, for the items after :after.
SELECT p.participant, p.trial, i.key AS item_key, coalesce(
    (SELECT {back} + max(a.end_position) FROM attempts a
     WHERE a.participant = p.participant AND a.item_key = i.key AND a.trial = p.trial),
    {rank}) AS rank
FROM planned p CROSS JOIN items i
WHERE i.key > :after AND i.retired IS NULL AND NOT EXISTS (
    SELECT 1 FROM attempts a
    WHERE a.participant = p.participant AND a.item_key = i.key AND a.trial = p.trial
      AND (a.status = 'running' OR a.status = 'completed'))

-- name: fill_queues
WITH RECURSIVE {planned}
INSERT INTO queue (participant, trial, item_key, rank) {open_trials};

-- name: leave_queue
DELETE FROM queue WHERE participant = :participant AND trial = :trial AND item_key = :item_key;

-- name: return_to_queue
INSERT INTO queue (participant, trial, item_key, rank)
SELECT p.name, :trial, i.key, {back} + {position}
FROM participants p CROSS JOIN items i
WHERE p.name = :participant AND p.trials >= :trial AND i.key = :item_key AND i.retired IS NULL;

-- name: start_attempt
INSERT INTO attempts (position, id, participant, item_key, number, trial, started, worker,
                      states_config, details, status, canonical)
VALUES ({position}, :attempt, :participant, :item_key, :number, :trial, :started, :worker,
        :states_config, :details, 'running', FALSE);

-- name: end_attempt
UPDATE attempts
SET status = :status, canonical = :canonical, score = :score, result = :result, reason = :reason,
    ended = :ended, end_position = {position}, output_digest = :output_digest
WHERE participant = :participant AND item_key = :item_key AND number = :number;
