package project

import (
	"sezwho/internal/proc"
)

// Environ is the environment for agents, setup and checks. It lacks the variables that hold sezwho's own credentials.
func (p *Project) Environ() []string {
	env := proc.Environ()
	for _, name := range p.Config.Credentials() {
		env = proc.Unsetenv(env, name)
	}
	return env
}
