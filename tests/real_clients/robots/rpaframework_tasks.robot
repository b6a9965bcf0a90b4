*** Settings ***
Library     OperatingSystem
Library     RPA.Robocorp.WorkItems


*** Tasks ***
Produce
    ${amounts}=    Get Work Item Variable    amounts
    FOR    ${amount}    IN    @{amounts}
        IF    '${amount}' == '%{DIE_AT=}'    Evaluate    os._exit(9)
        IF    '${amount}' == '%{FAIL_AT=}'    Fail    the source is down
        IF    '${amount}' == '%{STOP_AT=}'    Evaluate    signal.raise_signal(signal.SIGINT)
        Create File    scan.txt    scan of ${amount}
        Create Output Work Item
        Set Work Item Variable    amount    ${amount}
        Add Work Item File    scan.txt
        Save Work Item
    END

Consume
    For Each Input Work Item    Pay

Ignore
    Run Keyword And Ignore Error    For Each Input Work Item    Fail    the bank is down


*** Keywords ***
Pay
    ${amount}=    Get Work Item Variable    amount
    IF    ${amount} < 0
        Release Input Work Item    FAILED    BUSINESS    AMOUNT    not positive
        RETURN
    END
    ${path}=    Get Work Item File    scan.txt
    ${text}=    Get File    ${path}
    Set Work Item Variable    read    ${text}
    Remove Work Item File    scan.txt
    Save Work Item
