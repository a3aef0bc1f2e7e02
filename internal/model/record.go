package model

// Record is the state of a subject that needs no index of its own.
type Record interface {
	Fold(Event) error
	// Active reports whether it belongs in the list of its noun, which each round reads.
	Active() bool
}

// NewRecord returns a subject's state before any event, or nil if that is no Record.
func NewRecord(subject Subject) Record {
	switch noun, id := subject.Split(); noun {
	case ScheduleNoun:
		return &Schedule{Name: ScheduleName(id)}
	case SlotNoun:
		return &Firing{}
	case OrderNoun:
		return &Order{ID: OrderID(id)}
	case JobNoun:
		return &Job{Name: JobName(id)}
	case MachineNoun:
		return &Trust{}
	case StopNoun:
		return &Stops{}
	default:
		return nil
	}
}
