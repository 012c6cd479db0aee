package store

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"time"

	"github.com/sluice/sluice/internal/policy"
)

// A Filter picks calls from the log. An empty field picks all.
type Filter struct {
	After               int64 // an id
	Since               time.Time
	Server, Grant, Tool string
	Verdict             policy.Verdict
}

// A page is small, and read whole, so that a slow consumer never keeps a
// snapshot open: that would make the write-ahead log grow.
const (
	pageCalls = 512
	pageBytes = 4 << 20
)

// Calls yields the matching calls that are in the log now, oldest first.
func (s *Store) Calls(ctx context.Context, filter Filter) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		r := &callReader{store: s, filter: filter, after: filter.After}
		if err := r.catchUp(ctx, yield); err != nil && !errors.Is(err, errEnough) {
			yield(Call{}, err)
		}
	}
}

// Follow is Calls, and then yields new calls until ctx is done. It holds a
// running call back for up to a second, so that most come with their outcome.
// It calls idle whenever it has yielded all that there is.
func (s *Store) Follow(ctx context.Context, filter Filter, idle func()) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		r := &callReader{store: s, filter: filter, after: filter.After, patience: time.Second}
		poll := time.NewTicker(100 * time.Millisecond)
		defer poll.Stop()
		for {
			if err := r.catchUp(ctx, yield); err != nil {
				if !errors.Is(err, errEnough) && ctx.Err() == nil {
					yield(Call{}, err)
				}
				return
			}
			idle()
			select {
			case <-ctx.Done():
				return
			case <-poll.C:
			}
		}
	}
}

type callReader struct {
	store    *Store
	filter   Filter
	patience time.Duration
	after    int64 // the id up to which all has been yielded
}

// catchUp yields the calls up to the log's present end. It returns errEnough when yield declines.
func (r *callReader) catchUp(ctx context.Context, yield func(Call, error) bool) error {
	var end int64
	err := r.store.read(ctx, func(snapshot *sql.Tx) error {
		return snapshot.QueryRowContext(ctx, "SELECT coalesce(max(id), 0) FROM log").Scan(&end)
	})
	for err == nil && r.after < end {
		var page []Call
		err = r.store.read(ctx, func(snapshot *sql.Tx) (err error) {
			page, err = r.readPage(ctx, snapshot, end)
			return err
		})
		if err == nil && len(page) == 0 {
			r.after = end
		}
		for _, call := range page {
			if age := r.store.options.Now().Sub(call.Time); call.Outcome == Unknown && age >= 0 && age < r.patience {
				return nil
			}
			if r.after = call.ID; !yield(call, nil) {
				return errEnough
			}
		}
	}
	return err
}

func (r *callReader) readPage(ctx context.Context, snapshot *sql.Tx, end int64) ([]Call, error) {
	var since int64
	if r.filter.Since.Unix() > 0 {
		since = time.Unix(min(r.filter.Since.Unix(), 1<<33), int64(r.filter.Since.Nanosecond())).UnixNano()
	}
	var records []record
	size := 0
	err := eachRow(snapshot.QueryContext(ctx, "SELECT id, "+recordColumns+` FROM log
		WHERE id > ?1 AND id <= ?2 AND kind = 'call' AND time >= ?3
		AND ?4 IN ('', server) AND ?5 IN ('', grant_name) AND ?6 IN ('', tool) AND ?7 IN ('', verdict) ORDER BY id`,
		r.after, end, since, r.filter.Server, r.filter.Grant, r.filter.Tool, string(r.filter.Verdict),
	))(func(rows scanner) error {
		var next record
		err := next.scan(rows)
		records, size = append(records, next), size+len(next.body)
		if err == nil && (len(records) == pageCalls || size > pageBytes) {
			return errEnough
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	lookup, err := snapshot.PrepareContext(ctx,
		"SELECT covers, body FROM log WHERE kind != 'call' AND kind = 'outcome' AND chain = ? AND covers <= ? ORDER BY covers DESC LIMIT 1")
	if err != nil {
		return nil, err
	}
	defer lookup.Close()
	page, runs := make([]Call, len(records)), map[int64]*outcomeRun{}
	for i, rec := range records {
		if page[i], err = rec.call(); err != nil {
			return nil, err
		}
		if id := page[i].ApprovalID; id != 0 {
			if page[i].Answer, err = answerInLog(ctx, snapshot, id); err != nil {
				return nil, err
			}
		}
		if page[i].Verdict != policy.Allowed && !page[i].Shadow {
			continue
		}
		if !runs[rec.chain].has(rec.seq) {
			if runs[rec.chain], err = scanRun(lookup.QueryRowContext(ctx, rec.chain, rec.seq)); err != nil {
				return nil, err
			}
		}
		page[i].Outcome = Unknown
		if run := runs[rec.chain]; run.has(rec.seq) {
			ending := run.endings[rec.seq-run.first]
			page[i].Outcome, page[i].DurationMS = ending.Outcome, float64(ending.Micros)/1000
		}
	}
	return page, nil
}

// An outcomeRun is an outcome record. Runs never overlap.
type outcomeRun struct {
	first   int64
	endings []storedEnding
}

func (run *outcomeRun) has(seq int64) bool {
	return run != nil && seq >= run.first && seq-run.first < int64(len(run.endings))
}

func scanRun(row scanner) (*outcomeRun, error) {
	run := &outcomeRun{}
	var body string
	switch err := row.Scan(&run.first, &body); {
	case errors.Is(err, sql.ErrNoRows):
		return run, nil
	case err != nil:
		return nil, err
	}
	return run, decode(body, &run.endings)
}
