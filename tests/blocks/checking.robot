*** Settings ***
Library    worktray.blocks.Keywords    ${URL}


*** Tasks ***
The check finds the payment
    ${got} =    Get Task From Queue    invoices
    ${read} =    Remember    ${got.task_guid}    read    Fail
    ${found} =    Run Once    ${got.task_guid}    pay    Fail    R-${read.result}    check=Set Variable
    Should Be Equal    ${found.result}    R-120
    Modify Task    ${got.task_guid}    status=Success

The check finds that nothing was paid
    ${got} =    Get Task From Queue    invoices
    Run Once    ${got.task_guid}    pay    Set Variable    NotDone: no such payment    check=Fail
    Modify Task    ${got.task_guid}    status=Success
