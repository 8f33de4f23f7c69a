-- A snapshot that no graph's name points at can be withdrawn. Its rows can then be deleted, like a half-written one's.
DROP TRIGGER snapshots_no_update;
CREATE TRIGGER snapshots_no_update BEFORE UPDATE ON snapshots
WHEN old.published AND (new.published OR old.id IN (SELECT snapshot FROM graphs))
BEGIN SELECT RAISE(ABORT, 'a published snapshot never changes'); END;
