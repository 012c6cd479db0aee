package console

import (
	"sync"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/policy"
)

// compiled keeps the last few policies, since a live page asks for the same one every few seconds.
type compiled struct {
	mu     sync.Mutex
	recent map[[2]string]*policy.Policy // by name and digest
}

func (c *compiled) load(s *admin.Source) (p *policy.Policy, err error) {
	const most = 8
	key := [2]string{s.Name, s.Digest}
	c.mu.Lock()
	p = c.recent[key]
	if c.mu.Unlock(); p != nil {
		return p, nil
	}
	if p, err = s.Load(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recent == nil || len(c.recent) == most {
		c.recent = map[[2]string]*policy.Policy{}
	}
	c.recent[key] = p
	return p, nil
}

func digestOf(text string) string { return policy.DigestOf([]byte(text)) }
