*** Settings ***
Library    worktray.blocks.Keywords    ${URL}

*** Tasks ***
Log in
    ${url}=    Get Asset    url
    ${key}=    Get Asset    key
    ${login}=    Get Asset    erp
    Length Should Be    ${login}[password]    12
    Log    Sending ${login}[password] to ${url}
    ${header}=    Set Variable    Bearer ${key}
    ${got}=    Pick Work Item    tasks
    Run Once    ${got.work_item_id}    login    Length Should Be    ${login}[password]    12
    IF    True
        Fail    ${login}[password] is wrong
    END
