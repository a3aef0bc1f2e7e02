package config

// Wake is what a schedule's run is to do.
type Wake struct {
	Agent, Prompt string
}

func (d *decoder) wakeKeys(w *Wake) []key {
	return []key{{"agent", into(&w.Agent, d.word)}, {"prompt", into(&w.Prompt, d.text)}}
}

// checkWake runs once the whole file is read.
func (d *decoder) checkWake(value, *Config, *Wake) {}

// commands reads the named commands that a profile may be granted.
func (d *decoder) commands(value) map[string]string { return nil }
