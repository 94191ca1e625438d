-- For lists of the whole fleet, which would otherwise read every run.
CREATE INDEX runs_delegated_anywhere ON runs (n) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_schedule_anywhere ON runs (schedule, n) WHERE schedule IS NOT NULL;
