package model

// JobNoun is the subject of long work that sezwho watches and does not run.
const JobNoun Noun = "job"

// JobName names a job within its project.
type JobName string

// Subject is the subject of the job's events.
func (n JobName) Subject() Subject { return JobNoun.Subject(string(n)) }

// Job is a registered job.
type Job struct {
	Name JobName `json:"name"`
}

// Active implements Record.
func (*Job) Active() bool { return true }

// Fold applies the job's next event, as Task.Fold does.
func (*Job) Fold(Event) error { return nil }
