package writer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"peerlens/internal/core/event"
)

// Volume is where a server keeps cold months: a volume of one of its storage policies.
type Volume struct{ Policy, Name string }

func (v Volume) row() string {
	return "system.storage_policies WHERE policy_name = " + literal(v.Policy) + " AND volume_name = " + literal(v.Name)
}

func (v Volume) disks() string { return "(SELECT arrayJoin(disks) FROM " + v.row() + ")" }

// PlacedPart is one replica's copy of a part of silver.
type PlacedPart struct {
	Name   string `ch:"name"`
	Class  string `ch:"class"`
	Number int64  `ch:"month"`
	Rows   uint64 `ch:"rows"`
	Bytes  uint64 `ch:"bytes_on_disk"`
	Cold   bool   `ch:"cold"`
	// Replica counts from 0.
	Replica int
}

// Month returns the part's partition.
func (p PlacedPart) Month() Month { return Month{event.RetentionClass(p.Class), int(p.Number)} }

// PlacedParts returns silver's parts on every replica, the oldest month first. It needs no bucket.
// The canary's month is left out, and so never moves.
func (w *Warehouse) PlacedParts(ctx context.Context, v Volume) (parts []PlacedPart, err error) {
	for i, r := range w.replicas {
		var own []PlacedPart
		if err := r.conn.Select(ctx, &own, `SELECT name, `+monthColumns+`, rows, bytes_on_disk, toBool(disk_name IN `+v.disks()+`) AS cold
			FROM system.parts WHERE database = currentDatabase() AND table = 'silver' AND active AND month > 197001 ORDER BY month, class, name`); err != nil {
			return nil, w.blame(r, adviseCold(err))
		}
		for _, p := range own {
			p.Replica = i
			parts = append(parts, p)
		}
	}
	return parts, nil
}

func adviseCold(err error) error {
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok && slices.Contains(accessCodes, e.Code) {
		return fmt.Errorf("%w; `peerlens clickhouse grants --cold` prints the rights that cold storage needs", err)
	}
	return err
}

// UseVolume gives silver the volume's policy on each replica. It refuses a policy under which ClickHouse would put
// recent months there by itself.
func (w *Warehouse) UseVolume(ctx context.Context, v Volume) error {
	return w.onEach(func(r replica) error {
		var place uint64
		var spills, used bool
		if err := r.conn.QueryRow(ctx, `SELECT max(volume_priority), toBool(max(move_factor) > 0), toBool(ifNull((SELECT any(storage_policy) FROM system.tables
			WHERE database = currentDatabase() AND name = 'silver') = `+literal(v.Policy)+`, 0)) FROM `+v.row()).Scan(&place, &spills, &used); err != nil {
			return adviseCold(err)
		}
		switch {
		case place == 0:
			return fmt.Errorf("ClickHouse has no storage policy %q with a volume %q", v.Policy, v.Name)
		case place == 1:
			return fmt.Errorf("the volume %q is the first of its policy, which takes all new events", v.Name)
		case spills:
			return fmt.Errorf("the policy %q needs a move_factor of 0, or ClickHouse would move recent months too", v.Policy)
		case used:
			return nil
		}
		return adviseCold(r.conn.Exec(ctx, "ALTER TABLE silver MODIFY SETTING storage_policy = "+literal(v.Policy)))
	})
}

// LastArrival returns when the latest event in some parts of one replica arrived.
func (w *Warehouse) LastArrival(ctx context.Context, parts []PlacedPart) (last time.Time, err error) {
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = p.Name
	}
	err = w.replicas[parts[0].Replica].conn.QueryRow(ctx, "SELECT max(ingested_at) FROM silver WHERE "+among("_part", names)+
		" SETTINGS max_threads = 1").Scan(&last)
	return last, err
}

// A part that a merge has taken, or is taking, cannot be moved.
var mergedCodes = []int32{codeNoSuchPart, 384}

// MovePart moves a local part to the volume, or a cold one to the policy's first volume. It reports false if a merge came first.
//
// ClickHouse does not sync the new files, and deletes the old ones at once. So if sync is given, the old ones are kept until it has returned.
func (w *Warehouse) MovePart(ctx context.Context, p PlacedPart, v Volume, sync func(part string) error) (moved bool, err error) {
	r, to := w.replicas[p.Replica], v.Name
	if p.Cold {
		if err := r.conn.QueryRow(ctx, "SELECT argMin(volume_name, volume_priority) FROM system.storage_policies WHERE policy_name = "+
			literal(v.Policy)).Scan(&to); err != nil {
			return false, err
		}
	}
	if sync != nil {
		release, failure := r.holdPart(ctx, p.Name)
		if failure != nil {
			return false, failure
		}
		// A move that seems to have failed may have been made.
		defer func() { err = errors.Join(err, sync(p.Name), release()) }()
	}
	err = r.conn.Exec(ctx, "ALTER TABLE silver MOVE PART "+literal(p.Name)+" TO VOLUME "+literal(to)+" SETTINGS alter_move_to_space_execute_async = 0")
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok && slices.Contains(mergedCodes, e.Code) {
		return false, nil
	}
	return err == nil, err
}

// holdPart starts a read of a part that goes on until release, or until this process ends. Its files stay for that long.
func (w *Warehouse) holdPart(ctx context.Context, name string) (release func() error, err error) {
	id := rand.Text()
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	ended := make(chan error, 1)
	go func() {
		var sum uint64
		ended <- w.conn.QueryRow(clickhouse.Context(lasting, clickhouse.WithQueryID(id), clickhouse.WithSettings(clickhouse.Settings{
			"readonly": 2, "cancel_http_readonly_queries_on_client_close": 1, "max_execution_time": 0, "max_block_size": 1, "max_threads": 1,
		})), `SELECT sum(n) FROM (SELECT toUInt64(purposes) AS n FROM silver WHERE _part = `+literal(name)+` LIMIT 1
			UNION ALL SELECT toUInt64(sleepEachRow(0.05)) AS n FROM numbers(1000000000))`).Scan(&sum)
	}()
	release = func() error {
		defer cancel()
		ctx, stop := context.WithTimeout(lasting, 30*time.Second)
		defer stop()
		return w.conn.Exec(ctx, "KILL QUERY WHERE query_id = "+literal(id)+" SYNC")
	}
	for {
		begun, err := w.anyRow(ctx, "SELECT 1 FROM system.processes WHERE read_rows > 0 AND query_id = "+literal(id))
		if err != nil {
			cancel()
			return nil, err
		} else if begun {
			return release, nil
		}
		select {
		case err := <-ended:
			cancel()
			return nil, cmp.Or(err, errors.New("the read that keeps a part's files has ended early"))
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// ReadCold reads one value of a part from the bucket, past any cache.
func (w *Warehouse) ReadCold(ctx context.Context, p PlacedPart) error {
	var sum uint64
	return w.replicas[p.Replica].conn.QueryRow(ctx, "SELECT sum(purposes) FROM (SELECT purposes FROM silver WHERE _part = "+literal(p.Name)+` LIMIT 1)
		SETTINGS max_threads = 1, enable_filesystem_cache = 0, use_uncompressed_cache = 0, use_page_cache_for_disks_without_file_cache = 0,
		remote_filesystem_read_prefetch = 0, max_read_buffer_size_remote_fs = 65536`).Scan(&sum)
}

// Running reports whether a statement has been running in the database for longer than some time.
// One that began before a move keeps the part's old files, which no list of parts shows.
func (w *Warehouse) Running(ctx context.Context, longer time.Duration) (running bool, err error) {
	err = w.onEach(func(r replica) error {
		own, err := r.anyRow(ctx, fmt.Sprintf(`SELECT 1 FROM system.processes WHERE current_database = currentDatabase() AND query_id != queryID()
			AND elapsed > %f`, longer.Seconds()))
		running = running || own
		return err
	})
	return running, err
}

const (
	codeSyntax = 62
	// fullRound is under the most objects that a server deletes in one round.
	fullRound = 1000
)

// AwaitDeletes fails unless every replica has deleted the objects of the parts that it has removed from the volume.
func (w *Warehouse) AwaitDeletes(ctx context.Context, v Volume) error {
	return w.onEach(func(r replica) error {
		var disks []string
		err := r.conn.QueryRow(ctx, "SELECT groupArrayArray(disks) FROM "+v.row()).Scan(&disks)
		for i := 0; err == nil && i < len(disks); i++ {
			err = r.awaitDeletesHere(ctx, disks[i])
		}
		return adviseCold(err)
	})
}

// awaitDeletesHere waits for a whole round of deletions that neither fails nor is full. Only the server's counters tell.
func (w *Warehouse) awaitDeletesHere(ctx context.Context, disk string) error {
	counters := func() (taken, failed uint64, err error) {
		err = w.conn.QueryRow(ctx, `SELECT sumIf(value, event = 'BlobKillerThreadLockedBlobs'), sumIf(value, event = 'BlobKillerThreadRemoveBlobsErrors')
			FROM system.events`).Scan(&taken, &failed)
		return taken, failed, err
	}
	takenBefore, failedBefore, err := counters()
	// The first wait may be for a round that had already begun.
	for wait := 0; err == nil && wait < 2; wait++ {
		err = w.conn.Exec(ctx, "SYSTEM WAIT BLOBS CLEANUP "+literal(disk))
	}
	// A server without that statement deletes the objects with the part, and a local disk has none.
	if e, ok := errors.AsType[*clickhouse.Exception](err); ok && (e.Code == codeSyntax || strings.Contains(e.Message, "not an object storage")) {
		return nil
	} else if err != nil {
		return err
	}
	taken, failed, err := counters()
	if err == nil && (failed != failedBefore || taken-takenBefore >= fullRound) {
		return errors.New("ClickHouse has yet to delete some objects from the bucket")
	}
	return err
}
