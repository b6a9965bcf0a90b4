"""A crowd of items that wait for an approval. It is written in SQL, because a commit for each would take minutes."""

from tests.support.databases import query


def add_asking(queue, database_url, items, group):
    """Their questions time out in the year 2096."""
    queue.add_many({**item, "stage": "crowd"} for item in items)
    crowd = "stage = 'crowd' AND status = 'new'"
    query(
        database_url,
        f"""
        INSERT INTO questions (origin, version, queue_number, asked_at, timeout_at, state, name, approvers, text)
        SELECT number, 1, queue_number, created_at, 4e9, 'open', 'amount', '{group}', 'Pay?' FROM items WHERE {crowd};
        UPDATE items SET status = 'postponed', asking = TRUE, blocked = TRUE, has_progress = TRUE, wake_at = 4e9
        WHERE {crowd}
        """,
    )
