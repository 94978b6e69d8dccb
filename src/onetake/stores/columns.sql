-- What every figure is read from: `Columns`, in ledger/store.py.

-- part: their_attempts
-- An index answers this alone.
FROM attempts WHERE participant IN ({names}) AND position + 0 <= :position

-- name: span
SELECT min(position + 0), max(position + 0) {their_attempts};

-- name: latest
SELECT min(position), max(position)
FROM (SELECT position {their_attempts} ORDER BY position + 0 DESC LIMIT :limit) latest;

-- part: page_of_theirs
-- The || keeps the planner to the order in which the rows are stored.
FROM attempts a WHERE a.position > :after AND a.position <= :last AND a.participant || '' IN ({names})
ORDER BY a.position LIMIT :limit

-- part: attempt_columns
a.position, a.participant, a.item_key, a.number, a.trial,
CASE WHEN a.end_position <= :position THEN a.status ELSE 'running' END,
CASE WHEN a.worker IS NULL THEN 1 ELSE 0 END
+ CASE WHEN a.position IN (SELECT position FROM attempts WHERE details LIKE '%"changed":%')
            OR a.trial IS NULL AND a.details LIKE '%"merged":%' THEN 2 ELSE 0 END

-- name: scores
SELECT {attempt_columns}, CASE WHEN a.end_position <= :position THEN a.score END {page_of_theirs};

-- name: columns
SELECT {attempt_columns}, CASE WHEN a.end_position <= :position THEN a.score END,
       CASE WHEN a.end_position <= :position THEN a.started || ' ' || a.ended END,
       CASE WHEN :longest > 0 AND a.end_position <= :position AND length(a.result) <= :longest
            THEN a.result END,
       CASE WHEN a.worker IS NULL AND a.details LIKE '%"decimals":%' THEN a.details END
{page_of_theirs};

-- name: size_of_columns
SELECT count(*), sum(size) FROM (SELECT length(a.result) AS size {page_of_theirs}) page;

-- part: their_tries
-- A page ends where an attempt's tries do.
FROM attempts a LEFT JOIN judgements j
     ON j.answer = a.position AND j.scorer = :scorer AND j.position + 0 <= :position
WHERE a.position IN (SELECT a.position {page_of_theirs}) AND a.position > :after

-- name: judged_columns
SELECT {attempt_columns}, CASE WHEN j.end_position <= :position THEN j.score END,
       CASE WHEN :content AND j.end_position <= :position THEN j.started || ' ' || j.ended END,
       CASE WHEN :longest > 0 AND j.end_position <= :position AND length(j.result) <= :longest
            THEN j.result END,
       CASE WHEN j.worker IS NULL AND j.details LIKE '%"decimals":%' THEN j.details END,
       CASE WHEN j.end_position <= :position THEN j.status WHEN j.position > 0 THEN 'running' END,
       CASE WHEN j.worker IS NULL AND j.position > 0 THEN 1 ELSE 0 END
       + CASE WHEN j.position IS NULL OR j.period = :period THEN 0 ELSE 4 END
{their_tries} ORDER BY a.position, j.position;

-- name: size_of_judged_columns
SELECT count(DISTINCT a.position), sum(length(j.result)) {their_tries};

-- name: has_score
SELECT EXISTS (SELECT 1 FROM attempts WHERE participant = :participant AND status = 'completed'
                                        AND score IS NOT NULL AND end_position <= :position);

-- part: page_of_changed_judgements
FROM judgements
WHERE position > :after AND scorer = :scorer AND status = 'completed' AND end_position <= :position
  AND period = :period AND details LIKE '%"changed":%'
ORDER BY position LIMIT :limit

-- name: changed_judgements
SELECT position, details {page_of_changed_judgements};

-- name: size_of_changed_judgements
SELECT count(*), sum(size) FROM (SELECT length(details) AS size {page_of_changed_judgements}) page;
