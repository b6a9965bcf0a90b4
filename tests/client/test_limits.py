"""Each limit: just under it is stored, and just over it is refused."""

import hashlib

import pytest

from tests.support.items import drain
from worktray import InvalidInput

MIB = 1024 * 1024


def nested(depth):
    value = "[{"  # brackets in text are no nesting
    for level in range(depth):
        value = [value] if level % 2 else {"in": value}
    return value


def test_a_payload_or_result_may_have_4_mib_as_json(queue):
    largest = "é" * (2 * MIB - 1)
    queue.add(largest)
    with pytest.raises(InvalidInput, match=r"payload.*4 MiB"):
        queue.add(largest + "x")
    item = queue.take()
    with pytest.raises(InvalidInput, match=r"result.*4 MiB"):
        item.succeed(largest + "x")
    assert item.succeed(largest).refresh().result == item.payload == largest
    assert queue.count() == 1


def test_a_value_may_be_nested_100_deep(queue):
    assert queue.add(nested(100)).refresh().payload == nested(100)
    queue.add([[number] for number in range(500)])
    circle = []
    circle.append(circle)
    for too_deep in (nested(101), nested(5000), circle):
        with pytest.raises(InvalidInput, match="100 levels"):
            queue.add(too_deep)
    assert queue.count() == 2


def test_a_name_may_have_512_characters_of_any_width(queue):
    # Random, so that no index can compress it.
    longest = "".join(chr(0x20000 + 97 * byte) for byte in hashlib.shake_128(b"name").digest(512))
    queue.add(name=longest, type=longest, stage=longest, batch=longest, tags=[longest])
    with pytest.raises(InvalidInput, match=r"name.*512"):
        queue.add(name=longest + "x")
    assert queue.count(search=longest) == queue.count(name="?" * 512) == queue.count(name="*?" * 512) == 1
    assert drain(queue, name=longest, tags=longest) == [longest]


def test_an_item_may_have_64_tags(queue):
    tags = [f"tag {number}" for number in range(65)]
    assert queue.add(tags=tags[:64]).tags == tags[:64]
    with pytest.raises(InvalidInput, match=r"tags.*64"):
        queue.add(tags=tags)
    assert queue.count(tags=tags[:64]) == 1


def test_a_page_may_have_10000_items(queue):
    queue.add()
    assert len(queue.find(limit=10_000)) == len(queue.take_many(10_000)) == 1
    with pytest.raises(InvalidInput, match=r"limit.*10,?000"):
        queue.find(limit=10_001)
    with pytest.raises(InvalidInput, match=r"10,?000"):
        queue.take_many(10_001)


def test_an_error_text_is_cut_or_escaped_and_never_refused(queue):
    class Unprintable:
        def __str__(self):
            raise RuntimeError

    queue.add_many([{}] * 4)
    cut = queue.take().fail(f"start {'x' * 5 * MIB} end").error
    assert (cut[:6], cut[-4:], len(cut) <= 65_536) == ("start ", " end", True)
    assert queue.take().fail("a\0b\ud800c").error == r"a\x00b\ud800c"
    assert queue.take().fail("").status == "failed_application"
    assert queue.take().fail(Unprintable()).status == "failed_application"
