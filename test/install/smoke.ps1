# What a user does first, with the delegate that is on PATH. It needs only PowerShell 7 and git, on any system.
$ErrorActionPreference = 'Stop'
$PSNativeCommandUseErrorActionPreference = $true

function Expect($what, $got, $want) {
	if ("$got" -cne $want) { throw "${what}: got '$got', want '$want'" }
}

function Complete($line) { (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText }

$root = Join-Path ([IO.Path]::GetTempPath()) "delegate smoke $PID"
$env:DELEGATE_RUNS_DIR = Join-Path $root runs
$env:XDG_STATE_HOME = Join-Path $root state
$pwsh = (Get-Process -Id $PID).Path
git init -q (Join-Path $root project)
Push-Location (Join-Path $root project)
Set-Content README.md '# Project'
git add README.md
git -c user.name=test -c user.email=test@example.invalid commit -qm first

$id = (delegate start -H exec --space --verify 'git status' -- $pwsh -NoProfile -Command 'Set-Content greeting.txt hello' | ConvertFrom-Json).run_id
delegate wait $id --timeout 120
delegate apply $id
Expect 'the applied file' (Get-Content greeting.txt) hello

$slow = (delegate start -H exec -- $pwsh -NoProfile -Command 'Start-Sleep 600' | ConvertFrom-Json).run_id
delegate cancel $slow
Expect 'the cancelled run' (delegate collect $slow --json | ConvertFrom-Json).status abandoned

delegate completion powershell | Out-String | Invoke-Expression
Expect 'a command' (Complete 'delegate colle') collect
Expect 'an empty word' (Complete 'delegate completion ') 'bash zsh fish powershell'
Expect 'a flag' (Complete 'delegate start --sandb') '--sandbox'
Expect 'a value' (Complete 'delegate start -t ''a "b\'' -t "$(throw)" -H gem') gemini
Expect 'a joined value' (Complete 'delegate start --harness=openc') '--harness=opencode'
Expect 'an id' (Complete "delegate logs $($id.Substring(0, $id.Length - 1))") $id
Expect 'a file' (Split-Path -Leaf (Complete 'delegate start --task-file READ')) README.md

Pop-Location
Write-Output 'smoke: ok'
