package lake

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"peerlens/internal/core/problem"
)

// Try does to an object called probe all that commits and erasures need of the service and of the access key.
func (f Folder) Try(ctx context.Context, probe string) error {
	text := []byte("ok")
	if err := f.write(ctx, probe, text, always); err != nil {
		return err
	}
	_, refusal := f.read(ctx, probe)
	for _, unmet := range []condition{ifAbsent, ifStill(strings.Repeat("0", 32))} {
		if err := f.write(ctx, probe, text, unmet); !errors.Is(err, ErrOvertaken) {
			refusal = cmp.Or[error](refusal, err,
				problem.Invalid("The service ignores the conditions If-None-Match and If-Match on a write, which an Iceberg table needs."))
		}
	}
	var probes []Object
	err := f.list(ctx, probe, true, func(o Object) {
		if o.name == probe {
			probes = append(probes, o)
		}
	})
	_, unseen := f.onlyOurs(ctx, probes)
	return cmp.Or(refusal, err, unseen, f.Remove(ctx, probes))
}

// Empty reports whether the folder holds no object but a probe, and the marks that some tools make for folders.
func (f Folder) Empty(ctx context.Context, probe string) (bool, error) {
	seen := 0
	for o := range f.objects(ctx, "", false) {
		if o.Err != nil {
			return false, f.Explain("to list its files", o.Err)
		}
		if seen++; seen > maxObjects || o.Key != f.key(probe) && !strings.HasSuffix(o.Key, "/") {
			return false, nil
		}
	}
	return true, ctx.Err()
}
