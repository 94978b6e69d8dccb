-- What metrics are read from, for stores/reads.py.

-- name: measurements
-- :number is the length of the longest result that is wanted.
SELECT a.position, a.item_key, a.end_position <= :position, a.status = 'completed', a.canonical,
       a.score, a.started, a.ended, a.worker IS NULL,
       CASE WHEN :number > 0 AND length(a.result) <= :number THEN a.result END,
       CASE WHEN :number > 0 AND a.worker IS NULL AND a.details LIKE '%"decimals":%'
            THEN a.details END
FROM attempts a WHERE {at_positions};

-- name: size_of_measurements
SELECT count(*), sum(length(a.result)) FROM attempts a WHERE {at_positions};

-- part: tries_at_positions
-- A left join, so that a page ends where its attempts do. With no :period, set aside or not.
FROM attempts a LEFT JOIN judgements j ON j.answer = a.position AND j.scorer = :scorer
     AND (CAST(:period AS BIGINT) IS NULL OR j.period = :period)
WHERE {at_positions}

-- name: judged_measurements
SELECT a.position, a.item_key, j.end_position <= :position, j.status = 'completed', a.canonical,
       j.score, j.started, j.ended, j.worker IS NULL,
       CASE WHEN :number > 0 AND length(j.result) <= :number THEN j.result END,
       CASE WHEN :number > 0 AND j.worker IS NULL AND j.details LIKE '%"decimals":%'
            THEN j.details END
{tries_at_positions};

-- name: size_of_judged_measurements
SELECT count(DISTINCT a.position), sum(length(j.result)) {tries_at_positions};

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
