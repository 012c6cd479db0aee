package console

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/sluice/sluice/internal/admin"
	"github.com/sluice/sluice/internal/store"
)

type policiesPage struct {
	Stored part[admin.PolicyInfo]
	Files  []admin.PolicyFile
}

func showPolicies(v *visit) error {
	stored, errStored := v.Policies(v.ctx)
	files, err := v.PolicyFiles(v.ctx)
	if err := cmp.Or(errStored, err); err != nil {
		return err
	}
	return v.render("policies", page{Title: "Policies", Section: "policies"}, policiesPage{partOf(v, stored, 100), files})
}

const starter = `version: "1"
# What no rule below lists is denied.
default: deny
`

func startPolicy(v *visit) error {
	name := v.field("name")
	source, err := v.SourceOrNew(v.ctx, name)
	if v.home = "/policies"; err != nil {
		return v.again("policy", err, showPolicies)
	} else if source.Digest != admin.NoPolicy {
		return v.again("policy", wrong("name", "the policy "+name+" exists; open it below, or choose another name"), showPolicies)
	}
	return v.done(link(at("policies", name), "new", "1"), "")
}

type historyPage struct {
	Now      *admin.Source
	Versions part[store.PolicyVersion]
	Shown    *admin.Source
	Made     string // its diff from the version before
	Back     string // the diff that a rollback to it would make
}

func showHistory(v *visit) (err error) {
	var data historyPage
	if data.Now, err = v.Source(v.ctx, v.name()); err != nil {
		return err
	}
	versions, err := v.History(v.ctx, v.name())
	if err != nil {
		return err
	}
	slices.Reverse(versions)
	if data.Versions = partOf(v, versions, 30); len(versions) > 0 {
		number, _ := strconv.ParseInt(v.field("version"), 10, 64)
		if data.Shown, err = v.Version(v.ctx, v.name(), cmp.Or(number, versions[0].Version)); err != nil {
			return err
		}
		before := &admin.Source{}
		if data.Shown.Version > 1 {
			if before, err = v.Version(v.ctx, v.name(), data.Shown.Version-1); err != nil {
				return err
			}
		}
		data.Made, data.Back = admin.Diff(before.Text, data.Shown.Text), admin.Diff(data.Now.Text, data.Shown.Text)
	}
	return v.render("history", page{Title: "History of " + data.Now.Label(), Section: "policies"}, data)
}

func rollBack(v *visit) error {
	number, err := strconv.ParseInt(v.field("version"), 10, 64)
	if err != nil || number < 1 || v.field("base") == "" {
		return wrong("version", "choose a version")
	}
	saved, err := v.RollBack(v.ctx, v.name(), number, v.field("base"))
	if v.home = at("policies", v.name(), "history"); err != nil {
		return v.again("rollback", err, showHistory)
	}
	return v.done(v.home, "The text of version %d is back, as version %d.", number, saved.Version)
}
