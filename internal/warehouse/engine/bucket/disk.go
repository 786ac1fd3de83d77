package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// diskFile matches one of the engine's local files up to its last object: a version, the number of objects and their
// size, and each object's size and key.
var diskFile = regexp.MustCompile(`^5\n(\d+)\t\d+\n((?:\d+\t` + objects + `[a-z]{3}/[a-z]{29}\n)*)\d+\n`)

// walkTries is how often a walk starts again because the engine has renamed or removed something under it.
const walkTries = 20

// requireDisk refuses a folder that has lost its disk, all of whose objects would pass for needless.
func (b *Bucket) requireDisk() error {
	if _, err := os.Stat(b.path(DiskFolder, "store")); err != nil && used(b.dir) {
		return fmt.Errorf("the files that name the bucket's objects are missing; put them back, or restore a backup: %s", b.path(DiskFolder))
	}
	return nil
}

// named returns the local file that names each object. It fails rather than leave one out.
func (b *Bucket) named() (files map[string]string, err error) {
	if err := b.requireDisk(); err != nil {
		return nil, err
	}
	for range walkTries {
		if files, err = b.walk(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return files, err
}

func (b *Bucket) walk() (map[string]string, error) {
	files, root := map[string]string{}, b.path(DiskFolder)
	return files, filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		match := diskFile.FindStringSubmatch(string(text))
		if match == nil || match[1] != strconv.Itoa(strings.Count(match[2], "\n")) {
			// Such a file breaks its part, which is then detached, and must not hold up every erasure.
			if strings.Contains(strings.TrimPrefix(file, root), "/detached/") {
				return nil
			}
			return fmt.Errorf("cannot tell which objects %s stands for; if that lasts, run 'peerlens damage check'", file)
		}
		for line := range strings.Lines(match[2]) {
			_, name, _ := strings.Cut(strings.TrimSpace(line), objects)
			files[name] = file
		}
		return nil
	})
}

// SyncParts syncs the parts of some name in an engine's folder, on both its disks. The engine itself syncs nothing
// that it moves, and none of the files that name objects.
func SyncParts(dir, name string) error {
	for _, disk := range []string{"", DiskFolder} {
		folders, err := filepath.Glob(filepath.Join(globEscapes.Replace(dir), disk, "store", "*", "*", globEscapes.Replace(name)))
		for i := 0; err == nil && i < len(folders); i++ {
			err = syncPart(dir, folders[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// syncPart syncs a part's files, and the folders that lead to them from dir. The part may be gone.
func syncPart(dir, part string) error {
	err := filepath.WalkDir(part, func(file string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return syncFile(file)
	})
	for folder := filepath.Dir(part); err == nil && len(folder) > len(dir); folder = filepath.Dir(folder) {
		err = syncFile(folder)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, syncFile(dir))
}
