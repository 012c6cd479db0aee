// Package site turns a scan's report into web pages.
package site

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"sync"

	"github.com/sluice/sluice/internal/scan"
	"github.com/sluice/sluice/internal/visible"
)

//go:embed templates
var sources embed.FS

// Assets holds assets/site.css and assets/site.js.
//
//go:embed assets
var Assets embed.FS

// Templates returns a new set, to which the caller may add its own. "tool" is
// the body of a tool's page, with no frame and no link to another page; it takes a [*ToolPage].
func Templates() *template.Template {
	funcs := template.FuncMap{"line": visible.Line, "short": short, "ticked": ticked}
	return template.Must(template.New("").Funcs(funcs).ParseFS(sources, "templates/*.html"))
}

var templates = sync.OnceValue(Templates)

// A frame is a whole page, with one of the two bodies.
type frame struct {
	Root     string // the way up to the site's folder
	Server   string
	Overview *overview
	Tool     *ToolPage

	Previous, Next *row
}

func (f frame) render() ([]byte, error) {
	var page bytes.Buffer
	err := templates().ExecuteTemplate(&page, "frame", f)
	return page.Bytes(), err
}

const (
	indexFile   = "index.html"
	policyFile  = "assets/policy.yaml" // not at the top, where the user may keep their own
	toolsFolder = "tools"
)

// Write puts the report's site in dir, in place of an earlier one, and returns the path of
// its first page. It changes nothing if a file that no report wrote, or an edited one, is in the way.
func Write(dir string, report *scan.Report) (index string, err error) {
	o := newOverview(report)
	files := []file{
		{indexFile, frame{Server: report.Server, Overview: o}.render},
		{policyFile, func() ([]byte, error) { return []byte(o.Policy.YAML), nil }},
	}
	for _, name := range []string{"assets/site.css", "assets/site.js"} {
		files = append(files, file{name, func() ([]byte, error) { return fs.ReadFile(Assets, name) }})
	}
	for i, r := range o.Rows {
		files = append(files, file{r.File, func() ([]byte, error) {
			f := frame{Root: "../", Server: report.Server, Tool: NewToolPage(r.Tool, report.Preset)}
			if i > 0 {
				f.Previous = &o.Rows[i-1]
			}
			if i+1 < len(o.Rows) {
				f.Next = &o.Rows[i+1]
			}
			return f.render()
		}})
	}
	if err := folder(dir).replace(files); err != nil {
		return "", fmt.Errorf("cannot write the report: %w", err)
	}
	return folder(dir).path(indexFile), nil
}
