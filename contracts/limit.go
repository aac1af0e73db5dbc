package contracts

// Login stands for a CLI's login, and holds no secret.
type Login struct {
	ID string `json:"id"`
	// Vars names the variables that chose it.
	Vars []string `json:"vars"`
}

// UsageLimit is a spent quota that a run has met. Model is null for the CLI's default.
type UsageLimit struct {
	Login    Login   `json:"login"`
	Model    *string `json:"model"`
	SeenAt   Time    `json:"seen_at"`
	ResetsAt *Time   `json:"resets_at"`
	// RunID is the run that met it, and Agent the name by which that run's agent was picked.
	RunID string  `json:"run_id"`
	Agent *string `json:"agent"`
}
