// Package console is the web pages of serve.
package console

import (
	"net/http"

	"github.com/sluice/sluice/internal/store"
)

type Options struct {
	Store                 *store.Store
	URL                   string
	Secure, AllowCommands bool
}
type Console struct{ http.ServeMux }

func New(Options) *Console { return &Console{} }
func (c *Console) Close()  {}
