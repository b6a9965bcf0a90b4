*** Settings ***
Library    worktray.blocks.Keywords    ${URL}

*** Tasks ***
Works on an account in order
    Add Task    invoices    name=open    sequence=17
    Add Task    invoices    name=pay    sequence=17    priority=High
    ${first}=    Get Task From Queue    invoices
    ${none}=    Get Task From Queue    invoices
    Should Be Equal    ${first.name}    open
    Should Be Empty    ${none.task_guid}
    Modify Task    ${first.task_guid}    status=Success
