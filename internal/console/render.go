package console

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/api"
	"github.com/sluice/sluice/internal/site"
	"github.com/sluice/sluice/internal/store"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(site.Templates().Funcs(funcs).ParseFS(files, "templates/*.html"))
})

const statusInvalid = http.StatusUnprocessableEntity

// A page is what the frame needs to know.
type page struct {
	Title, Section string
	Live           string // the kinds of news that change it
	Keeps          bool   // its fields show the request's values
}

// A view is what a template gets.
type view struct {
	page
	Data  any // of the type that its template expects
	Body  template.HTML
	Who   store.Operator
	Flash string
	// Waiting counts the calls that wait for approval.
	Waiting int

	visit *visit
}

// With is for a part that needs both the view and a value of its own.
func (p view) With(data any) view { p.Data = data; return p }

// Can reports whether the visitor has a role.
func (p view) Can(role store.Role) bool { return p.Who.Role.Covers(role) }

// Query returns a value of the request.
func (p view) Query(name string) string { return p.visit.field(name) }

// Here returns the page's address, with some values of its query changed.
func (p view) Here(pairs ...string) string {
	var all []string
	for name, values := range p.visit.r.URL.Query() {
		all = append(all, name, values[0])
	}
	for i := 0; i < len(pairs); i += 2 {
		for j := 0; j < len(all); j += 2 {
			if all[j] == pairs[i] {
				all[j+1] = ""
			}
		}
	}
	if p.visit.home != "" {
		return link(p.visit.home, pairs...)
	}
	return link(p.visit.r.URL.EscapedPath(), append(all, pairs...)...)
}

// Home is where a page that answers a POST is loaded again.
func (p view) Home() string { return p.visit.home }

// Trouble is why a form was refused.
func (p view) Trouble() string {
	if p.visit.refused.err == nil {
		return ""
	}
	return sentence(p.visit.refused.err.Error())
}

func (v *visit) render(name string, p page, data any) error {
	var body, whole bytes.Buffer
	shown := view{page: p, Data: data, Who: v.who, visit: v}
	if err := templates().ExecuteTemplate(&body, "page-"+name, shown); err != nil {
		return refusal{http.StatusInternalServerError, err.Error()}
	}
	if shown.Body, shown.Flash = template.HTML(body.String()), cmp.Or(v.notice, v.takeFlash()); v.Admin != nil {
		waiting, _ := v.Store.Approvals(v.ctx, false) // the page itself may be about that failure
		shown.Waiting = len(waiting)
	}
	if err := templates().ExecuteTemplate(&whole, "console", shown); err != nil {
		return refusal{http.StatusInternalServerError, err.Error()}
	}
	if v.w.Header().Set("Content-Type", "text/html; charset=utf-8"); v.refused.err != nil {
		v.w.WriteHeader(statusOf(v.refused.err))
	}
	_, _ = whole.WriteTo(api.Patiently(v.w)) // the browser has gone
	return nil
}

func serveAsset(v *visit) error {
	name := "assets/" + v.r.PathValue("file")
	content, err := fs.ReadFile(files, name)
	if err != nil {
		if content, err = fs.ReadFile(site.Assets, name); err != nil {
			return refusal{http.StatusNotFound, "There is no such file."}
		}
	}
	// Some systems' own tables call a script plain text.
	kinds := map[string]string{"css": "text/css; charset=utf-8", "js": "text/javascript; charset=utf-8", "svg": "image/svg+xml"}
	v.w.Header().Set("Content-Type", kinds[name[strings.LastIndexByte(name, '.')+1:]])
	v.w.Header().Set("Cache-Control", "no-cache")
	v.w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
	http.ServeContent(v.w, v.r, name, time.Time{}, bytes.NewReader(content))
	return nil
}
