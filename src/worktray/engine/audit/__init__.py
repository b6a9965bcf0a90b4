"""The audit trail: who changed what, with old and new values."""
