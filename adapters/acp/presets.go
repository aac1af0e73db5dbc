package acp

// A Preset is an agent that can be named without a config file.
type Preset struct {
	// Name has only small letters, since it begins a run's id.
	Name, Label string
	// Command starts it. No word of it holds a space.
	Command string
	// State lists the folders under HOME that it writes to, for a confined run.
	State string
	// Tested is the version that the live tests drive. Without one, the preset has
	// never been run.
	Tested string
	// DirFlag opens one more folder to it, where the protocol cannot.
	DirFlag string
}

// Presets lists them all.
func Presets() []Preset {
	return []Preset{
		{"qwen", "Qwen Code", "qwen --acp", ".qwen", "0.24.4", "--include-directories"},
		{"auggie", "Auggie", "auggie --acp", ".augment", "", ""},
		{"cursor", "Cursor", "cursor-agent acp", ".cursor", "", ""},
		{"devin", "Devin", "devin acp", "", "", ""},
		{"droid", "Factory Droid", "droid exec --output-format acp", ".factory", "", ""},
		{"goose", "goose", "goose acp", ".config/goose .local/share/goose .local/state/goose", "", ""},
		{"grok", "Grok Build", "grok agent stdio", ".grok", "", ""},
		{"iflow", "iFlow", "iflow --experimental-acp", ".iflow", "", ""},
		{"junie", "Junie", "junie --acp=true", ".junie", "", ""},
		{"kilo", "Kilo", "kilo acp", ".config/kilo .cache/kilo .local/share/kilo .local/state/kilo", "", ""},
		{"kimi", "Kimi", "kimi acp", ".kimi", "", ""},
		{"kiro", "Kiro", "kiro-cli-chat acp", ".kiro", "", ""},
		{"qoder", "Qoder", "qodercli --acp", ".qoder", "", ""},
		{"trae", "Trae", "traecli acp serve", "", "", ""},
		{"vibe", "Mistral Vibe", "vibe-acp", ".vibe", "", ""},
		{"claudeacp", "Claude Code over ACP", "claude-agent-acp", ".claude", "", ""},
		{"codexacp", "Codex over ACP", "codex-acp", ".codex", "", ""},
		{"piacp", "Pi over ACP", "pi-acp", ".pi", "", ""},
	}
}
