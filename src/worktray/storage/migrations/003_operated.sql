-- What a team needs to operate a process. The conventions are those of the first script.

-- The audit trail keeps an item's name, so that an entry still tells which item it was once that is deleted.
ALTER TABLE audit_items ADD COLUMN name TEXT;
