. "$PSScriptRoot/common.ps1"

$item = [Console]::In.ReadToEnd() | ConvertFrom-Json
if ($item.payload.amount -le 0) {
    [Console]::Error.WriteLine('the amount must be positive')
    exit 65
}
# Pay the invoice here.
ConvertTo-AsciiJson @{ paid = $item.payload.amount; to = $item.payload.vendor }
