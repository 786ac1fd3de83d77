package training

import (
	"context"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"peerlens/auth"
	"peerlens/query"
)

const (
	// rowGroupRows bounds what the writer holds.
	rowGroupRows = 250_000
	// batchRows is how many rows it is handed at a time.
	batchRows = 1024
)

// Download makes a set's file from the events as they are now, and streams it into the writer that open returns.
// open is given the file's name, and is called only once there are rows that may be sent.
// After an error the file lacks its footer, so no reader takes it for the whole.
func (s *Service) Download(ctx context.Context, p auth.Principal, id string, open func(name string) io.Writer) error {
	if err := s.auth.Allow(ctx, p, auth.MakeTrainingSets, "training_set.download"); err != nil {
		return err
	}
	set, err := find(ctx, s.db, s.db.Now(), id)
	if err != nil {
		return err
	}
	var file *parquet.GenericWriter[any]
	if err := s.query.StreamTraining(ctx, p, set.ID, set.Training, func(rows query.TrainingRows) error {
		if _, err := find(ctx, s.db, s.db.Now(), id); err != nil {
			return err
		}
		if file == nil {
			file = parquet.NewGenericWriter[any](open(set.ID+".parquet"), schemaOf(rows.Columns), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(rowGroupRows),
				parquet.DataPageVersion(1), parquet.KeyValueMetadata("peerlens.set", set.ID),
				parquet.KeyValueMetadata("peerlens.expires_at", set.ExpiresAt.Time().Format(time.RFC3339)))
		}
		return write(file, rows)
	}); err != nil {
		return err
	}
	return file.Close()
}

// inOrder is a group whose fields are not sorted by name.
type inOrder struct {
	parquet.Group
	fields []parquet.Field
}

func (g inOrder) Fields() []parquet.Field { return g.fields }

func schemaOf(columns []query.TrainingColumn) *parquet.Schema {
	nodes := map[query.TrainingType]parquet.Node{
		query.TrainingText: parquet.Encoded(parquet.String(), &parquet.RLEDictionary), query.TrainingBoolean: parquet.Leaf(parquet.BooleanType),
		query.TrainingInteger: parquet.Int(64), query.TrainingTime: parquet.Timestamp(parquet.Millisecond),
	}
	root := inOrder{Group: parquet.Group{}}
	for _, c := range columns {
		root.Group[c.Name] = parquet.Optional(nodes[c.Type])
		root.fields = append(root.fields, parquet.Group{c.Name: root.Group[c.Name]}.Fields()[0])
	}
	return parquet.NewSchema("search", root)
}

// write appends rows to a file, and sends them.
func write(file *parquet.GenericWriter[any], rows query.TrainingRows) error {
	values := make([][]parquet.Value, len(rows.Columns))
	for i, c := range rows.Columns {
		values[i] = []parquet.Value{parquet.NullValue().Level(0, 0, i)}
		for _, text := range rows.Values[i][1:] {
			value, err := valueOf(c.Type, text)
			if err != nil {
				return err
			}
			values[i] = append(values[i], value.Level(0, 1, i))
		}
	}
	batch := make([]parquet.Row, batchRows)
	for some := range slices.Chunk(rows.Rows, batchRows) {
		for n, codes := range some {
			batch[n] = batch[n][:0]
			for i, code := range codes {
				batch[n] = append(batch[n], values[i][code])
			}
		}
		if _, err := file.WriteRows(batch[:len(some)]); err != nil {
			return err
		}
	}
	return file.Flush()
}

func valueOf(kind query.TrainingType, text string) (parquet.Value, error) {
	switch kind {
	case query.TrainingText:
		return parquet.ByteArrayValue([]byte(text)), nil
	case query.TrainingBoolean:
		return parquet.BooleanValue(text == "1"), nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return parquet.Int64Value(n), err
}
