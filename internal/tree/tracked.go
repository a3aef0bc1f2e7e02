package tree

import (
	"context"
	"errors"
	"strings"
)

// Tracked lists what git tracks under a folder, which need not be in a checkout.
func Tracked(ctx context.Context, dir string) ([]string, error) {
	names, err := call{dir: dir, args: []string{"ls-files", "-z"}}.fields(ctx)
	if failure, ok := errors.AsType[*gitError](err); ok && strings.Contains(failure.stderr, "not a git repository") {
		return nil, nil
	}
	return names, err
}
