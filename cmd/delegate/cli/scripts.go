package cli

import (
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// The scripts never evaluate what they are given, for it holds users' text.
const (
	bashScript = `# delegate's completion for bash. In ~/.bashrc: eval "$(delegate completion bash)"
_delegate() {
	local line word=${COMP_WORDS[COMP_CWORD]}
	[[ $word == = ]] && word=
	COMPREPLY=()
	while IFS= read -r line; do
		case $line in
		:files) compopt -o default 2>/dev/null ;;
		:dirs) compopt -o dirnames 2>/dev/null ;;
		*) COMPREPLY+=("${line%%$'\t'*}") ;;
		esac
	done < <("${1/#\~\//$HOME/}" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$word" 2>/dev/null)
}
complete -o nosort -F _delegate delegate 2>/dev/null || complete -F _delegate delegate
`
	zshScript = `#compdef delegate
# delegate's completion for zsh. In ~/.zshrc, after compinit: source <(delegate completion zsh)
_delegate() {
	local line
	local -a offers
	for line in "${(@f)$("${words[1]/#\~\//$HOME/}" __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)}"; do
		case $line in
		:files) compset -P 1 '--*='; _files; return ;;
		:dirs) compset -P 1 '--*='; _files -/; return ;;
		*$'\t') offers+=("${${line%$'\t'}//:/\\:}") ;;
		?*) offers+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}") ;;
		esac
	done
	_describe -V delegate offers
}
if [[ $funcstack[1] == _delegate ]]; then _delegate "$@"; else compdef _delegate delegate; fi
`
	fishScript = `# delegate's completion for fish. In config.fish: delegate completion fish | source
function __delegate_complete
	set -l word (commandline -ct)
	for line in (delegate __complete (commandline -opc)[2..] "$word" 2>/dev/null)
		switch $line
		case :files
			set -l flag (string match -r -- '^--[^=]*=' "$word")
			printf '%s\n' "$flag"(__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$word"))
		case :dirs
			__fish_complete_directories "$word"
		case '*'
			printf '%s\n' $line
		end
	end
end
complete -c delegate -f -k -a '(__delegate_complete)'
`
	// Windows PowerShell garbles an argument that is empty or has quotes, so every release is given them in its way.
	// Where a completer offers nothing, PowerShell offers paths.
	powerShellScript = `# delegate's completion for PowerShell. In $PROFILE: delegate completion powershell | Out-String | Invoke-Expression
Register-ArgumentCompleter -Native -CommandName delegate, delegate.exe -ScriptBlock {
	param($word, $command, $cursor)
	$PSNativeCommandArgumentPassing = 'Legacy'
	$before = @($command.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor })
	$words = @(@($before | ForEach-Object { $_.Extent.Text }) + $word | ForEach-Object { '"' + ($_ -replace '["''\\\s]') + '"' })
	$encoding = [Console]::OutputEncoding
	try {
		[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)
		$lines = & $command.GetCommandName() __complete @words 2>$null
	} finally {
		[Console]::OutputEncoding = $encoding
	}
	foreach ($line in $lines) {
		$offer, $description = $line -split '\t', 2
		if ($offer -match '^[\w-][\w.=/-]*$') {
			[Management.Automation.CompletionResult]::new($offer, $offer, 'ParameterValue', "$description ")
		}
	}
}
`
)

// Script returns the completion script for a shell.
func Script(shell string) (string, error) {
	script := map[string]string{"bash": bashScript, "zsh": zshScript, "fish": fishScript, "powershell": powerShellScript}[shell]
	if script == "" {
		return "", contracts.Refusef("there is no completion for %q; give bash, zsh, fish or powershell", plaintext.Cut(shell, 60))
	}
	return script, nil
}
