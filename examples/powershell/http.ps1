$ErrorActionPreference = 'Stop'

function Send-Call($Path, $Arguments) {
    $request = @{
        Method      = 'Post'
        Uri         = "$env:WORKTRAY_URL/v1/$Path"
        Headers     = @{ Authorization = "Bearer $env:WORKTRAY_TOKEN" }
        ContentType = 'application/json'
        Body        = [Text.Encoding]::UTF8.GetBytes((ConvertTo-Json $Arguments -Depth 100))
    }
    foreach ($pause in 1, 2, 4, 8, 16, 32) {
        try { return Invoke-RestMethod @request }
        catch {
            $status = [int]$_.Exception.Response.StatusCode
            if ($status -in 400..499 -and $status -ne 429) { throw }
        }
        Start-Sleep $pause
    }
    Invoke-RestMethod @request
}

while ($item = Send-Call 'queues/invoices/take' @{ claim = [guid]::NewGuid().ToString(); wait = 30 }) {
    if ($item.payload.amount -gt 0) {
        # Pay the invoice here.
        Send-Call "items/$($item.id)/succeed" @{ claim = $item.claim; result = @{ paid = $item.payload.amount } }
    } else {
        Send-Call "items/$($item.id)/fail" @{ claim = $item.claim; error = 'The amount must be positive'; business = $true }
    }
}
