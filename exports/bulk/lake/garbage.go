package lake

import (
	"context"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// Garbage lists the folder's files that this version does not need: replaced ones, those of expired snapshots, and those
// of writers that failed. In a bucket with versioning, it lists every version of them.
//
// It cannot tell them from the files of a later commit. So between this and Remove, the caller must make sure that
// none has been begun.
func (t *Table) Garbage(ctx context.Context) (garbage []Object, err error) {
	needed := map[string]bool{}
	need := func(location string) { needed[t.folder.nameOf(location)] = true }
	// The earlier snapshots have no other data files, since a commit that removes one expires them.
	for _, d := range t.Days {
		for _, file := range d.files {
			need(file.FilePath())
		}
	}
	for _, snapshot := range t.metadata.Snapshots() {
		need(snapshot.ManifestList)
		manifests, err := snapshot.Manifests(files{ctx, t.folder})
		if err != nil {
			return nil, err
		}
		for _, manifest := range manifests {
			need(manifest.FilePath())
		}
	}
	err = t.folder.list(ctx, "", true, func(o Object) {
		if version := versionOf(o.name); ours(o.name) && !needed[o.name] && (version == 0 || version < t.Version-keptVersions) {
			garbage = append(garbage, o)
		}
	})
	if err != nil {
		return nil, err
	}
	return t.folder.onlyOurs(ctx, garbage)
}

// onlyOurs leaves out the manifests and metadata that bear no signature, since every writer of Iceberg gives them such names.
func (f Folder) onlyOurs(ctx context.Context, objects []Object) (own []Object, err error) {
	for _, o := range objects {
		if dataPattern.MatchString(o.name) {
			own = append(own, o)
		} else if !o.marker {
			info, err := f.Client.StatObject(ctx, f.Bucket, f.key(o.name), minio.StatObjectOptions{VersionID: o.version})
			if err != nil && !answered(err, http.StatusNotFound) {
				return nil, f.Explain("to give a version of a file", err)
			}
			if info.Metadata.Get(signatureHeader) != "" {
				own = append(own, o)
			}
		}
	}
	return own, nil
}

// Remove deletes objects for good.
func (f Folder) Remove(ctx context.Context, objects []Object) error {
	for _, o := range objects {
		if err := f.Client.RemoveObject(ctx, f.Bucket, f.key(o.name), minio.RemoveObjectOptions{VersionID: o.version}); err != nil {
			return f.Explain("to delete a file", err)
		}
	}
	return nil
}
