$ErrorActionPreference = 'Stop'

function ConvertTo-AsciiJson($Value) {
    $json = ConvertTo-Json $Value -Depth 100 -Compress
    [regex]::Replace($json, '[^ -~]', { '\u{0:x4}' -f [int][char]$args[0].Value })
}

# PowerShell does not stop for a program that fails. Call this after each.
function Assert-ExitCode($Expected = 0) {
    if ($LASTEXITCODE -ne $Expected) { throw "A program exited with $LASTEXITCODE." }
}
