package project

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"sezwho/internal/model"
	"sezwho/internal/proc"
)

// Export copies a file or folder of the workspace out of the agent's reach, so that what is
// scanned is what is sent. It refuses links, which could lead to what the sandbox hides, and leaves .git out.
func (c *Copy) Export(path string) (copied string, remove func(), err error) {
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = root.Close() }()
	dir, err := os.MkdirTemp(c.Home, "export-")
	if err != nil {
		return "", nil, err
	}
	dir, remove = filepath.Join(dir, "files"), func() { _ = proc.RemoveAll(filepath.Dir(dir)) }
	err = fs.WalkDir(root.FS(), path, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == path && c.linked(name), entry.Type()&fs.ModeSymlink != 0:
			return fmt.Errorf("%s is a link", name)
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git":
			return nil
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, name), 0o755)
		}
		return exportFile(root, name, filepath.Join(dir, name))
	})
	if err != nil {
		remove()
		return "", nil, model.Refusal(fmt.Sprintf("nothing was sent, since %s could not be copied from the workspace: %v", path, err))
	}
	return filepath.Join(dir, path), remove, nil
}

// linked reports whether any part of a path in the workspace is a link.
func (c *Copy) linked(path string) bool {
	top, _ := filepath.EvalSymlinks(c.Dir)
	target, _ := filepath.EvalSymlinks(filepath.Join(top, path))
	return target != filepath.Join(top, path)
}

func exportFile(root *os.Root, name, to string) error {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, fmt.Errorf("%s is not a plain file", name))
	} else if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_CREATE|os.O_WRONLY|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, file)
	return cmp.Or(err, out.Close())
}
