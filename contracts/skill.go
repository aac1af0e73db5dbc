package contracts

// Skill is what `skill --json` prints.
type Skill struct {
	Text string `json:"text"`
}

// InstalledSkill is what `skill install --json` prints. Kept names where the
// files that it replaced are now.
type InstalledSkill struct {
	Dir  string   `json:"dir"`
	Kept []string `json:"kept"`
}
