// Package job watches long work, such as training, that sezwho does not run itself.
package job

import (
	"context"

	"sezwho/internal/desk"
)

// Watch samples the jobs whose time has come, and sets their alarms.
func Watch(context.Context, *desk.Desk) error { return nil }
