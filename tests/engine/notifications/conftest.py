import pytest


@pytest.fixture
def listen(tray, queue):
    """`listen(...)` subscribes a queue, and gives a call for the events that have come since it was last called."""

    def subscribe(*on, **options):
        inbox = tray.create_queue("events")
        tray.subscribe("listener", "queue:events", on=on or None, **options)

        def news():
            taken = inbox.take_many(1000)
            inbox.succeed_many(taken)
            return [(item.payload["type"], item.payload["data"]) for item in taken]

        return news

    return subscribe
