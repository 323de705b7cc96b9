package resolve

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// The most that one mount may upload.
const (
	MaxMountBytes = 256 << 20
	MaxMountFiles = 20_000
)

// Digest sums the names, modes and content of a file or folder. A link within a folder counts as the
// text that it holds. Of a mode only what a checkout keeps counts, so that all operators get the same sum:
// the kind of file, whether its owner may run it, and whether others may read it.
func Digest(path string) (string, error) {
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", plainly(err)
	}
	sum, files, bytes := sha256.New(), 0, int64(0)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files++; info.Mode().IsRegular() {
			bytes += info.Size()
		}
		if files > MaxMountFiles || bytes > MaxMountBytes {
			return fmt.Errorf("a mount uploads at most %d files and %d MiB; put more in the image", MaxMountFiles, MaxMountBytes>>20)
		}
		within, _ := filepath.Rel(root, file) // the walk stays below root
		fmt.Fprintf(sum, "%q %o ", filepath.ToSlash(within), info.Mode()&(fs.ModeType|0o104))
		return addContent(sum, file, info)
	})
	if err != nil {
		return "", plainly(err)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

func addContent(sum hash.Hash, file string, info fs.FileInfo) error {
	switch info.Mode().Type() {
	case fs.ModeDir:
		return nil
	case fs.ModeSymlink:
		target, err := os.Readlink(file)
		fmt.Fprintf(sum, "%q", target)
		return err
	case 0:
		f, err := os.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		fmt.Fprintf(sum, "%d:", info.Size())
		_, err = io.Copy(sum, io.LimitReader(f, info.Size()))
		return err
	}
	return fmt.Errorf("%q is neither a file nor a folder", file)
}

// plainly quotes the path in an error of the file system.
func plainly(err error) error {
	if e, is := errors.AsType[*fs.PathError](err); is {
		return fmt.Errorf("%q: %w", e.Path, e.Err)
	}
	return err
}
