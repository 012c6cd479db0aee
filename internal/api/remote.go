package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/net/http/httpguts"
)

// A Remote is the API of a gateway.
type Remote struct {
	URL    string
	token  string
	client http.Client
}

// NewRemote refuses an address to which the token would travel in clear text.
func NewRemote(address, token string) (*Remote, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the gateway's URL must be like https://mcp.example.com")
	}
	if ip, err := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && u.Hostname() != "localhost" && (err != nil || !ip.IsLoopback()) {
		return nil, fmt.Errorf("the token would cross the network to %s in clear text; use https, or a tunnel to localhost", u.Host)
	}
	if !httpguts.ValidHeaderFieldValue(token) {
		return nil, errors.New("the token must be one line, as `sluice user add` printed it")
	}
	r := &Remote{URL: strings.TrimSuffix(strings.TrimSuffix(u.String(), "/"), Prefix), token: token}
	r.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return r, nil
}

func newRequest[In any](ctx context.Context, r *Remote, s *Spec, in *In) (*http.Request, error) {
	path, query := s.Path, url.Values{}
	for _, p := range s.parameters() {
		value := reflect.ValueOf(in).Elem().FieldByIndex(p.Index)
		switch text := fmt.Sprint(value); {
		case p.inPath && text == "":
			return nil, fmt.Errorf("the %s is empty", p.name)
		case p.inPath:
			path = strings.Replace(path, "{"+p.name+"}", Segment(text), 1)
		case !value.IsZero():
			query.Set(p.name, text)
		}
	}
	var body []byte
	if s.hasBody() {
		var err error
		if body, err = json.Marshal(in); err != nil {
			return nil, errors.New("the request has text that is not UTF-8")
		}
	}
	request, err := http.NewRequestWithContext(ctx, s.Method, strings.TrimSuffix(r.URL+Prefix+path+"?"+query.Encode(), "?"), bytes.NewReader(body))
	if err == nil {
		request.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Content-Type": {"application/json"}}
	}
	return request, err
}

// Segment escapes a name for a path, in which dots alone would be steps.
func Segment(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	return url.PathEscape(name)
}

func exchange[In, Out any](ctx context.Context, r *Remote, s *Spec, in *In, out *Out) error {
	const maxAnswer = 1 << 30
	request, err := newRequest(ctx, r, s, in)
	if err != nil {
		return err
	}
	response, err := r.client.Do(request)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("the gateway at %s did not answer: %w", r.URL, e.Err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	body, problem := io.LimitReader(response.Body, maxAnswer), &Problem{}
	switch kind, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case kind == "application/json" && response.StatusCode == s.Status:
		if err := json.UnmarshalRead(body, out, lenient); err != nil {
			return fmt.Errorf("the answer of the gateway at %s cannot be read: %w", r.URL, err)
		}
		return nil
	case kind == "application/problem+json" && json.UnmarshalRead(body, problem, lenient) == nil:
		return problem
	}
	return fmt.Errorf("%s answered %s, and not as a Sluice gateway does; give the URL of its console", r.URL, response.Status)
}
