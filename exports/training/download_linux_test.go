package training_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"peerlens/internal/core/event"
)

// processorTime returns what the server, which is this process, and the engine, which is its child, have used.
func processorTime(b *testing.B) (server, engine time.Duration) {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	processes, err := os.ReadDir("/proc")
	require.NoError(b, err)
	for _, process := range processes {
		stat, _ := os.ReadFile("/proc/" + process.Name() + "/stat") // which not every entry has
		if fields := strings.Fields(string(stat[strings.LastIndex(string(stat), ")")+1:])); len(fields) > 12 && fields[1] == strconv.Itoa(os.Getpid()) {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			engine += time.Duration(user+system) * 10 * time.Millisecond
		}
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), engine
}

// BenchmarkDownload makes and downloads a set of 12 tenants' 30 days, each time on a server that has nothing in memory.
func BenchmarkDownload(b *testing.B) {
	p, r, sent := newPlatform(b, 12), rand.New(rand.NewPCG(1, 2)), 0
	for _, n := range p.tenants {
		var events []JSON
		for visit := range 8000 {
			after, session := time.Duration(r.Int64N(int64(30*24*time.Hour)))-21*24*time.Hour, fmt.Sprint("s", visit)
			for i := range 1 + r.IntN(4) {
				id, after := fmt.Sprint("q", visit, "-", i), after+time.Duration(i)*time.Minute
				events = append(events, at(event.NameSearch, after, session, JSON{
					"query_id": id, "query": fmt.Sprint("city ", int(r.ExpFloat64()*800)), "found": r.IntN(500), "latency_ms": r.IntN(300),
					"anonymous_id": fmt.Sprint("device", visit/2), "attributes": JSON{"nights": r.IntN(14), "utm_source": "ads"},
				}))
				if r.IntN(3) == 0 {
					events = append(events, at(event.NameClick, after+5*time.Second, session, JSON{"query_id": id, "position": 1 + r.IntN(10)}))
				}
				if r.IntN(20) == 0 {
					events = append(events, at(event.NamePurchase, after+time.Minute, session, JSON{"query_id": id, "value_minor": r.IntN(90_000), "currency": "EUR"}))
				}
			}
		}
		n.Send(events...)
		sent += len(events)
	}
	measure := func(name string, run func()) {
		p.Restart()
		runtime.GC()
		server, engine := processorTime(b)
		run()
		serverAfter, engineAfter := processorTime(b)
		b.ReportMetric((serverAfter - server).Seconds(), name+"-server-cpu-s")
		b.ReportMetric((engineAfter - engine).Seconds(), name+"-engine-cpu-s")
	}
	for b.Loop() {
		var set JSON
		measure("make", func() { set = p.create(`{"fields":["attributes.nights"]}`).JSON(http.StatusCreated) })
		measure("download", func() {
			b.ReportMetric(float64(len(p.download(set["id"].(string)).Expect(http.StatusOK).Body)), "file-bytes")
		})
		b.ReportMetric(set["rows"].(float64), "rows")
		b.ReportMetric(float64(sent), "events")
	}
}
