*** Settings ***
Library    worktray.blocks.Keywords    ${URL}    lease=1 min 30 s    message_level=Debug
Suite Setup    Create Queue    tasks    is_work_item_name_unique=False    max_retries=1


*** Test Cases ***
Text is read as numbers, flags, times and words
    Add Task    tasks    name=007    parameters=42    priority=high    tags=eu;vip    deadline=01.05.2040 10:00:00
    Add Task    tasks    name=007    parameters=second    tags=eu
    ${read} =    Get Task From Queue    tasks    take_to_work=False    offset=1    task_status=New;Success
    Should Be Equal    ${read.parameters} ${read.task_object.status}    second New
    ${got} =    Get Task From Queue    tasks    task_name=0*    tag_filter=+eu;+vip    task_priority=High
    ...    created_later=01.01.2020 00:00:00    timeout=1.5    take_to_work=yes    task_status=${EMPTY}
    Should Be Equal    ${got.name}    007
    Should Be Equal    ${got.parameters}    42
    Modify Task    ${got.task_guid}    status=Failed (Application)    comment=SAP is down    force=False
    ${retry} =    Get Task From Queue    tasks    tag_filter=vip    take_to_work=False
    ...    task_status=New
    Should Be Equal    ${retry.task_object.attempt}    ${2}
    Delete Task    ${retry.task_guid}

The parameter object is overwritten in place
    &{row} =    Create Dictionary    amount=120
    @{table} =    Create List    ${row}
    Add Task    tasks    name=table    parameters=${table}
    @{target} =    Create List    old
    Get Task From Queue    tasks    task_name=table    parameter_object=${target}    overwrite_parameter_object=True
    Should Be Equal    ${target}    ${table}

Times may be written as in Robot Framework
    Add Task    tasks    name=later    postpone=1 hour    deadline=20400501
    FOR    ${timeout}    IN    1 millisecond    00:00:00.001    0.001s
        ${none} =    Get Task From Queue    tasks    task_name=later    timeout=${timeout}    error_on_no_tasks=False
        Should Be Empty    ${none.task_object}
    END
    Run Keyword And Expect Error    InvalidInput: deadline:*    Add Task    tasks    deadline=10:00:00

Errors fail the keyword unless they are ignored
    ${none} =    Get Task From Queue    tasks    task_name=none    error_on_no_tasks=False
    Should Be Empty    ${none.task_object}
    Run Keyword And Expect Error    ItemNotFound: Task not found*
    ...    Get Task From Queue    tasks    task_name=none    error_on_no_tasks=True
    FOR    ${argument}    IN    offset    timeout    take_to_work    created_later    task_priority
        &{bad} =    Create Dictionary    ${argument}=bad
        ${got} =    Get Task From Queue    tasks    &{bad}    error_handling_level=Ignore
        Should Start With    ${got.error_text}    InvalidInput: ${argument}:
    END
