package bucket

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/minio/minio-go/v7"
)

// A copy of the engine's folder would delete objects that the original needs, so two things tell them apart. The id
// is kept with the folder's path and inodes, which a copy of the files lacks. And the marker gets a new text around
// each change to the objects, which a snapshot of the whole disk from before that change does not know.

const (
	markerText = "This folder belongs to an installation of Peerlens. Change nothing in it.\n"
	// markLife is how long a replaced text of the marker stays known, since writes may arrive out of order.
	markLife = 24 * time.Hour

	adoptAdvice = "; if no other copy will run again, run 'peerlens cold adopt', and otherwise restore a backup, which shares nothing"
)

var (
	errCopied    = errors.New("this data folder is a copy or has been moved, and could delete cold months that the original needs" + adoptAdvice)
	errOvertaken = errors.New("another copy of this data folder has changed the bucket since this one did" + adoptAdvice)
)

// Adopt makes an engine's folder the one that may use its objects. Any other copy of it is refused from then on.
func Adopt(ctx context.Context, o Options, dir string) error {
	b, err := connect(o, dir)
	if err != nil {
		return err
	}
	copied := b.identify(false)
	if copied != nil && !errors.Is(copied, errCopied) {
		return copied
	}
	if err := b.Check(ctx); !errors.Is(err, errOvertaken) && (err != nil || copied == nil) {
		return err
	}
	if err := b.identify(true); err != nil {
		return err
	}
	return b.mark(ctx)
}

// identify sets the root. A folder that is not where its id was made gets a new one, unless it has objects.
// Then it is refused, or adopts them.
func (b *Bucket) identify(adopt bool) error {
	for _, folder := range []string{copiesFolder, uploadsFolder, marksFolder} {
		if err := os.MkdirAll(b.path(folder), 0o700); err != nil {
			return err
		}
	}
	lock := flock.New(b.path(idFile + ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	here, err := b.place()
	if err != nil {
		return err
	}
	text, err := os.ReadFile(b.path(idFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	id, home, _ := strings.Cut(string(text), "\n")
	b.root = path.Join(b.prefix, id) + "/"
	switch {
	case home == here && !adopt:
		return nil
	case !used(b.dir):
		id = strings.ToLower(rand.Text())
		b.root = path.Join(b.prefix, id) + "/"
	case id == "":
		return fmt.Errorf("the name of this installation's folder in the bucket is missing; write it into %s", b.path(idFile))
	case !adopt:
		return errCopied
	}
	draft := b.path(idFile + ".new")
	if err := errors.Join(os.WriteFile(draft, []byte(id+"\n"+here), 0o600), syncFile(draft)); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft, b.path(idFile)), syncFile(filepath.Dir(draft)), syncFile(b.dir))
}

// place describes where the engine's folder is.
func (b *Bucket) place() (string, error) {
	place, err := filepath.EvalSymlinks(b.dir)
	if err == nil {
		place, err = filepath.Abs(place)
	}
	for _, folder := range []string{b.dir, b.path(marksFolder)} {
		var stat syscall.Stat_t
		err = errors.Join(err, syscall.Stat(folder, &stat))
		place += fmt.Sprint(" ", stat.Ino)
	}
	return place, err
}

// Check returns nil if the bucket answers, is the one that has the engine's objects, and was last changed from this
// folder. Until there are objects, any bucket will do.
func (b *Bucket) Check(ctx context.Context) error {
	_, err := b.currentMark(ctx)
	return err
}

// currentMark is Check, and returns the file that stands for the marker's text, or "" if it has just written that.
func (b *Bucket) currentMark(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.root+marker, minio.GetObjectOptions{})
	switch {
	case err == nil:
	case minio.ToErrorResponse(err).Code != minio.NoSuchKey:
		return "", explain(err)
	case used(b.dir):
		return "", fmt.Errorf("the bucket %s has no object %s, so it is not the one that holds this installation's cold months", b.name, b.root+marker)
	default:
		return "", b.claim(ctx)
	}
	text, err := io.ReadAll(io.LimitReader(body, 1<<10))
	if err = errors.Join(err, body.Close()); err != nil {
		return "", explain(err)
	}
	file := b.markFile(string(text))
	if _, err = os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		err = errOvertaken
	}
	return file, err
}

func (b *Bucket) markFile(text string) string {
	return b.path(marksFolder, fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
}

// mark gives the marker a new text, which this folder knows first.
func (b *Bucket) mark(ctx context.Context) error {
	text := markerText + rand.Text() + "\n"
	if err := touch(b.markFile(text)); err != nil {
		return err
	}
	return explain(b.put(ctx, b.root+marker, text))
}

// renew is Check, after which the copies of this folder that have been made so far fail theirs.
func (b *Bucket) renew(ctx context.Context) error {
	current, err := b.currentMark(ctx)
	if err != nil {
		return err
	}
	marks, err := os.ReadDir(b.path(marksFolder))
	if err != nil {
		return err
	}
	for _, entry := range marks {
		file := b.path(marksFolder, entry.Name())
		if info, err := entry.Info(); err == nil && file != current && time.Since(info.ModTime()) > markLife {
			_ = os.Remove(file) // one that stays does no harm
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return b.mark(ctx)
}

func (b *Bucket) put(ctx context.Context, name, text string) error {
	_, err := b.client.PutObject(ctx, b.name, name, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{SendContentMd5: true})
	return err
}

// claim leaves the marker, once the key has proved that it may do all that an erasure will need.
func (b *Bucket) claim(ctx context.Context) error {
	trial := b.root + "trial/"
	if err := b.put(ctx, trial+marker, markerText); err != nil {
		return explain(err)
	}
	left, err := b.list(ctx, trial)
	if err == nil {
		err = b.remove(ctx, left)
	}
	if err != nil {
		return explain(err)
	}
	return b.mark(ctx)
}
