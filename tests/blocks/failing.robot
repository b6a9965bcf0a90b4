*** Settings ***
Library    worktray.blocks.Keywords    ${URL}
Library    failing_keywords.py
Task Setup    Take


*** Tasks ***
Passes without reporting
    No Operation

Fails
    Fail    SAP is down

Raises a business error
    Refuse    No such vendor

Reports in its teardown
    Fail    The report could not be printed
    [Teardown]    Modify Task    ${GOT.task_guid}    status=Success

Hangs
    Hang

Meets a locked database
    Meet A Lock

Is stopped
    Press Ctrl C


*** Keywords ***
Take
    ${got} =    Get Task From Queue    tasks
    Set Task Variable    ${GOT}    ${got}

Hang
    [Timeout]    1 millisecond
    Sleep    1 minute
