package policy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/wire"
)

// A Charge is what a call costs one count.
type Charge struct {
	Limit         *Limit // the strictest of those that share the count
	Per           Per
	Cost          quota.Amount
	RefundOnError bool

	onlyReads bool
}

// Per is the argument that picks one of a limit's counts. It is zero for a limit with one count.
type Per struct {
	Path  string
	Value string // 7 and "7" are one value, since servers coerce them
}

var errAbsent = errors.New("it must be given, since a limit counts by it")

// charge adds the limits of blocks to an allowing decision, or denies the call.
func charge(d Decision, blocks []*block, call *Call) Decision {
	for _, b := range blocks {
		for _, limit := range b.limits {
			c := Charge{Limit: limit, Cost: limit.cost, RefundOnError: limit.refundOnError, onlyReads: limit.onlyReads}
			call.traceLimit(limit)
			var err error
			if limit.per != nil {
				if c.Per, err = perValue(limit.per, call.Arguments); err != nil {
					return cannotCheck(&limit.Rule, limit.per, err)
				}
			}
			if limit.costFrom != nil {
				if c.Cost, err = costOf(limit.costFrom, call.Arguments); err != nil {
					return cannotCheck(&limit.Rule, limit.costFrom, err)
				}
			}
			d.Charges = addCharge(d.Charges, c)
		}
	}
	for _, c := range d.Charges {
		if !c.Limit.Ceiling.Admits(c.Cost) { // waiting would not help
			return denial(&c.Limit.Rule, c.Limit.describe(call.Tool)+" This call alone is over that.")
		}
	}
	return d
}

// addCharge charges each count once.
func addCharge(charges []Charge, c Charge) []Charge {
	at := slices.IndexFunc(charges, func(other Charge) bool {
		return other.Limit.series() == c.Limit.series() && other.Per.Value == c.Per.Value
	})
	if at < 0 {
		return append(charges, c)
	}
	shared := &charges[at]
	if c.Limit.Ceiling.Below(shared.Limit.Ceiling) {
		shared.Limit, shared.Per = c.Limit, c.Per
	}
	if shared.onlyReads {
		shared.Cost, shared.RefundOnError, shared.onlyReads = c.Cost, c.RefundOnError, c.onlyReads
	} else if !c.onlyReads {
		shared.RefundOnError = shared.RefundOnError && c.RefundOnError
	}
	return charges
}

func perValue(path *argPath, arguments wire.Value) (Per, error) {
	v, err := follow(arguments, path.steps)
	if err != nil {
		return Per{}, err
	}
	s, ok := scalarOf(v)
	switch {
	case v == nil:
		return Per{}, errAbsent
	case !ok:
		return Per{}, errors.New("it must be a string, a number or a boolean, since a limit counts by it")
	}
	return Per{path.text, s.text}, nil
}

func costOf(path *argPath, arguments wire.Value) (quota.Amount, error) {
	v, err := follow(arguments, path.steps)
	if err != nil {
		return quota.Amount{}, err
	}
	s, ok := scalarOf(v)
	switch {
	case v == nil:
		err = errAbsent
	case v.Type() != wire.Number:
		err = wrongType(wire.Number.String(), v)
	case !ok || !s.number.Summable():
		err = errLongNumber
	case s.number.Sign() < 0:
		err = errors.New("it must not be negative")
	}
	return s.number, err
}

// Reason tells the agent that a call of tool has met the limit.
func (limit *Limit) Reason(tool string) string {
	if limit.Rule.Message != "" {
		return limit.Rule.Message
	}
	return limit.describe(tool)
}

func (limit *Limit) describe(tool string) string {
	amount := limit.Ceiling.Max.String()
	switch {
	case limit.costFrom != nil:
		amount += " in " + limit.costFrom.text
	case limit.onlyReads || limit.cost.Compare(quota.Whole(1)) != 0:
		amount += " units"
	case amount == "1":
		amount += " call"
	default:
		amount += " calls"
	}
	if limit.Ceiling.Exclusive {
		amount = "under " + amount
	}
	text := fmt.Sprintf("%s is limited to %s %s", shortName(tool), amount, limit.Window.Per())
	if limit.per != nil {
		text += " for each " + limit.per.text
	}
	if !limit.block.glob.literal() {
		text += ", together with other tools"
	}
	return text + "."
}
