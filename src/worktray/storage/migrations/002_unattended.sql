-- What a process needs to run with nobody watching. The conventions are those of the first script.

-- Shortcuts. A queue whose takes need a rule may still end its items in one statement.
ALTER TABLE queues ADD COLUMN plain_successes BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE queues SET plain_successes = plain_work;
