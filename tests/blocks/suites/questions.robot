*** Settings ***
Library    worktray.blocks.Keywords    ${URL}


*** Variables ***
${PAYMENTS}    ${0}


*** Test Cases ***
A task waits for an answer and an approval, and pays once
    Create Queue    questions
    ${added} =    Add Task    questions    parameters=\${not a variable}=1
    ${id} =    Set Variable    ${added.task_guid}
    ${got} =    Get Task From Queue    questions
    Run Once    ${id}    pay    Pay    ${got.parameters}
    Ask For Answer    ${id}    account    form={"type": "string"}    timeout=3 days
    Send Answer    ${id}    account    DE-1
    Get Task From Queue    questions
    ${answer} =    Get Answer    ${id}    account
    Should Be Equal    ${answer.value}    DE-1
    Ask Approval    ${id}    amount    Pay?    of=finance
    ${approval} =    Get Approval    ${id}    amount
    Should Not Be True    ${approval.found}
    Run Keyword And Expect Error    *needs a reason*    Reject Item    ${id}    ${EMPTY}
    Modify Task    ${id}    status=New    force=True
    Get Task From Queue    questions
    ${again} =    Run Once    ${id}    pay    Pay    other
    Should Be Equal    ${again.result}    paid ${got.parameters}
    Should Be Equal    ${PAYMENTS}    ${1}
    Modify Task    ${id}    status=Success

A keyword may say that it has not done its step
    Add Task    questions
    ${got} =    Get Task From Queue    questions
    Run Keyword And Expect Error    NotDone: down    Run Once    ${got.task_guid}    pay    Fail    NotDone: down
    Run Keyword And Expect Error    BusinessError    Run Once    ${got.task_guid}    pay    Fail    BusinessError
    ${ran} =    Run Once    ${got.task_guid}    pay    Set Variable    paid
    Should Be Equal    ${ran.result}    paid
    Modify Task    ${got.task_guid}    status=Success

Any other failure leaves the step open
    Add Task    questions
    ${got} =    Get Task From Queue    questions
    ${id} =    Set Variable    ${got.task_guid}
    Remember    ${id}    read    Set Variable    120
    Run Keyword And Expect Error    down    Run Once    ${id}    pay    Fail    down    check=Set Variable
    Run Keyword And Expect Error    *never finished*    Run Once    ${id}    pay    Pay    twice
    Modify Task    ${id}    status=Success

A step inside a step does not speak for it
    Add Task    questions
    ${got} =    Get Task From Queue    questions
    ${id} =    Set Variable    ${got.task_guid}
    Run Keyword And Expect Error    NotDone    Run Once    ${id}    pay    Run Once    ${id}    mail    Fail    NotDone
    Run Keyword And Expect Error    *never finished*    Run Once    ${id}    pay    Pay    twice
    Modify Task    ${id}    status=Success

A keyword that times out leaves its step open
    Add Task    questions
    ${got} =    Get Task From Queue    questions
    Set Test Variable    ${id}    ${got.task_guid}
    [Teardown]    Time Out And Check


*** Keywords ***
Pay
    [Arguments]    ${what}
    Set Suite Variable    ${PAYMENTS}    ${PAYMENTS + 1}
    RETURN    paid ${what}

Hang
    [Timeout]    0.05s
    Sleep    20s

Time Out And Check
    Run Keyword And Expect Error    *timeout*    Run Once    ${id}    pay    Hang
    ${read} =    Get Task From Queue    questions    task_guid=${id}    take_to_work=False
    Should Start With    ${read.task_object.error}    It stopped inside the step 'pay'
