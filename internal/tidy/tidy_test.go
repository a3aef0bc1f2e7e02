package tidy

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestDivide(t *testing.T) {
	for name, c := range map[string]struct {
		log, old string
		rules    LogRules
	}{
		"newest last, with CRLF and a BOM": {log: bom + "## 2026-01-01\r\na\r\n## 2026-01-02\r\nb", old: "## 2026-01-01\r\na\r\n"},
		"by the time of day":               {log: "# T\n## 2026-01-01 10:05Z\n## 2026-01-01 9:30Z\n", old: "## 2026-01-01 9:30Z\n"},
		"a standing section stays":         {log: "## 2026-01-02\n## 2026-01-01\n### Done\na\n## Totals\nz\n", old: "## 2026-01-01\n### Done\na\n"},
		"entries under a section":          {log: "# T\n## Log\n### 2026-01-02\n### 2026-01-01\n## End\n", old: "### 2026-01-01\n"},
		"a heading in code is none":        {log: "## b\n````\n```\n## x\n````\n<!--\n## y\n-->\n## a\n", old: "## a\n", rules: LogRules{Newest: First}},
		"one entry under its title":        {log: "# T\n## 2026-01-01\n### a\n### b\n"},
	} {
		c.rules.Keep = new(1)
		stays, old, _, err := c.rules.divide(c.log)
		if err != nil || old != c.old || stays != strings.Replace(c.log, c.old, "", 1) {
			t.Errorf("%s: %q stays and %q goes: %v", name, stays, old, err)
		}
	}
	for _, log := range []string{"## a\n## b\n", "## 2026-01-01\n## 2026-01-01\n", "## 2026-01-01\n## 2026-01-03\n## 2026-01-02\n"} {
		if _, _, _, err := (LogRules{Keep: new(1)}).divide(log); err == nil || !strings.Contains(err.Error(), "--newest") {
			t.Errorf("the order of %q was guessed: %v", log, err)
		}
	}
}

// texts returns the lines of the files that a person would see, and the paths of those in the archive.
func texts(t *testing.T, dir string) (lines, archived []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err != nil || e.IsDir() || e.Name()[0] == '.' || e.Name() == manifestFile {
			return err
		}
		data, err := os.ReadFile(path)
		lines = slices.AppendSeq(lines, strings.Lines(string(data)))
		if name, in := strings.CutPrefix(path, dir+"/archive/"); in {
			archived = append(archived, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines, archived
}

func TestAKillAtAnyStepLosesAndDoublesNothing(t *testing.T) {
	for name, r := range map[string]Request{"now.md": {Log: LogRules{Keep: new(1)}}, ".": {Files: FileRules{OlderThan: new(time.Duration(0))}}} {
		for last, killed := 1, true; killed; last++ {
			dir, _ := filepath.EvalSymlinks(t.TempDir())
			for name, text := range map[string]string{"now.md": "## 2026-01-03\n## 2026-01-02\n## 2026-01-01\n", "a": "a\n", "b": "b\n"} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			want, _ := texts(t, dir)
			r.Path, r.Now = filepath.Join(dir, name), time.Now().Add(time.Hour)
			steps := 0
			r.after = func() {
				if steps++; steps == last {
					panic("killed")
				}
			}
			func() {
				defer func() { killed = recover() != nil }()
				_, _ = Run(t.Context(), r)
			}()
			if got, _ := texts(t, dir); !slices.Equal(slices.Compact(got), want) || !killed && last < 5 {
				t.Fatalf("%s, killed after step %d of %d, leaves %q", name, last, steps, got)
			}

			r.after, r.Now = nil, r.Now.Add(48*time.Hour)
			if _, err := Run(t.Context(), r); err != nil {
				t.Fatal(err)
			}
			got, archived := texts(t, dir)
			var listed []string
			manifests, _ := filepath.Glob(dir + "/archive/*/" + manifestFile)
			for _, manifest := range manifests {
				moves, _ := new(archive).readMoves(manifest)
				for _, m := range moves {
					listed = append(listed, m.To)
				}
			}
			if !slices.Equal(got, want) || len(archived) == 0 || !slices.Equal(listed, archived) {
				t.Errorf("%s, killed after step %d and run again, has %q in %q, and lists %q", name, last, got, archived, listed)
			}
		}
	}
}

func TestALogThatGrowsMeanwhileIsLeftAlone(t *testing.T) {
	log := filepath.Join(t.TempDir(), "now.md")
	text := "## 2026-01-01\n## 2026-01-02\n"
	grow := func() {
		text += "more\n"
		_ = os.WriteFile(log, []byte(text), 0o600)
	}
	grow()
	result, err := Run(t.Context(), Request{Path: log, Log: LogRules{Keep: new(1)}, after: grow})
	if err == nil || len(result.Moved) > 0 {
		t.Errorf("moved %v: %v", result.Moved, err)
	}
}
