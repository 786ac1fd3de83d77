package writer

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	// crowded is a number of small parts that a partition keeps only while its merges fail.
	crowded = 60

	codeNoSuchPart = 232
	selectParts    = `SELECT table, name, partition_id AS part_of, '' AS why FROM system.parts
		WHERE database = currentDatabase() AND active AND ` + unstaged
)

// Parts returns the parts that the tables are made of, the newest first.
func (w *Warehouse) Parts(ctx context.Context) (parts []Part, err error) {
	err = w.conn.Select(ctx, &parts, selectParts+` ORDER BY modification_time DESC`)
	return parts, err
}

// Unmerged returns the small parts of the partitions that have far too many. A merge that meets a broken part
// tells nobody, and is tried again in place of those that would work, which slows every read.
func (w *Warehouse) Unmerged(ctx context.Context) (parts []Part, err error) {
	const waiting = ` AND bytes_on_disk < 16000000 AND modification_time < now() - 10`
	err = w.conn.Select(ctx, &parts, selectParts+waiting+` AND (table, partition_id) IN (SELECT table, partition_id
		FROM system.parts WHERE database = currentDatabase() AND active`+waiting+` GROUP BY ALL HAVING count() > ?)`, crowded)
	return parts, err
}

// partName matches a part's name: its partition, its first and last block, its level and its mutation.
var partName = regexp.MustCompile(`\b(?:[0-9a-f]{32}|all|\d+)_\d+_\d+_\d+(?:_\d+)?\b`)

// blameless are the codes of limits and cancellations, whose messages name whichever part was being read.
var blameless = []int32{158, 159, 160, 236, 241, 307, 394, 396}

// Suspects returns the names of the parts that an error of ClickHouse's blames.
func Suspects(err error) []string {
	if blamed, ok := errors.AsType[Blame](err); ok {
		return blamed
	}
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok && !slices.Contains(blameless, e.Code) && !BucketFailed(err) {
		return slices.Compact(slices.Sorted(slices.Values(partName.FindAllString(e.Message, 16))))
	}
	return nil
}

// Blame stands in for an error whose text cannot be kept, and has only its Suspects.
type Blame []string

func (b Blame) Error() string { return "clickhouse: cannot read the part " + b[0] }

// Broken reads a part's files on every replica, and reports whether they fail to match their checksums twice in a row.
// A part that has been replaced is not broken.
func (w *Warehouse) Broken(ctx context.Context, p Part) (broken bool, err error) {
	err = w.onEach(func(r replica) error {
		fails, err := r.failsCheck(ctx, p)
		if fails {
			fails, err = r.failsCheck(ctx, p)
		}
		broken = broken || fails
		return err
	})
	return broken, err
}

func (w *Warehouse) failsCheck(ctx context.Context, p Part) (bool, error) {
	ctx = clickhouse.Context(ctx, clickhouse.WithSettings(clickhouse.Settings{
		"check_query_single_value_result": 1, "max_threads": 1, "max_execution_time": 0, "max_block_size": blockRows(p.Table),
	}))
	var passed uint8
	err := w.conn.QueryRow(ctx, "CHECK TABLE "+p.Table+" PART "+literal(p.Name)).Scan(&passed)
	refusal, refused := errors.AsType[*clickhouse.Exception](err)
	switch {
	case refused && refusal.Code == codeNoSuchPart:
		return false, nil
	case refused && slices.Contains(accessCodes, refusal.Code):
		// A writer without the right to check can still read every value.
		err = w.conn.QueryRow(ctx, "SELECT max(ignore(*)) FROM "+p.Table+" WHERE _part = "+literal(p.Name)).Scan(&passed)
		if slices.Contains(Suspects(err), p.Name) {
			return true, nil
		}
		return false, err
	}
	return err == nil && passed == 0, err
}
