"""The error handling level and the message level, which every block has."""

import inspect
import subprocess
import sys

import pytest

import worktray
from worktray import InvalidInput, QueueNotFound
from worktray.blocks import Start
from worktray.blocks.log_lines import MessageLevel, report_inputs
from worktray.model import hiding

BLOCKS = [name for name, member in inspect.getmembers(Start, inspect.isfunction) if name[0] != "_" and name != "close"]


@pytest.fixture
def tray(alone):
    return alone.tray


@pytest.mark.parametrize("name", BLOCKS)
def test_every_block_has_both_levels(alone, name):
    signature = inspect.signature(getattr(alone, name))
    assert [str(each) for each in signature.parameters.values()][-2:] == [
        "error_handling_level: str = 'Default'",
        "message_level: str = 'Default'",
    ]


@pytest.mark.parametrize("name", BLOCKS)
def test_ignore_gives_empty_outputs_with_the_error(alone, name, caplog):
    block = getattr(alone, name)
    signature = inspect.signature(block)
    required = [each for each in signature.parameters.values() if each.default is each.empty]
    bad = [[] for each in required if each.kind is not each.KEYWORD_ONLY]
    named = {each.name: [] for each in required if each.kind is each.KEYWORD_ONLY}
    with pytest.raises(InvalidInput) as raised:
        block(*bad, **named)
    assert str(raised.value).startswith(f"{next(iter(signature.parameters))}: ")
    ignored = block(*bad, **named, error_handling_level="Ignore", message_level="Debug")
    assert ignored == signature.return_annotation(error_text=f"InvalidInput: {raised.value}")
    assert not any(getattr(ignored, field) for field in ignored.__struct_fields__ if field != "error_text")
    assert caplog.messages == [f"{name} failed: {ignored.error_text!r}"]


@pytest.mark.parametrize(
    ("of_start", "of_block", "ignores"),
    [
        (None, None, False),
        ("Default", "Default", False),
        ("Handle", "ignore", True),
        ("IGNORE", None, True),
        ("Ignore", "default", True),
        ("Ignore", "Handle", False),
    ],
)
def test_default_is_the_error_handling_level_of_start(tray, of_start, of_block, ignores):
    robot = Start(tray, **{"error_handling_level": of_start} if of_start else {})
    options = {"error_handling_level": of_block} if of_block else {}
    if ignores:
        assert robot.add_task("missing", **options).error_text.startswith("QueueNotFound: ")
    else:
        with pytest.raises(QueueNotFound):
            robot.add_task("missing", **options)


@pytest.mark.parametrize(
    ("of_start", "of_block", "lines"),
    [(None, None, 0), ("Debug", None, 1), ("detailed", "Default", 2), ("Detailed", "Release", 0), (None, "DEBUG", 1)],
)
def test_default_is_the_message_level_of_start(tray, caplog, of_start, of_block, lines):
    robot = Start(tray, **{"message_level": of_start} if of_start else {})
    robot.add_task("invoices", **{"message_level": of_block} if of_block else {})
    assert [record.name for record in caplog.records] == ["worktray.blocks"] * lines


def test_debug_shows_no_content_and_detailed_shows_inputs_and_outputs_on_short_single_lines(alone, caplog):
    guid = alone.add_task("invoices", parameters="100%s\n" + "x" * 9000).task_guid
    alone.get_task_from_queue("invoices", take_to_work=False, message_level="Debug")
    alone.get_task_from_queue("invoices", take_to_work=False, message_level="Detailed")
    debug, inputs, outputs = caplog.messages
    assert debug == f"get_task_from_queue gives task_guid={guid!r}"
    assert inputs == "get_task_from_queue takes queue='invoices', take_to_work=False"
    assert outputs.startswith(f"{debug}, name='', parameters='100%s\\nxxx")
    assert len(outputs) < 5000


def test_an_error_that_is_raised_is_told_too_unless_the_level_is_release(alone, caplog):
    for level in ["Release", "Debug"]:
        with pytest.raises(QueueNotFound):
            alone.add_task("missing", message_level=level)
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(("set_up", "prefix"), [("pass", ""), ("logging.basicConfig()", "INFO:worktray.blocks:")])
def test_messages_are_seen_once_whether_or_not_logging_is_set_up(set_up, prefix):
    script = f"""if True:
        import logging
        from worktray.blocks import Start
        {set_up}
        with Start(":memory:", message_level="Debug") as robot:
            robot.create_message_queue("in")
    """
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (ran.stdout, ran.stderr) == ("", f"{prefix}create_message_queue is done\n")


def test_an_unknown_level_lists_the_known_ones_and_runs_nothing(tray):
    for level, known in [("error_handling_level", "Default, Ignore, Handle"), ("message_level", "Debug, Detailed")]:
        with pytest.raises(InvalidInput, match=f"^{level}: .*{known}"):
            Start(tray, **{level: "Loud"})
        with pytest.raises(InvalidInput, match=f"^{level}: .*{known}"):
            Start(tray).add_task("invoices", **{level: "Loud"})
        assert known in Start(tray, error_handling_level="Ignore").add_task("invoices", **{level: "Loud"}).error_text
    assert tray.queue("invoices").count() == 0


def test_ignore_hides_neither_a_misspelt_parameter_nor_a_start_that_cannot_connect(tray, tmp_path):
    with pytest.raises(InvalidInput, match="Did you mean 'tag_filter'"):
        Start(tray, error_handling_level="Ignore").get_task_from_queue("invoices", tagfilter="eu")
    with pytest.raises(worktray.Error):
        Start(tmp_path / "missing" / "work.db", error_handling_level="Ignore")


def test_a_long_input_is_cut_only_once_its_secrets_are_hidden(caplog):
    hiding.remember(token := "tiger" * 200)
    report_inputs("Post", {"body": "x" * 900 + token + "x" * 600 + token}, MessageLevel.DETAILED)
    assert (caplog.text.count("[secret]"), "tiger" in caplog.text) == (2, False)
