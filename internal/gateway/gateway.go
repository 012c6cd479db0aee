// Package gateway is the HTTP server of serve, and of run when it listens.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Options say where and how a Gateway listens.
type Options struct {
	Address         string
	TLSCert, TLSKey string // files
	BehindProxy     bool   // a proxy ends TLS, so clear text may use a public address

	PublicURL string   // what callers use, if it is not the address
	Hosts     []string // names that it is reached by, besides its own
	Origins   []string // of web pages that may use it, besides local ones

	HeaderTimeout, BodyTimeout time.Duration
	Logger                     *slog.Logger
}

// Defaults of [Options].
const (
	DefaultAddress       = "127.0.0.1:8750"
	DefaultHeaderTimeout = 10 * time.Second
)

// A Gateway has its address, and serves once it is told what.
type Gateway struct {
	options  Options
	listener net.Listener
	tls      *tls.Config
	door     *door
}

// Listen takes the address.
func Listen(options Options) (*Gateway, error) {
	g := &Gateway{options: options}
	address, err := net.ResolveTCPAddr("tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; give HOST:PORT", options.Address, err)
	}
	if g.door, err = newDoor(options, address.IP.IsLoopback()); err != nil {
		return nil, err
	}
	switch {
	case options.TLSCert != "":
		certificate, err := tls.LoadX509KeyPair(options.TLSCert, options.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("cannot use the certificate %s and its key: %w; give a matching pair of PEM files", options.TLSCert, err)
		}
		g.tls, g.door.certificate = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, certificate.Leaf
	case !address.IP.IsLoopback() && !options.BehindProxy:
		return nil, fmt.Errorf("%s is open to the network, and tokens would cross it in clear text; give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS", options.Address)
	}
	if g.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, fmt.Errorf("%w; choose another address, or port 0 for any that is free", err)
	}
	return g, nil
}

// URL returns the scheme, host and port that the gateway listens on.
func (g *Gateway) URL() string {
	if g.tls != nil {
		return "https://" + g.listener.Addr().String()
	}
	return "http://" + g.listener.Addr().String()
}

// Local reports whether only this machine can reach the gateway.
func (g *Gateway) Local() bool { return g.door.loopback }

// Close gives up the address of a Gateway that is not serving.
func (g *Gateway) Close() { _ = g.listener.Close() } // fails only if Serve has closed it

// Serve serves routes until ctx is done. It then calls drain while it still
// listens, since an open call may need the client's answer to finish.
func (g *Gateway) Serve(ctx context.Context, routes Routes, patience time.Duration, drain func(context.Context)) error {
	mux := http.NewServeMux()
	for pattern, handler := range routes {
		mux.Handle(pattern, handler)
	}
	server := &http.Server{
		Handler:           g.door.guard(mux),
		TLSConfig:         g.tls,
		ReadHeaderTimeout: g.options.HeaderTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          slog.NewLogLogger(g.options.Logger.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() {
		if g.tls != nil {
			ended <- server.ServeTLS(g.listener, "", "")
		} else {
			ended <- server.Serve(g.listener)
		}
	}()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	drain(draining)
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second) // for the last answers to leave
	defer cancel()
	if server.Shutdown(last) != nil {
		return errors.Join(err, server.Close())
	}
	return err
}
