package query

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"peerlens/query/internal/linked"
)

// vocabulary is what a set may show of one month: for each column after the hour, "" and then its common values.
// They are sorted, so a value's place among them says nothing about who had it.
type vocabulary [][]string

func (tr *trainer) parts() (parts []linked.Any) {
	for _, c := range tr.columns {
		parts = append(parts, c.values)
	}
	return parts
}

// survey finds the values that enough tenants have among a whole month's searches, whatever the set's range.
func (tr *trainer) survey(ctx context.Context, month time.Time) (vocabulary, turnout, error) {
	var mu sync.Mutex
	who, bytes := make([]map[string]sharers, len(tr.columns)), 0
	for i := range who {
		who[i] = map[string]sharers{}
	}
	found, err := tr.scan(ctx, span{from: month, to: monthAfter(month)}, append(tr.parts(), trainingSearches), func(d *linked.Day) error {
		searches, tenant := slices.Collect(trainingSearches.On(d).Rows()), tr.tenantOf(d)
		codes := make([]uint32, len(searches))
		for i := 0; i < len(who) && len(searches) > 0; i++ {
			values := tr.columns[i].values.On(d)
			had := make([]bool, values.Len())
			for _, code := range values.Gather(codes, searches) {
				had[code] = true
			}
			mu.Lock()
			for code := uint32(1); int(code) < len(had); code++ {
				if value := values.Value(code); had[code] {
					before := who[i][value]
					if before == nil {
						bytes += 100 + len(value)
					}
					if after := before.with(tenant); len(after) > len(before) {
						who[i][strings.Clone(value)] = after
					}
				}
			}
			full := bytes > linked.MaxBytes
			if mu.Unlock(); full {
				return linked.TooHeavy()
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	words := make(vocabulary, len(who))
	for i, all := range who {
		words[i] = []string{""}
		if tr.columns[i].counting && min(len(all["0"]), len(all["1"])) < commonFrom {
			continue
		}
		for value, tenants := range all {
			if len(tenants) == commonFrom {
				words[i] = append(words[i], value)
			}
		}
		slices.Sort(words[i])
	}
	return words, found, nil
}

// gather returns the rows of some whole hours of one month. They are sorted by their values, the hour first,
// so their order shows neither who sent them nor what came first within an hour.
func (tr *trainer) gather(ctx context.Context, hours span, words vocabulary) (turnout, TrainingRows, error) {
	var mu sync.Mutex
	byDay, bytes, width := map[int64][][]uint32{}, 0, 1+len(tr.columns)
	found, err := tr.scan(ctx, hours, tr.parts(), func(d *linked.Day) error {
		searches := slices.Collect(rowsDuring(d, hours))
		if len(searches) == 0 {
			return nil
		}
		rows := slices.Collect(slices.Chunk(make([]uint32, width*len(searches)), width))
		for n, row := range searches {
			rows[n][0] = 1 + uint32((d.Start()+int64(d.Offsets()[row])-hours.from.UnixMilli())/int64(hourMS))
		}
		codes := make([]uint32, len(searches))
		for i, c := range tr.columns {
			values := c.values.On(d)
			// places holds 1 + the place in the vocabulary of each code that has been looked up.
			places := make([]uint32, values.Len())
			for n, code := range values.Gather(codes, searches) {
				if places[code] == 0 {
					if place, common := slices.BinarySearch(words[i], values.Value(code)); common {
						places[code] = uint32(place)
					}
					places[code]++
				}
				if !c.inUnit || rows[n][i] != 0 {
					rows[n][1+i] = places[code] - 1
				}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		if byDay[d.Number], bytes = append(byDay[d.Number], rows...), bytes+len(rows)*(48+4*width); bytes > linked.MaxBytes {
			return linked.TooHeavy()
		}
		return nil
	})
	if err != nil {
		return nil, TrainingRows{}, err
	}
	out := TrainingRows{Columns: []TrainingColumn{trainingHour}, Values: append([][]string{{""}}, words...)}
	for _, c := range tr.columns {
		out.Columns = append(out.Columns, c.TrainingColumn)
	}
	for hour := hours.from; hour.Before(hours.to); hour = hour.Add(time.Hour) {
		out.Values[0] = append(out.Values[0], strconv.FormatInt(hour.UnixMilli(), 10))
	}
	for number := range found {
		out.Rows = append(out.Rows, byDay[number]...)
	}
	slices.SortFunc(out.Rows, slices.Compare)
	return found, out, nil
}
