package config

import (
	"os"
	"slices"
)

// Credentials names the variables that hold sezwho's own secrets: serve needs them, and no agent may have them.
func (c Config) Credentials() (names []string) {
	for _, channel := range c.Alarms.Channels {
		names = append(names, channel.Variable)
	}
	for _, inbox := range c.Inboxes {
		names = append(names, inbox.TokenVariable)
	}
	os.Expand(c.Heartbeat.URL, func(name string) string {
		names = append(names, name)
		return ""
	})
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}
