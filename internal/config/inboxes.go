package config

import "sezwho/internal/model"

// Inbox is a source of outside items.
type Inbox struct{}

// inboxes runs once the rest of the file is read.
func (d *decoder) inboxes(value, *Config) map[model.InboxName]Inbox { return nil }
