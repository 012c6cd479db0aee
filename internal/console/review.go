package console

import (
	"errors"
	"net/http"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/draft"
	"github.com/sluice/sluice/internal/policy"
)

type reviewPage struct {
	sketch
	Review    *admin.Review
	Shifts    []admin.Shift
	MoreTools int
}

// review shows what saving would do. If somebody else has saved meanwhile, it first takes their change in.
func review(v *visit, s sketch, allCalls bool) error {
	now, err := v.SourceOrNew(v.ctx, s.Name)
	if err != nil {
		return err
	}
	if now.Digest != s.Base {
		present := sketchOf(now)
		merged, ok := draft.Merge(s.Original, present.Text, s.Text)
		theirs := admin.Diff(s.Original, present.Text)
		if s.Base, s.Original = present.Base, present.Original; !ok {
			text := "Somebody else has saved this policy meanwhile, and changed the same lines. Nothing was saved, and your text is kept. " +
				"Bring over what you want of their change; the next review compares your text with theirs."
			return v.again("edit", refusal{http.StatusConflict, text}, (&builderPage{sketch: s, Theirs: theirs}).show)
		}
		s.Text, v.notice = merged, "Somebody else has saved this policy meanwhile. Their change is kept, and yours is on top of it. Nothing is saved yet."
	}
	r, err := v.Review(v.ctx, s.Name, s.Text, allCalls)
	if _, broken := errors.AsType[*policy.LoadError](err); broken {
		err = wrong("text", "the text does not load, so it cannot be saved; its faults are listed under it")
	}
	if err != nil {
		return v.again("edit", err, (&builderPage{sketch: s}).show)
	}
	const shown = 50
	return v.render("review", page{Title: "Review " + s.Label, Section: "policies"}, reviewPage{s, r, first(r.Tools, shown), max(len(r.Tools)-shown, 0)})
}

func savePolicy(v *visit) error {
	s, err := v.sketch()
	if err != nil {
		return err
	}
	saved, err := v.SetPolicy(v.ctx, s.Name, admin.Document{Text: []byte(s.Text), Base: s.Base, Retyped: true, Note: v.field("note")})
	if errors.Is(err, admin.ErrStale) || admin.FieldOf(err) == "name" {
		return review(v, s, false)
	} else if err != nil {
		return v.again("edit", err, (&builderPage{sketch: s}).show)
	}
	next := link(at("policies", s.Name), "key", s.Key)
	if !saved.Changed {
		return v.done(next, "Nothing has changed.")
	}
	return v.done(next, "Saved as version %d.", saved.Version)
}
