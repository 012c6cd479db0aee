package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/sluice/sluice/internal/visible"
)

type formatFlag struct{ json bool }

func (f *formatFlag) Type() string   { return "FORMAT" }
func (f *formatFlag) String() string { return map[bool]string{false: "text", true: "json"}[f.json] }

func (f *formatFlag) Set(text string) error {
	if f.json = text == "json"; !f.json && text != "text" {
		return errors.New("it must be text or json")
	}
	return nil
}

// A logHandler writes each message for a person to read, or as a line of JSON. Messages carry no attributes.
type logHandler struct {
	out    io.Writer
	level  slog.Leveler
	format *formatFlag
}

func (h *logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= h.level.Level()
}

func (h *logHandler) Handle(_ context.Context, r slog.Record) error {
	if h.format.json {
		return writeJSON(h.out, struct {
			Time    time.Time `json:"time"`
			Level   string    `json:"level"`
			Message string    `json:"msg"`
		}{r.Time.UTC(), r.Level.String(), r.Message})
	}
	prefix := map[slog.Level]string{slog.LevelWarn: "warning: ", slog.LevelError: "error: "}[r.Level]
	return write(h.out, "sluice: "+prefix+visible.Prose(r.Message)+"\n")
}

func (h *logHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h *logHandler) WithGroup(string) slog.Handler      { return h }

// announce says what scripts wait for: at any level, and as text with no prefix.
func (a *app) announce(text string) {
	if a.logFormat.json {
		_ = a.logger.Handler().Handle(context.Background(), slog.NewRecord(time.Now(), slog.LevelInfo, text, 0)) // nobody is left to tell
	} else {
		fmt.Fprintln(a.stderr, text)
	}
}
