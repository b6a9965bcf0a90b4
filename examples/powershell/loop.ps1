. "$PSScriptRoot/common.ps1"

while ($json = worktray take invoices) {
    $item = $json | ConvertFrom-Json
    # Pay the invoice here.
    ConvertTo-AsciiJson @{ paid = $item.payload.amount; to = $item.payload.vendor } |
        worktray succeed $item.id --claim $item.claim --result -
    Assert-ExitCode
}
Assert-ExitCode 3 # nothing came
exit 0
