package notice

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/identity"
	"github.com/sluice/sluice/internal/store"
)

// retries are the waits between tries. They span the usual life of a request.
var retries = []time.Duration{
	time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute,
	30 * time.Minute, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour,
}

const (
	atOnce    = 16
	lease     = 2 * postTimeout
	idleLook  = 30 * time.Second // for notices that another process has left
	lastWords = 2 * time.Second  // how long notices may delay the process's end
)

// A Courier sends the store's notices to the webhooks, at least once each.
type Courier struct {
	keys   *identity.Keeper
	logger *slog.Logger
	news   chan struct{}
}

// NewCourier returns a Courier for the keeper's store.
func NewCourier(keys *identity.Keeper, logger *slog.Logger) *Courier {
	return &Courier{keys, logger, make(chan struct{}, 1)}
}

// Wake says that there may be a new notice. It never blocks.
func (c *Courier) Wake() {
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// Run sends notices until ctx is done, and then those that are due at that moment.
func (c *Courier) Run(ctx context.Context) {
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var posts sync.WaitGroup
	room := make(chan struct{}, atOnce)
	for wait := time.Duration(0); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-c.news:
		case <-time.After(wait):
		}
		wait = c.sendDue(work, &posts, room)
	}
	defer time.AfterFunc(lastWords, cancel).Stop()
	posts.Wait()
}

// sendDue starts the tries that are due, and returns how long it is until the next.
func (c *Courier) sendDue(ctx context.Context, posts *sync.WaitGroup, room chan struct{}) time.Duration {
	due, err := c.keys.Store.NextNotice(ctx)
	if err != nil || due.IsZero() || len(room) == atOnce {
		return idleLook
	}
	if wait := time.Until(due); wait > 0 {
		return min(wait, idleLook)
	}
	notices, err := c.keys.Store.TakeNotices(int64(atOnce-len(room)), lease)
	if err != nil {
		return idleLook // calls are being refused for the same cause, and say so
	}
	for _, n := range notices {
		room <- struct{}{}
		posts.Go(func() {
			c.try(ctx, n)
			<-room
			c.Wake()
		})
	}
	return 0
}

// try leaves a notice to its lease if the store fails.
func (c *Courier) try(ctx context.Context, n store.Notice) {
	err := c.post(ctx, n)
	status, _ := errors.AsType[*statusError](err)
	failed := fmt.Sprintf("the webhook %s has not heard of the request %s: %v", n.Webhook, n.Approval, err)
	switch {
	case err == nil:
		err = c.keys.Store.EndNotice(n)
	case n.Tries > int64(len(retries)) || status != nil && status.status == http.StatusGone:
		c.logger.Warn(failed + "; it will not be tried again")
		err = c.keys.Store.EndNotice(n)
	default:
		wait := retries[n.Tries-1]
		if wait += rand.N(wait / 4); status != nil {
			wait = max(wait, status.retryAfter)
		}
		c.logger.Warn(failed + "; it will be tried again")
		err = c.keys.Store.PostponeNotice(n, wait)
	}
	if err != nil {
		c.logger.Debug(err.Error())
	}
}

func (c *Courier) post(ctx context.Context, n store.Notice) error {
	approval, _, err := c.keys.Store.Approval(ctx, n.Approval)
	if err != nil || approval == nil || n.Tries > 1 && approval.State != store.Awaiting {
		return err
	}
	registry, err := c.keys.Store.Registry(ctx)
	if err != nil {
		return err
	}
	stored, exists := registry.Webhooks[n.Webhook]
	if !exists {
		return nil
	}
	key, err := c.keys.Key(ctx)
	if err != nil {
		return err
	}
	hook, err := Open(key, stored)
	if err != nil {
		return err
	}
	return hook.Post(ctx, Requested(approval, Inbox(registry.GatewayURL())))
}
