package elastic

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	scrollPath = "/_search/scroll"
	// keepAlive is how long the source waits for us to store one page.
	keepAlive = "5m"
)

type page struct {
	ScrollID        string `json:"_scroll_id"`
	TimedOut        bool   `json:"timed_out"`
	TerminatedEarly bool   `json:"terminated_early"`

	Shards struct{ Total, Successful, Skipped, Failed int } `json:"_shards"`
	Hits   struct {
		Total struct {
			Value    int64
			Relation string
		}
		// Hits stay as text, so no number loses a digit.
		Hits []json.RawMessage
	}
	Aggregations struct{ Writes struct{ Value float64 } }
}

// fetch returns a page that no shard is missing from. With an error, the page may still name a scroll to clear.
func (s *Source) fetch(ctx context.Context, path string, body object) (p page, err error) {
	text, err := s.call(ctx, http.MethodPost, path, body)
	if err != nil {
		return p, err
	}
	if json.Unmarshal(text, &p) != nil || p.Shards.Total == 0 {
		return p, &fault{text: "the reply is not a search result of Elasticsearch 7 or later, or of OpenSearch"}
	}
	switch shards := p.Shards; {
	case p.TimedOut:
		return p, partial("the search timed out")
	case shards.Failed > 0 || shards.Successful != shards.Total:
		return p, partial("%d of %d shards failed", max(shards.Failed, shards.Total-shards.Successful), shards.Total)
	case shards.Skipped > 0:
		return p, partial("%d of %d shards were skipped", shards.Skipped, shards.Total)
	}
	return p, nil
}

// search returns a first page, with an exact total. A healthy search can say terminated_early
// when it stopped at a full page, as OpenSearch does with a size of 0.
func (s *Source) search(ctx context.Context, index, parameters string, size int, body object) (page, error) {
	body["size"], body["track_total_hits"] = size, true
	p, err := s.fetch(ctx, "/"+url.PathEscape(index)+"/_search?allow_partial_search_results=false"+parameters, body)
	switch {
	case err != nil:
		return p, err
	case p.TerminatedEarly && len(p.Hits.Hits) < size:
		return p, partial("the search terminated early")
	case p.Hits.Total.Relation != "eq":
		return p, partial("its total is not exact")
	}
	return p, nil
}

// version returns a text that changes when the index's documents do. Each write takes a higher sequence number,
// so their sum moves even when the count does not. Unlike an index's statistics, this needs only the right to read.
func (s *Source) version(ctx context.Context, index string) (string, error) {
	p, err := s.search(ctx, index, "", 0, object{"aggs": object{"writes": object{"sum": object{"field": "_seq_no"}}}})
	return fmt.Sprintf("%d/%.0f", p.Hits.Total.Value, p.Aggregations.Writes.Value), err
}

// scroll gives each hit of a snapshot of the index to take, with its position from 1.
// It never asks for a page twice: the source may have moved on though its answer was lost.
func (s *Source) scroll(ctx context.Context, index string, size int, take func(position int64, hit []byte) error) error {
	p, err := s.search(ctx, index, "&scroll="+keepAlive, size, object{"sort": []string{"_doc"}})
	id, total := p.ScrollID, p.Hits.Total.Value
	defer func() { s.clear(ctx, id) }()
	var read int64
	for err == nil && len(p.Hits.Hits) > 0 {
		for _, hit := range p.Hits.Hits {
			read++
			if err := take(read, hit); err != nil {
				return err
			}
		}
		if read >= total {
			break
		}
		// From here on, a search that terminated early shows in the count.
		if p, err = s.fetch(ctx, scrollPath, object{"scroll": keepAlive, "scroll_id": id}); p.ScrollID != "" {
			id = p.ScrollID
		}
	}
	if err == nil && read != total {
		return partial("%d hits came, of %d", read, total)
	}
	return err
}

// clear frees a scroll, after an interruption too. If that fails, the source frees it after keepAlive.
func (s *Source) clear(ctx context.Context, id string) {
	if id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = s.call(ctx, http.MethodDelete, scrollPath, object{"scroll_id": []string{id}})
}
