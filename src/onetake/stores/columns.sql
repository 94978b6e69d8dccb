-- What every figure is read from: `Columns`, in ledger/store.py.

-- name: spans
-- An index answers this alone.
SELECT participant, min(position + 0), max(position + 0) FROM attempts
WHERE participant IN ({names}) AND position + 0 <= :position GROUP BY participant;

-- name: latest
SELECT min(position) FROM (
    SELECT position FROM attempts WHERE position <= :last AND participant || '' = :participant
    ORDER BY position DESC LIMIT :limit) latest;

-- part: page_of_theirs
-- The || keeps the planner to the order in which the rows are stored.
FROM attempts a WHERE a.position > :after AND a.position <= :last AND a.participant || '' IN ({names})
ORDER BY a.position LIMIT :limit

-- part: attempt_columns
-- Each column costs as much as the row's search, so a `State` is one, and the usual one is NULL.
a.position, a.participant, a.item_key,
CASE WHEN a.number = 1 AND a.trial = 1 AND a.status = 'completed' AND a.end_position <= :position
          AND a.worker IS NOT NULL THEN NULL
     ELSE a.number || ' ' || coalesce(a.trial, 0) || ' '
          || CASE WHEN a.end_position <= :position THEN a.status ELSE 'running' END
          || CASE WHEN a.worker IS NULL THEN ' imported' ELSE '' END
          || CASE WHEN a.trial IS NULL AND a.details LIKE '%"merged":%' THEN ' merged' ELSE '' END
END

-- name: scores
SELECT {attempt_columns}, CASE WHEN a.end_position <= :position THEN a.score END {page_of_theirs};

-- name: columns
SELECT {attempt_columns}, CASE WHEN a.end_position <= :position THEN a.score END,
       CASE WHEN :times AND a.end_position <= :position THEN a.started || ' ' || a.ended END,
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
       CASE WHEN :times AND j.end_position <= :position THEN j.started || ' ' || j.ended END,
       CASE WHEN :longest > 0 AND j.end_position <= :position AND length(j.result) <= :longest
            THEN j.result END,
       CASE WHEN j.worker IS NULL AND j.details LIKE '%"decimals":%' THEN j.details END,
       j.try_number || ' 0 ' || CASE WHEN j.end_position <= :position THEN j.status ELSE 'running' END
       || CASE WHEN j.worker IS NULL THEN ' imported' ELSE '' END
       || CASE WHEN j.period = :period THEN '' ELSE ' aside' END
{their_tries} ORDER BY a.position, j.position;

-- name: size_of_judged_columns
SELECT count(DISTINCT a.position), sum(length(j.result)) {their_tries};

-- name: has_score
SELECT EXISTS (SELECT 1 FROM attempts WHERE participant = :participant AND status = 'completed'
                                        AND score IS NOT NULL AND end_position <= :position);

-- part: page_of_changed_attempts
FROM attempts WHERE position > :after AND position <= :position AND details LIKE '%"changed":%'
ORDER BY position LIMIT :limit

-- name: changed_attempts
SELECT position, details {page_of_changed_attempts};

-- name: size_of_changed_attempts
SELECT count(*), sum(size) FROM (SELECT length(details) AS size {page_of_changed_attempts}) page;

-- part: page_of_changed_judgements
FROM judgements
WHERE position > :after AND scorer = :scorer AND status = 'completed' AND end_position <= :position
  AND period = :period AND details LIKE '%"changed":%'
ORDER BY position LIMIT :limit

-- name: changed_judgements
SELECT position, details {page_of_changed_judgements};

-- name: size_of_changed_judgements
SELECT count(*), sum(size) FROM (SELECT length(details) AS size {page_of_changed_judgements}) page;
