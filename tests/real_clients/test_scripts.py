"""Plain Python scripts, where no task runner says how the run ended."""

import pytest

IMPORTS = {
    "robocorp": "from robocorp.workitems import inputs, outputs",
    "rpaframework": "from RPA.Robocorp.WorkItems import WorkItems; library = WorkItems()",
}


@pytest.fixture
def script(robot):
    return lambda client, code, **options: robot(client, "-c", f"{IMPORTS[client]}\n{code}", **options)


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("client", "code", "status"),
    [
        ("robocorp", "inputs.current.done()", "success"),
        ("robocorp", "inputs.current", "abandoned"),
        ("robocorp", "with inputs.current: raise KeyboardInterrupt", "abandoned"),
        ("robocorp", "with inputs.current: 1 / 0", "failed_application"),
        ("robocorp", "for item in inputs: break", "abandoned"),
        ("robocorp", "for item in inputs: 1 / 0", "failed_application"),
        ("robocorp", "for item in inputs: raise KeyboardInterrupt", "abandoned"),
        ("robocorp", "for item in inputs: break\nfor item in inputs: pass\nexit(1)", "failed_application"),
        ("robocorp", "loop = iter(inputs); next(loop)", "abandoned"),
        ("rpaframework", "library.get_input_work_item()", "abandoned"),
        ("rpaframework", "library.for_each_input_work_item(lambda: None)", "success"),
        ("rpaframework", "library.for_each_input_work_item(lambda: 1 / 0)", "abandoned"),
        (
            "rpaframework",
            "library.get_input_work_item(); library.release_input_work_item('FAILED')",
            "failed_application",
        ),
    ],
)
def test_only_a_known_success_is_reported_as_one(script, queues, client, code, status):
    seed = queues[0].add({})
    script(client, code, status=None)
    assert seed.refresh().status == status


@pytest.mark.on("server")
@pytest.mark.parametrize(
    ("client", "begin"),
    [
        ("robocorp", "inputs.current.done(); output = outputs.create(save=False)"),
        (
            "rpaframework",
            "library.get_input_work_item(); output = library.create_output_work_item()\n"
            "library.release_input_work_item('DONE')",
        ),
    ],
)
def test_an_output_saved_after_its_inputs_release_is_kept(script, queues, client, begin):
    seeds, invoices = queues
    seeds.add_many([{"payload": {}}] * 2)
    code = f"{begin}\noutput.payload = [1]; output.add_file('uipath_robot.py'); output.save()\n"
    script(client, code)
    script(client, f"{code}import os; os._exit(9)", status=9)
    assert [(item.status, item.payload, item.files()) for item in invoices.scan()] == [
        ("new", [1], ["uipath_robot.py"]),
        ("postponed", [1], ["uipath_robot.py"]),
    ]


@pytest.mark.on("sqlite")
@pytest.mark.parametrize(
    ("client", "begin"),
    [
        ("robocorp", "output = outputs.create(save=False)"),
        ("rpaframework", "library.get_input_work_item(); output = library.create_output_work_item()"),
    ],
)
def test_an_output_whose_file_could_not_be_read_is_not_handed_on(script, queues, client, begin):
    seeds, invoices = queues
    seeds.add({})
    vanishing = "import os; output.add_file('uipath_robot.py'); os.remove('uipath_robot.py'); output.save()"
    script(client, f"{begin}\n{vanishing}", status=1)
    (output,) = invoices.scan()
    assert output.draft
    assert "lacks files" in output.remarks


@pytest.mark.on("sqlite")
def test_an_empty_queue_raises_each_librarys_own_exception(script):
    assert "robocorp.workitems._exceptions.EmptyQueue" in script("robocorp", "inputs.current", status=1).stderr
    assert script("rpaframework", "print(library.for_each_input_work_item(print))").stdout.strip() == "[]"
