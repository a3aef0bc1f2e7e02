package model

// Profile is a named way to run an agent.
type Profile struct {
	// Program is empty for a Command, and where the profile's name is the program's.
	// Which programs exist is for package agent to say.
	Program string `json:"program,omitempty"`
	// Command is a shell command to run in place of a program.
	Command string `json:"command,omitempty"`
	// Path is the program's executable, if that is not its usual name on PATH.
	Path  string   `json:"path,omitempty"`
	Model string   `json:"model,omitempty"`
	Args  []string `json:"args,omitempty"`
	// Env holds NAME=value, with each $VAR yet to be expanded.
	Env []string `json:"env,omitempty"`
	// Pool names a pool, and Fallback another profile.
	Pool      string `json:"pool,omitempty"`
	Fallback  string `json:"fallback,omitempty"`
	NoNetwork bool   `json:"no_network,omitempty"`
	// Context is the size of the model's context in tokens, which bounds its briefs. Zero means ample.
	Context int `json:"context,omitempty"`
	// Budget bounds one run. Its time overrides the project's timeout.
	Budget Allowance `json:"budget,omitzero"`
	Price  *Price    `json:"price,omitempty"`
	// Grants say what its runs may ask of sezwho, beyond their own task.
	Grants []Grant `json:"grants,omitempty"`
	// Workspace is a folder that its runs work in and that outlives them. Publish is where its grant to publish sends that.
	Workspace string `json:"workspace,omitempty"`
	Publish   Mirror `json:"publish,omitzero"`
	// Subscription is what the operator is charged, in USD a month.
	Subscription *float64 `json:"subscription,omitempty"`
}
