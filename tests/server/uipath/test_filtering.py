from urllib.parse import urlencode

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import worktray
from worktray import InvalidInput
from worktray.model.access import Caller
from worktray.protocol.operations.items import Find
from worktray.protocol.operations.queues import ListQueues
from worktray.server.uipath.filtering import ANY_TEST, parse_filter
from worktray.server.uipath.narrowing import Narrowing
from worktray.server.uipath.options import FOR_LISTS, ITEMS, read_options
from worktray.server.uipath.shapes import item_shape

names = st.sampled_from(list(ITEMS.fields))
texts = st.text("ab*?\\ '\0", max_size=3).map(lambda text: "'{}'".format(text.replace("'", "''")))
times = st.sampled_from(["2020-01-01", "0001-01-01T00:00+23:00", "9999-12-31T23:59:59-23:00", "2027-13-01"])
numbers = st.integers(-1, 9).map(str) | st.just("9" * 18)
words = st.sampled_from(["null", "true", "'New'", "'Failed'", "'Retried'", "'Abandoned'", "'Deleted'", "'High'"])
literals = texts | times | numbers | words
pieces = names | literals | st.sampled_from([*ANY_TEST, "and", "or", "not", "in", "(", ")", ",", "'"]) | st.text()
orders = st.sampled_from(["eq", "ne", "gt", "ge", "lt", "le"])
comparisons = st.one_of(
    st.builds("{} {} {}".format, names, orders, literals),
    st.builds("{} {} {}".format, st.sampled_from(["Id", "QueueDefinitionId"]), orders, numbers),
    st.builds("{} {} {}".format, st.sampled_from(["CreationTime", "EndProcessing"]), orders, times),
    st.builds("Status eq {}".format, words),
    st.builds("Reference eq {}".format, texts),
    st.builds("{}(Reference,{})".format, st.sampled_from(["startswith", "endswith", "contains"]), texts),
)
filters = st.recursive(
    comparisons,
    lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or", "and not"]), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def call():
    with worktray.connect(":memory:") as tray:
        for name in ("a", "b"):
            queue = tray.create_queue(name, max_retries=1)
            queue.add_many({"name": each} for each in ("a", "ab", "a*", "b\\", "a b", "?", None))
            queue.take().fail("down")
            queue.take().fail("down")
            queue.take().abandon("gone")
        yield lambda operation: tray._link.backend.engine.call(operation, Caller("test"))


@settings(max_examples=600)
@given(filters | st.lists(pieces, max_size=8).map(" ".join))
@example("not " * 2000 + "Id eq 1")
@example("(" * 4000 + "Id eq 1" + ")" * 4000)
@example("Reference eq '" + "a'a''" * 1500)
@example("Id eq " + "9" * 5000)
def test_any_text_is_refused_or_finds_the_same_items_through_the_engines_filters(call, text):
    try:
        condition = parse_filter(text, ITEMS.fields)
    except InvalidInput:
        return
    queues = call(ListQueues())
    narrowing = Narrowing(condition)

    def found(among, **filters):
        return [item_shape(item, queue) for queue in among for item in call(Find(queue=queue.id, **filters)).items]

    narrowed = found(narrowing.queues(queues), **narrowing.filters)
    kept = narrowed if narrowing.is_exact else list(filter(condition.holds, narrowed))
    assert kept == list(filter(condition.holds, found(queues, all_attempts=True)))


@given(st.dictionaries(st.sampled_from(FOR_LISTS), pieces).map(lambda values: urlencode(values).encode()) | st.binary())
def test_any_query_is_refused_or_read(query):
    try:
        options = read_options(query, ITEMS, FOR_LISTS, is_from_sdk=True)
    except InvalidInput:
        return
    assert options.skip >= 0
