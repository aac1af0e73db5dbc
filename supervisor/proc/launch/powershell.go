package launch

// powerShellArgs run the script in scriptVar. PowerShell goes on after a program fails, and then exits 0 or 1 whatever the
// code was. So its own parser finds each statement that ends a line, and a test of that statement's outcome is put after it.
// There is no double quote here, which Windows PowerShell would drop.
var powerShellArgs = []string{"-NoLogo", "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-Command",
	`$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue'; ` +
		`. (& { ` +
		`$text = $env:` + scriptVar + ` + [char]10; $env:` + scriptVar + ` = $null; ` +
		`$test = '; if (-not $? -or $LASTEXITCODE) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }'; ` +
		`$ends = [scriptblock]::Create($text).Ast.FindAll({ $args[0].Parent.Statements -contains $args[0] }, $true) | ` +
		`ForEach-Object { $_.Extent.EndOffset } | Where-Object { $text.Substring($_) -match '^[ \t;]*(#.*)?\r?\n' }; ` +
		`$ends | Sort-Object -Descending -Unique | ForEach-Object { $text = $text.Insert($_, $test) }; ` +
		`[scriptblock]::Create($text) }); exit $LASTEXITCODE`,
}
