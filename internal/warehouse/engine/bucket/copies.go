package bucket

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/minio/minio-go/v7"
)

// readCopy deletes a copy that does not match the checksum at its end, so that it is fetched again.
func (b *Bucket) readCopy(name string) (content []byte, ok bool) {
	file := b.path(copiesFolder, flat(name))
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, false
	}
	if end := len(content) - crc32.Size; end >= 0 && crc32.ChecksumIEEE(content[:end]) == binary.BigEndian.Uint32(content[end:]) {
		return content[:end], true
	}
	_ = os.Remove(file)
	return nil, false
}

// keepCopies leaves a copy of each object that is not a column's data, and of no other. With those the engine can
// open a part, and tell that a read does not need it.
func (b *Bucket) keepCopies(ctx context.Context, named map[string]string) error {
	held, err := os.ReadDir(b.path(copiesFolder))
	if err != nil {
		return err
	}
	copied := map[string]bool{}
	for _, entry := range held {
		if name := unflat(entry.Name()); named[name] != "" {
			copied[name] = true
		} else if err := os.Remove(b.path(copiesFolder, entry.Name())); err != nil {
			return err
		}
	}
	var wanted []string
	fresh := map[string]bool{}
	for name, file := range named {
		if !copied[name] && filepath.Ext(file) != ".bin" {
			wanted, fresh[filepath.Dir(file)] = append(wanted, name), true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	for part := range fresh {
		if err := syncPart(b.dir, part); err != nil {
			return err
		}
	}
	// A snapshot from the middle of a change lacks the new parts' files.
	if err := b.renew(ctx); err != nil {
		return err
	}
	return eachAtOnce(ctx, wanted, b.fetchCopy)
}

func (b *Bucket) fetchCopy(ctx context.Context, name string) error {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.root+objects+name, minio.GetObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey { // its part has just been removed, or is broken
		return nil
	} else if err != nil {
		return explain(err)
	}
	content, err := io.ReadAll(body)
	if err = errors.Join(err, body.Close()); err != nil {
		return explain(err)
	}
	file := b.path(copiesFolder, flat(name))
	if err := os.WriteFile(file+".new", binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(content)), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
