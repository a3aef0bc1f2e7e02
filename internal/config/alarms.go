package config

// Alarms says where alarms go.
type Alarms struct{}

func (d *decoder) alarms(value) Alarms { return Alarms{} }
