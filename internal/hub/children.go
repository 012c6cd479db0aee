package hub

import (
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/transport"
	"github.com/sluice/sluice/internal/wire"
)

// children bounds the number of child processes, in all and for each grant.
type children struct {
	most, mostEach int

	mu      sync.Mutex
	total   int
	each    map[string]int    // shared children count under ""
	holders map[holder]string // and their grants
}

func newChildren(options Options) *children {
	return &children{most: options.Children, mostEach: options.ChildrenPerGrant, each: map[string]int{}, holders: map[holder]string{}}
}

// A holder keeps children, and can give up one that is idle.
type holder interface {
	Idlest() (since time.Time, evict func())
}

func (c *children) watch(grant string, holders ...holder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range holders {
		c.holders[h] = grant
	}
}

func (c *children) forget(holders ...holder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range holders {
		delete(c.holders, h)
	}
}

// makeRoom stops the longest-idle child of those that count against a limit which the grant has met.
func (c *children) makeRoom(grant string) {
	c.mu.Lock()
	var holders []holder
	if c.refusal(grant) != nil {
		for h, owner := range c.holders {
			if owner == grant || grant == "" || c.each[grant] < c.mostEach {
				holders = append(holders, h)
			}
		}
	}
	c.mu.Unlock()
	oldest, evict := time.Now(), func() {}
	for _, h := range holders {
		if since, end := h.Idlest(); end != nil && since.Before(oldest) {
			oldest, evict = since, end
		}
	}
	evict()
}

func (c *children) refusal(grant string) error {
	switch {
	case grant != "" && c.each[grant] >= c.mostEach:
		return wire.Lasting(fmt.Sprintf("the limit of %d server processes for one grant is reached; end a session that is not needed", c.mostEach))
	case c.total >= c.most:
		return wire.Lasting(fmt.Sprintf("the gateway's limit of %d server processes is reached; try again later", c.most))
	}
	return nil
}

func (c *children) start(grant string, dial transport.Dial, receiver transport.Receiver) (transport.Upstream, error) {
	c.makeRoom(grant)
	c.mu.Lock()
	err := c.refusal(grant)
	if err == nil {
		c.total++
		c.each[grant]++
	}
	if c.mu.Unlock(); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.total--
		c.each[grant]--
	})
	child, err := dial(receiver)
	if err != nil {
		release()
		return nil, err
	}
	return counted{child, release}, nil
}

type counted struct {
	transport.Upstream
	release func()
}

func (c counted) Stop() transport.Exit {
	defer c.release()
	return c.Upstream.Stop()
}
