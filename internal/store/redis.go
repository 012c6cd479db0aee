package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// RedisOptions move the counts to Redis or Valkey.
type RedisOptions struct {
	URL      string
	Prefix   string // of each key
	FailOpen bool   // while it is away, calls pass uncounted
}

// redisCounters are the counts in Redis. It is safe for concurrent use.
type redisCounters struct {
	RedisOptions
	client *redis.Client
	place  string
	clock  func() time.Time // optional
	logger *slog.Logger

	redial  redial[struct{}]
	away    atomic.Bool
	failing atomic.Bool // the last charge did, and has said so
}

const redisTimeout = 2 * time.Second

var silenceRedis = sync.OnceFunc(logging.Disable) // it would write to stderr

func openRedis(options Options) (*redisCounters, error) {
	var config *redis.Options
	err := checkURL(options.Redis.URL)
	if err == nil {
		config, err = redis.ParseURL(options.Redis.URL)
	}
	if err != nil {
		return nil, badURL("Redis", "redis://:PASSWORD@HOST:6379/0", err)
	}
	silenceRedis()
	// A script that was sent again could refund twice.
	config.MaxRetries, config.DialerRetries, config.PoolSize, config.Protocol, config.DisableIdentity = -1, 1, 4, 2, true
	config.DialTimeout, config.ReadTimeout, config.WriteTimeout = redisTimeout, redisTimeout, redisTimeout
	config.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	r := &redisCounters{RedisOptions: options.Redis, client: redis.NewClient(config), clock: options.Now, logger: options.Logger}
	r.place = fmt.Sprintf("Redis at %s/%d", config.Addr, config.DB)
	r.redial.discard, r.redial.dial = func(struct{}) {}, func(ctx context.Context) (struct{}, error) { return struct{}{}, r.client.Ping(ctx).Err() }
	return r, nil
}

func (r *redisCounters) close() error {
	if r == nil {
		return nil
	}
	defer r.redial.close()
	return r.client.Close()
}

// use runs work, unless Redis is still away.
func (r *redisCounters) use(work func() error) (err error) {
	if r.away.Load() {
		_, err = r.redial.get()
	}
	if err == nil {
		if err = work(); isAway(err) {
			r.redial.fail(err)
		}
	}
	if r.away.Store(isAway(err)); err == nil {
		return nil
	}
	e := &Error{Place: r.place, err: err, Cause: "Redis cannot be used", WayOut: "mend this: " + err.Error()}
	switch {
	case isAway(err) || redis.IsLoadingError(err):
		e.Cause, e.WayOut = "Redis cannot be reached", fmt.Sprintf("check the server and the URL (%v); calls are counted again once it is back", err)
	case redis.IsAuthError(err):
		e.Cause, e.WayOut = "Redis refuses the gateway's user or password", "check the URL"
	case errors.Is(err, errCrowded):
		e.Cause, e.WayOut = "too many processes change the same counts in Redis at once", "have fewer share them, behind `sluice serve`"
	}
	return e
}

// CheckCounters says why Redis cannot count calls now, if it has the counts and cannot. waived
// says that it is only out of reach, and that calls pass all the same.
func (s *Store) CheckCounters(ctx context.Context) (waived bool, err error) {
	if s.redis == nil {
		return false, nil
	}
	err = s.redis.use(func() error {
		if _, _, err := s.redis.read(ctx, nil); err != nil {
			return err
		}
		return s.redis.client.Set(ctx, s.redis.Prefix+"sluice:probe", 1, time.Second).Err() // one that is full, or a replica, only reads
	})
	return s.redis.waives(err), err
}

// CountersWeakness says how Redis may lose counts, as far as it tells.
func (s *Store) CountersWeakness(ctx context.Context) string {
	switch info := s.redis.client.Info(ctx).Val(); {
	case strings.Contains(info, "aof_enabled:0"):
		return "keeps no append-only file, so a restart loses counts"
	case strings.Contains(info, "maxmemory_policy:") && !strings.Contains(info, "maxmemory_policy:noeviction") && !strings.Contains(info, "maxmemory:0\r"):
		return "evicts keys when it is full, and counts with them"
	}
	return ""
}

func (r *redisCounters) waives(err error) bool {
	return r.FailOpen && (isAway(err) || redis.IsLoadingError(err))
}

// CountersPlace says where the counts are, if not with the rest. It holds no password.
func (s *Store) CountersPlace() string {
	if s.redis == nil {
		return ""
	} else if s.redis.Prefix == "" {
		return s.redis.place
	}
	return fmt.Sprintf("%s, under %q", s.redis.place, s.redis.Prefix)
}

const countersSetting = "counters"

// NoteCountersPlace tells later processes where this one keeps its counts.
func (s *Store) NoteCountersPlace() error {
	return s.write(func(t *tx) error { return t.run(putSetting, countersSetting, s.CountersPlace()) })
}

// NotedCountersPlace returns what the last process to do so has told.
func (s *Store) NotedCountersPlace(ctx context.Context) (place string, noted bool, err error) {
	err = s.query(ctx, func(row scanner) error {
		noted = true
		return row.Scan(&place)
	}, "SELECT value FROM settings WHERE name = ?", countersSetting)
	return place, noted, err
}
