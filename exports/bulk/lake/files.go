package lake

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	icebergio "github.com/apache/iceberg-go/io"
)

// files is a folder as the library's file system. Only manifests pass through it, and they are small.
type files struct {
	ctx    context.Context
	folder Folder
}

func (f files) Open(location string) (icebergio.File, error) {
	text, err := f.folder.read(f.ctx, f.folder.nameOf(location))
	if err != nil {
		return nil, err
	}
	return readFile{bytes.NewReader(text)}, nil
}

func (f files) Create(location string) (icebergio.FileWriter, error) {
	return &newFile{files: f, location: location}, nil
}

func (f files) WriteFile(location string, text []byte) error {
	return f.folder.write(f.ctx, f.folder.nameOf(location), text, always)
}

// Remove leaves the file for Garbage, which also finds its versions.
func (files) Remove(string) error { return nil }

type readFile struct{ *bytes.Reader }

func (readFile) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }

func (readFile) Close() error { return nil }

type newFile struct {
	bytes.Buffer
	files    files
	location string
}

func (f *newFile) Close() error { return f.files.WriteFile(f.location, f.Bytes()) }
