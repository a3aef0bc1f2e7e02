package tree

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"sezwho/internal/model"
)

// These read in our own git directory, which has no replace refs, grafts or
// attributes, so they see objects as a push would send them.

func lines(prefix string, ids []model.OID) string {
	var text strings.Builder
	for _, id := range ids {
		if id != "" {
			text.WriteString(prefix + string(id) + "\n")
		}
	}
	return text.String()
}

// Beyond lists the commits that tips have and held lack, parents first.
func (r *Repo) Beyond(ctx context.Context, tips, held []model.OID) (commits []model.OID, err error) {
	if len(tips) == 0 {
		return nil, nil
	}
	out, err := r.objects("rev-list", "--topo-order", "--reverse", "--stdin").input(lines("", tips) + lines("^", held)).run(ctx)
	for id := range strings.FieldsSeq(out) {
		commits = append(commits, model.OID(id))
	}
	return commits, err
}

// Present returns those of ids that are commits here, or tags of commits, as commits.
func (r *Repo) Present(ctx context.Context, ids []model.OID) (commits []model.OID, err error) {
	peeled := strings.ReplaceAll(lines("", ids), "\n", "^{commit}\n")
	out, err := r.objects("cat-file", "--batch-check=%(objectname)").input(peeled).run(ctx)
	for line := range strings.Lines(out) {
		if !strings.Contains(line, " ") {
			commits = append(commits, model.OID(strings.TrimSpace(line)))
		}
	}
	slices.Sort(commits)
	return slices.Compact(commits), err
}

// Touch is a path that a commit has in a state that none of its parents has.
type Touch struct {
	Commit model.OID
	Entry
	// Before is the path in each parent that has it.
	Before []Entry
}

// Blob reports whether the entry has content here: it is a file or a link.
func (e Entry) Blob() bool { return e.Regular() || e.Mode == "120000" }

// Touches lists what each commit brings, folders included. For a merge, that
// is what was written while merging.
func (r *Repo) Touches(ctx context.Context, commits []model.OID) (touches []Touch, err error) {
	fields, err := r.objects("diff-tree", "--stdin", "-r", "-t", "-z", "-c", "--raw", "--root", "--no-renames", "--no-abbrev",
		"--ignore-submodules=none").input(lines("", commits)).fields(ctx)
	if err != nil {
		return nil, err
	}
	var commit model.OID
	for i := 0; i < len(fields); i++ {
		about := strings.TrimLeft(fields[i], ":")
		parents := len(fields[i]) - len(about)
		if parents == 0 {
			commit = model.OID(about)
			continue
		}
		words := strings.Fields(about)
		if i++; i == len(fields) || len(words) != 2*parents+3 {
			return nil, fmt.Errorf("git diff-tree: cannot read what it says of commit %s", commit.Short())
		}
		touch := Touch{Commit: commit, Entry: Entry{Path: fields[i]}}
		for side := range parents + 1 {
			switch entry := (Entry{fields[i], words[side], model.OID(words[parents+1+side])}); {
			case entry.Mode == "000000":
			case side < parents:
				touch.Before = append(touch.Before, entry)
			default:
				touch.Entry = entry
			}
		}
		touches = append(touches, touch)
	}
	return touches, nil
}

// Object is a git object that is being read.
type Object struct {
	io.Reader
	// Index is its place among the ids that were asked for.
	Index int
	Type  string
	Size  int64
}

// Stream hands each object to visit, in order, and holds none of them in memory.
func (r *Repo) Stream(ctx context.Context, ids []model.OID, visit func(Object) error) error {
	if len(ids) == 0 {
		return nil
	}
	from, to := io.Pipe()
	cat := r.objects("cat-file", "--batch", "--buffer").input(lines("", ids))
	cat.stdout = to
	ended := make(chan error, 1)
	go func() {
		err := cat.do(ctx)
		_ = to.CloseWithError(err)
		ended <- err
	}()
	err := readObjects(bufio.NewReader(from), ids, visit)
	_ = from.Close()
	return cmp.Or(err, <-ended)
}

func readObjects(batch *bufio.Reader, ids []model.OID, visit func(Object) error) error {
	for i, id := range ids {
		header, err := batch.ReadString('\n')
		if err != nil {
			return fmt.Errorf("read the object %s: %w", id.Short(), err)
		}
		content := &io.LimitedReader{R: batch}
		object := Object{Reader: content, Index: i}
		if _, err := fmt.Sscanf(header, string(id)+" %s %d", &object.Type, &content.N); err != nil {
			return fmt.Errorf("the object %s is missing from the repository", id.Short())
		}
		object.Size = content.N
		if err := visit(object); err != nil {
			return err
		}
		// A line break follows, so an object that was cut short fails here.
		if _, err := io.CopyN(io.Discard, batch, content.N+1); err != nil {
			return fmt.Errorf("read the object %s: %w", id.Short(), err)
		}
	}
	return nil
}

// Describe returns the commits with their parents and messages, in the order given.
func (r *Repo) Describe(ctx context.Context, ids []model.OID) (commits []Logged, err error) {
	records, err := r.objects("log", "-z", "--no-walk=unsorted", "--format=%H %P%n%B", "--stdin").input(lines("", ids)).fields(ctx)
	return logged(records), err
}

// Fork returns the commit at which two histories part, or an empty one if they never met.
func (r *Repo) Fork(ctx context.Context, a, b model.OID) (model.OID, error) {
	fork, err := r.objects("merge-base", string(a), string(b)).oid(ctx)
	if saidNo(err) {
		return r.EmptyCommit(ctx)
	}
	return fork, err
}
