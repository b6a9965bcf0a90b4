"""Running workflow instances, their mailboxes and their messages."""
