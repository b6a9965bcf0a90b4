import pytest

from worktray import InvalidInput


def names(queue, order, **more):
    return "".join(item.name for item in queue.find(order=order, **more))


def test_a_payloads_numbers_sort_by_value_before_its_texts_and_missing_ones_come_last(queue):
    key = 'Net "€"'
    values = {"a": 100, "b": "Pear", "c": None, "d": "9.50", "e": -2.5, "f": "apple"}
    queue.add_many([{"name": "g", "payload": [1]}, *({"name": n, "payload": {key: v}} for n, v in values.items())])
    assert names(queue, f"payload.{key}") == "edafbgc"
    assert names(queue, f"-payload.{key}") == "adebfcg"
    assert names(queue, f"payload.{key}", offset=1, limit=2, status="new") == "da"


def test_items_sort_by_their_fields_and_by_their_last_change(queue, clock):
    first = queue.add(name="b", deadline="2040-01-02")
    queue.add(name="C", deadline="2040-01-01")
    queue.take(id=queue.add(name="a").id).fail("It broke")
    clock.advance(5)
    first.update(stage="checked")
    orders = {"name": "abC", "-name": "Cba", "deadline": "Cba", "-deadline": "bCa", "status": "abC", "error": "abC"}
    assert {order: names(queue, order) for order in orders} == orders
    assert names(queue, "-changed") == "baC"
    with pytest.raises(InvalidInput, match=r"order: '-newest' is not one of .* payload\.KEY"):
        queue.find(order="-newest")


def test_a_search_finds_an_amount_whose_trailing_zeros_were_not_stored(queue):
    queue.add_many(
        {"name": name, "payload": {"Amount": n}} for name, n in zip("abcde", (1763.6, 1763.65, 5, 5.0, 15), strict=True)
    )
    assert (names(queue, "name", search="1763.60"), names(queue, "name", search="5.00")) == ("a", "cd")
