package model

// Grant lets a run ask sezwho for something that is otherwise the operator's.
type Grant string

// The grants.
const (
	MayAdd     Grant = "add"
	MayJob     Grant = "job"
	MayPublish Grant = "publish"
	MayReply   Grant = "reply"
)
