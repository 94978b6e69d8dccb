-- The statements of stores/judgements.py.

-- Reading ----------------------------------------------------------------------------------------

-- name: scorers
SELECT name, config, added, changed, retired, code, period FROM scorers ORDER BY added;

-- name: scorer_changes
SELECT position, kind, hash, body FROM events
WHERE kind = 'scorer-reconfigured' OR kind = 'scorer-rescored';

-- part: current_period
(SELECT period FROM scorers WHERE name = :scorer)

-- part: judgement_tables
judgements j LEFT JOIN attempts a ON a.position = j.answer LEFT JOIN items i ON i.key = a.item_key

-- part: judgement_columns
-- An attempt's columns, and five more.
j.id, a.participant, i.id, a.item_key, a.number, a.trial, j.started, j.worker, j.details,
j.position, j.status, j.status = 'completed', j.score, j.result, j.reason, j.ended,
j.end_position, NULL, j.scorer, a.id, j.try_number, j.period,
coalesce(j.period <> (SELECT period FROM scorers WHERE name = j.scorer), TRUE)

-- part: select_judgements
SELECT {judgement_columns} FROM {judgement_tables}

-- part: judgement_size
length(j.details) + coalesce(length(j.result), 0) + coalesce(length(j.reason), 0)

-- part: page_of_judgements
WHERE j.position > :after
  AND (CAST(:participant AS TEXT) IS NULL OR a.participant = :participant)
  AND (CAST(:scorer AS TEXT) IS NULL OR j.scorer = :scorer)
ORDER BY j.position LIMIT :limit

-- name: judgements
{select_judgements} {page_of_judgements};

-- name: size_of_judgements
SELECT count(*), sum(size)
FROM (SELECT {judgement_size} AS size FROM {judgement_tables} {page_of_judgements}) page;

-- part: page_by_answer
-- The first condition is the one that the index answers.
WHERE j.answer BETWEEN :first AND :last AND (j.answer > :first OR j.position > :after)
  AND (CAST(:participant AS TEXT) IS NULL OR a.participant = :participant)
ORDER BY j.answer, j.position LIMIT :limit

-- name: judgements_by_answer
SELECT {judgement_columns}, j.answer FROM {judgement_tables} {page_by_answer};

-- name: size_of_judgements_by_answer
SELECT count(*), sum(size)
FROM (SELECT {judgement_size} AS size FROM {judgement_tables} {page_by_answer}) page;

-- part: its_answer
(SELECT position FROM attempts
 WHERE participant = :participant AND item_key = :item_key AND number = :number AND id = :attempt)

-- part: this_judgement
-- Tries are numbered anew in each period, so it takes the id.
answer = {its_answer} AND scorer = :scorer AND try_number = :try_number AND id = :judgement

-- name: judgement
{select_judgements} WHERE j.position = (SELECT position FROM judgements WHERE {this_judgement});

-- name: judgement_status
SELECT status FROM judgements WHERE {this_judgement};

-- name: running_judgements
{select_judgements} WHERE j.status = 'running';

-- name: has_judged
SELECT {current_period} > 0 OR EXISTS (
    SELECT 1 FROM judgements
    WHERE scorer = :scorer AND period = 0 AND worker IS NOT NULL
      AND status IN ('running', 'completed'));

-- name: progress
SELECT result FROM progress WHERE id = :id;

-- Choosing ---------------------------------------------------------------------------------------

-- part: its_tries
judgements j WHERE j.answer = q.answer AND j.scorer = :scorer AND j.period = {current_period}

-- part: may_be_tried
q.scorer = :scorer AND q.participant = :participant AND ((SELECT count(*) FROM {its_tries}) = 0 OR (
    q.item_key * 4294967296 + q.number NOT IN ({keys})  -- as `set_aside_key`
    AND (CAST(:max_attempts AS BIGINT) IS NULL
         OR :max_attempts > (SELECT count(*) FROM {its_tries} AND j.status <> 'aborted'))))

-- part: select_unjudged
SELECT {record_columns}, {entry_columns},
       (SELECT coalesce(max(j.try_number), 0) + 1 FROM {its_tries}), q.rank
FROM unjudged q {its_attempt} {its_item}
WHERE {may_be_tried}

-- name: unjudged
{select_unjudged} AND q.answer > 0 AND q.rank > :after ORDER BY q.rank LIMIT :limit {lock_slot};

-- name: unjudged_on_item
{select_unjudged} AND q.item_key = :item_key AND q.number BETWEEN :first AND :last
ORDER BY q.number LIMIT :limit {lock_slot};

-- part: in_scope
q.participant = :participant AND q.item_key BETWEEN :first AND :last

-- name: has_answer
SELECT EXISTS (SELECT 1 FROM attempts q WHERE {in_scope} AND q.status = 'completed'
               AND (SELECT retired FROM items WHERE key = q.item_key) IS NULL);

-- name: unjudged_leftovers
-- One statement, so one snapshot. One that could be tried and was not is being reserved right now.
SELECT EXISTS (SELECT 1 FROM judgements j WHERE j.status = 'running' AND j.scorer = :scorer
               AND j.period = {current_period}
               AND (SELECT count(*) FROM attempts q WHERE q.position = j.answer AND {in_scope}) > 0)
       OR EXISTS (SELECT 1 FROM unjudged q WHERE {in_scope} AND {may_be_tried}),
       EXISTS (SELECT 1 FROM unjudged q WHERE {in_scope} AND q.scorer = :scorer);

-- name: workers_with_work
-- A participant's workers, if a trial is still open.
SELECT DISTINCT worker FROM attempts
WHERE participant = :participant AND worker IS NOT NULL
  AND EXISTS (SELECT 1 FROM queue WHERE participant = :participant);

-- What events add up to --------------------------------------------------------------------------

-- name: set_scorer
INSERT INTO scorers (name, config, code, added, changed)
VALUES (:scorer, :config, :code, {position}, {position})
ON CONFLICT (name)
DO UPDATE SET config = excluded.config, code = excluded.code, changed = excluded.changed;

-- name: begin_period
UPDATE scorers SET period = {position} WHERE name = :scorer;

-- name: retire_scorer
UPDATE scorers SET retired = {position}, changed = {position} WHERE name = :scorer;

-- part: tries_in_period
judgements j WHERE j.answer = a.position AND j.scorer = s.name AND j.period = s.period

-- part: unjudged_answers
-- What belongs in the scorers' queue.
SELECT s.name, a.participant, a.item_key, a.number, a.position,
       coalesce((SELECT max(j.end_position) FROM {tries_in_period}), a.end_position)
FROM scorers s CROSS JOIN attempts a
WHERE s.retired IS NULL AND a.status = 'completed'
  AND (SELECT retired FROM items WHERE key = a.item_key) IS NULL
  AND (SELECT count(*) FROM {tries_in_period} AND j.status IN ('running', 'completed')) = 0

-- name: fill_unjudged
INSERT INTO unjudged {unjudged_answers};

-- name: fill_unjudged_of_scorer
-- If this event has added it, or has begun its period.
{fill_unjudged} AND s.name = :scorer AND {position} IN (s.added, s.period);

-- name: fill_unjudged_since
{fill_unjudged} AND a.position > {position} - :events;

-- name: empty_unjudged
DELETE FROM unjudged WHERE scorer = :scorer;

-- name: drop_items_from_unjudged
DELETE FROM unjudged WHERE item_key IN ({keys});

-- name: join_unjudged
INSERT INTO unjudged
SELECT name, :participant, :item_key, :number, {its_answer}, {position} FROM scorers
WHERE retired IS NULL AND (SELECT retired FROM items WHERE key = :item_key) IS NULL;

-- name: return_to_unjudged
{join_unjudged} AND name = :scorer
  AND period = (SELECT period FROM judgements WHERE {this_judgement});

-- name: leave_unjudged
DELETE FROM unjudged
WHERE scorer = :scorer AND participant = :participant AND item_key = :item_key AND number = :number;

-- name: start_judgement
INSERT INTO judgements (position, id, answer, scorer, try_number, started, worker, states_config,
                        details, status, period)
VALUES ({position}, :judgement, {its_answer}, :scorer, :try_number, :started, :worker,
        :states_config, :details, 'running', CASE WHEN NOT :set_aside THEN {current_period} END);

-- name: end_judgement
UPDATE judgements
SET status = :status, score = :score, result = :result, reason = :reason, ended = :ended,
    end_position = {position}
WHERE {this_judgement};

-- Saved progress, which is no part of the history ------------------------------------------------

-- name: save_progress
INSERT INTO progress (id, result) VALUES (:id, :result)
ON CONFLICT (id) DO UPDATE SET result = excluded.result;

-- name: drop_progress
DELETE FROM progress WHERE id = :id;

-- What came from other clones, which is no part of it either -------------------------------------

-- name: inherited_workers
SELECT name FROM inherited WHERE kind = 'worker';

-- name: plan_to_deal_by
SELECT seed, trials, config, code,
       EXISTS (SELECT 1 FROM inherited WHERE kind = 'seed' AND name = :participant)
FROM participants WHERE name = :participant;

-- name: own_seed
SELECT name FROM inherited WHERE kind = 'own seed';

-- name: inherit
INSERT INTO inherited (kind, name) VALUES (:kind, :participant) ON CONFLICT DO NOTHING;

-- name: disinherit
DELETE FROM inherited WHERE kind = :kind AND name = :participant;
