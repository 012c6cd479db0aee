package policy

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"github.com/sluice/sluice/internal/quota"
	"github.com/sluice/sluice/internal/wire"
)

// celCost is the most that one expression may cost, in CEL's own units: about one for each operation.
const celCost = 200_000

const opCEL operator = "cel"

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("args", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("tool", cel.StringType), cel.Variable("server", cel.StringType), cel.Variable("grant", cel.StringType),
		cel.Variable("now", cel.TimestampType),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(),
	)
})

// An expression is a condition in CEL.
type expression struct {
	source  string
	program cel.Program
	words   []string // of which any may be a key that it reads
}

var celWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_]+|"[^"]*"|'[^']*'`) })

func (l *loader) expression(f fields) *condition {
	n := f.get("cel")
	if len(f.members) > 1 {
		l.fail(f.at, "a condition with cel takes nothing else; give path, op and value a condition of their own")
	}
	e := &expression{source: strings.TrimSpace(l.text(n, "cel"))}
	env, err := celEnvironment()
	if err != nil {
		l.fail(n.at, "CEL cannot be used: %v", err)
		return nil
	}
	ast, issues := env.Compile(e.source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		l.fail(n.at, "the CEL expression does not compile, at its line %d, column %d: %.200s", first.Location.Line(), first.Location.Column()+1, first.Message)
		return nil
	}
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		l.fail(n.at, "the CEL expression gives a %s; it must give true or false", result)
		return nil
	}
	if e.program, err = env.Program(ast, cel.CostLimit(celCost)); err != nil {
		l.fail(n.at, "the CEL expression cannot be used: %.200s", err.Error())
		return nil
	}
	for _, word := range celWord().FindAllString(e.source, -1) {
		e.words = append(e.words, strings.Trim(word, `"'`))
	}
	return &condition{at: f.at, op: opCEL, path: &argPath{text: "args"}, expression: e}
}

var (
	errCostly   = errors.New("the expression is past its cost limit")
	errCELFault = errors.New("the expression fails for these arguments: one is absent, of another type, or a number that it cannot hold exactly")
)

// holds gives no message of CEL's own, which may quote a value.
func (e *expression) holds(call *Call) (bool, error) {
	var ambiguity error
	arguments := e.convert(wire.Value("{}"), &ambiguity)
	if call.Arguments != nil {
		arguments = e.convert(call.Arguments, &ambiguity)
	}
	if ambiguity != nil {
		return false, ambiguity
	}
	variables := map[string]any{"args": arguments, "tool": call.Tool, "server": call.Server, "grant": call.Grant, "now": call.Now.UTC()}
	result, _, err := e.program.Eval(variables)
	switch truth, isBool := result.(types.Bool); {
	case err != nil && strings.HasPrefix(err.Error(), "operation cancelled"):
		return false, errCostly
	case err != nil || !isBool:
		return false, errCELFault
	default:
		return bool(truth), nil
	}
}

// convert leaves out members that are null, as all conditions take them for absent.
func (e *expression) convert(v wire.Value, ambiguity *error) ref.Val {
	switch v.Type() {
	case wire.Object:
		members := map[ref.Val]ref.Val{}
		for quoted, member := range v.Members() {
			key := quoted.Text()
			for _, word := range e.words {
				if key != word && wire.EqualFold([]byte(key), word) {
					*ambiguity = &wire.CaseError{Got: key, Want: word}
				}
			}
			if member.Given() {
				members[types.String(key)] = e.convert(member, ambiguity)
			}
		}
		return types.NewRefValMap(types.DefaultTypeAdapter, members)
	case wire.Array:
		var elements []ref.Val
		for element := range v.Elements() {
			elements = append(elements, e.convert(element, ambiguity))
		}
		return types.NewRefValList(types.DefaultTypeAdapter, elements)
	case wire.String:
		return types.String(v.Text())
	case wire.Bool:
		return types.Bool(v.True())
	case wire.Number:
		return celNumber(string(v))
	default:
		return types.NullValue
	}
}

// celNumber is an error for a number that a double would round: 500.00000000000000001 must not pass for 500.
func celNumber(text string) ref.Val {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return types.Int(n)
	}
	double, err1 := strconv.ParseFloat(text, 64)
	sent, err2 := quota.ParseAmount(text)
	held, err3 := quota.ParseAmount(strconv.FormatFloat(double, 'g', -1, 64))
	if errors.Join(err1, err2, err3) != nil || sent.Compare(held) != 0 {
		return types.NewErr("inexact number")
	}
	return types.Double(double)
}
