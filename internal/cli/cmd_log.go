package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/project"
	"sezwho/internal/run"
)

func (a *app) log() *cobra.Command {
	var follow, checks, brief bool
	c := &cobra.Command{
		Use:   "log RUN",
		Short: "Print all that a run's agent printed",
		Long: `Print a run's whole log. A task's id stands for its latest run. A pipe gets the
exact bytes; on a terminal, control characters are spelled out.`,
		Example: `  sezwho log r7m2xcwd
  sezwho log k3f9qa --follow
  sezwho log k3f9qa --checks`,
		Args: wants(1, 1, "one run's or task's id"),
		RunE: a.atDesk(func(ctx context.Context, d *desk.Desk, args []string) error {
			id, logs, err := findLogs(ctx, d, args[0], checks)
			if err != nil {
				return err
			}
			from, to := io.Pipe()
			defer func() { _ = from.Close() }()
			go func() {
				switch {
				case checks:
					to.CloseWithError(copyCheckLogs(to, logs))
				case brief:
					to.CloseWithError(copyLog(ctx, d, id, to, filepath.Join(logs, project.BriefFile), false))
				default:
					to.CloseWithError(copyLog(ctx, d, id, to, d.AgentLog(id), follow))
				}
			}()
			if a.json {
				return a.streamJSON(id, from)
			}
			return a.out.Stream(from)
		}),
	}
	c.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the run ends")
	c.Flags().BoolVar(&checks, "checks", false, "print the whole output of setup and of the checks")
	c.Flags().BoolVar(&brief, "brief", false, "print what the agent was told")
	c.MarkFlagsMutuallyExclusive("follow", "checks", "brief")
	return c
}

// findLogs returns a run and the folder of its logs. The checks of a task that
// was claimed by hand have a folder and no run.
func findLogs(ctx context.Context, d *desk.Desk, id string, checks bool) (model.RunID, string, error) {
	folder := func(run model.RunID) string { return filepath.Join(d.Dir, project.Logs(string(run))) }
	if namesRun(ctx, d, id) {
		found, err := d.Ledger.Run(ctx, model.RunID(id))
		if err != nil {
			return "", "", err
		}
		return found.ID, folder(found.ID), nil
	}
	task, err := d.Show(ctx, model.TaskID(id))
	switch {
	case err != nil:
		return "", "", err
	case checks && task.Work != nil && task.Work.InPlace && task.Evidence != nil && len(task.Evidence.Checks) > 0 && cmp.Or(task.Evidence.Checks[0].Left, &model.Finding{}).Log != "":
		return "", filepath.Join(d.Dir, filepath.Dir(task.Evidence.Checks[0].Left.Log)), nil
	case len(task.Runs) == 0:
		return "", "", model.Refusal(fmt.Sprintf("task %s has had no run", task.ID))
	}
	last := task.Runs[len(task.Runs)-1].ID
	return last, folder(last), nil
}

func copyLog(ctx context.Context, d *desk.Desk, id model.RunID, to io.Writer, path string, follow bool) error {
	for offset := int64(0); ; {
		// The state is read first, so that nothing written before the run's end is missed.
		state, err := d.Ledger.Run(ctx, id)
		if err != nil {
			return err
		}
		n, err := copyFrom(to, path, offset)
		switch offset += n; {
		case errors.Is(err, fs.ErrNotExist) && (!follow || !state.Live()):
			return model.Refusal(fmt.Sprintf("no agent has been started in run %s. The checks' output: sezwho log %[1]s --checks", id))
		case err != nil && !errors.Is(err, fs.ErrNotExist), !follow, !state.Live():
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
		// A run whose sezwho was killed ends only when somebody notices.
		if err := run.Recover(ctx, d); err != nil {
			return err
		}
	}
}

func copyFrom(to io.Writer, path string, offset int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.Copy(to, file)
}

func copyCheckLogs(to io.Writer, dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "check-") || strings.HasPrefix(name, "setup") {
			fmt.Fprintf(to, "==> %s <==\n", name)
			if _, err := copyFrom(to, filepath.Join(dir, name), 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// streamJSON prints {"run": …, "log": …} a piece at a time, since a log may not fit in memory.
func (a *app) streamJSON(id model.RunID, log io.Reader) error {
	in, out := bufio.NewReader(log), bufio.NewWriter(a.out.Data())
	if _, err := in.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	a.answered = true
	fmt.Fprintf(out, `{"run": %q, "log": "`, id)
	var err error
	for piece := make([]rune, 0, 1<<14); err == nil; piece = piece[:0] {
		for r := rune(0); len(piece) < cap(piece); piece = append(piece, r) {
			if r, _, err = in.ReadRune(); err != nil {
				break
			}
		}
		quoted, _ := json.Marshal(string(piece))
		_, _ = out.Write(quoted[1 : len(quoted)-1])
	}
	fmt.Fprintln(out, `"}`)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, out.Flush())
}
