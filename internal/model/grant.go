package model

// Grant lets a run ask sezwho for something that is otherwise the operator's. Any but these names one of the settings' commands.
type Grant string

// The grants.
const (
	MayAdd     Grant = "add"
	MayJob     Grant = "job"
	MayPublish Grant = "publish"
	MayReply   Grant = "reply"
)

// Grants lists those that are built in.
func Grants() []Grant { return []Grant{MayAdd, MayJob, MayPublish, MayReply} }

// Mirror says where a lasting workspace is published. Empty names mean the defaults.
type Mirror struct {
	// From is a folder of the workspace.
	From   string `json:"from,omitempty"`
	Remote string `json:"remote,omitempty"`
	Branch string `json:"branch,omitempty"`
}
