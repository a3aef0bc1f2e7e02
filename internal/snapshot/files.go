package snapshot

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"sezwho/internal/desk"
	"sezwho/internal/model"
	"sezwho/internal/tree"
)

// Git's modes.
const executable, link = "100755", "120000"

// contents lists what a copy of the commit holds, and the submodules that it lacks.
func contents(ctx context.Context, d *desk.Desk, commit model.OID) (files []tree.Entry, submodules []string, err error) {
	all, err := d.Repo.Files(ctx, commit)
	for _, e := range all {
		switch {
		case !filepath.IsLocal(e.Path) || filepath.Clean(e.Path) != e.Path:
			return nil, nil, fmt.Errorf("commit %s has the path %q, which leads out of its folder", commit.Short(), e.Path)
		case !e.Blob():
			submodules = append(submodules, e.Path)
		case !strings.EqualFold(e.Path, StampFile):
			files = append(files, e)
		}
	}
	return files, submodules, err
}

func stream(ctx context.Context, d *desk.Desk, files []tree.Entry, visit func(tree.Entry, tree.Object) error) error {
	ids := make([]model.OID, len(files))
	for i, e := range files {
		ids[i] = e.OID
	}
	return d.Repo.Stream(ctx, ids, func(o tree.Object) error { return visit(files[o.Index], o) })
}

// names lists files for xargs -0.
func names(files []tree.Entry) io.Reader {
	var list strings.Builder
	for _, e := range files {
		list.WriteString("./" + e.Path + "\x00")
	}
	return strings.NewReader(list.String())
}

// pack writes the files as they are stored, which is what the gate has scanned. It returns those that only point into Git LFS.
func pack(ctx context.Context, d *desk.Desk, to io.Writer, files []tree.Entry, stamp Stamp) (pointers []string, err error) {
	archive := tar.NewWriter(to)
	err = stream(ctx, d, files, func(e tree.Entry, o tree.Object) error {
		header := &tar.Header{Name: "./" + e.Path, Mode: 0o644, Size: o.Size, ModTime: stamp.CopiedAt}
		switch e.Mode {
		case executable:
			header.Mode = 0o755
		case link:
			target, err := io.ReadAll(io.LimitReader(o, 4096))
			if err != nil {
				return err
			}
			header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, string(target), 0
		}
		const pointer = "version https://git-lfs."
		content := bufio.NewReader(o)
		if start, _ := content.Peek(len(pointer)); string(start) == pointer {
			pointers = append(pointers, e.Path)
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(archive, content)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The stamp is last, so that a copy that was cut short has none.
	text, err := json.Marshal(stamp)
	if err != nil {
		return nil, err
	}
	if err := archive.WriteHeader(&tar.Header{Name: StampFile, Mode: 0o644, Size: int64(len(text) + 1), ModTime: stamp.CopiedAt}); err != nil {
		return nil, err
	}
	if _, err := archive.Write(append(text, '\n')); err != nil {
		return nil, err
	}
	return pointers, archive.Close()
}
