package yq

import (
	"container/list"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/a8m/envsubst/parse"
	"github.com/mikefarah/yq/v4/pkg/yqlib"

	"github.com/toolpipe/toolpipe/shell/command"
)

type (
	node       = yqlib.CandidateNode
	expression = yqlib.ExpressionNode
	operator   func(in yqlib.Context, e *expression) (yqlib.Context, error)
)

const maxDepth = 10_000

// ParseExpression stands in for yqlib's parser, which eval and \(...) use too. The operators
// of what it returns notice a kill, and use the script's variables, files and time zone.
func (j *job) ParseExpression(text string) (*expression, error) {
	tree, err := j.libraryParser.ParseExpression(text)
	j.adapt(tree)
	return tree, err
}

func (j *job) adapt(e *expression) {
	if e == nil {
		return
	}
	j.adapt(e.LHS)
	j.adapt(e.RHS)
	kind := *e.Operation.OperationType
	switch kind.Type {
	case "BLOCK", "UNION", "ASSIGN_VARIABLE", "CREATE_MAP": // the library knows these by their address
		return
	}
	if kind.Handler != nil {
		kind.Handler = intercept(j, kind.Type, kind.Handler)
		e.Operation.OperationType = &kind
	}
}

// intercept is generic because the library does not export the type of a handler's first argument.
func intercept[Navigator any, Handler ~func(Navigator, yqlib.Context, *expression) (yqlib.Context, error)](
	j *job, kind string, original Handler,
) Handler {
	own := j.ownOperator(kind)
	return func(navigator Navigator, in yqlib.Context, e *expression) (out yqlib.Context, err error) {
		if err := j.c.Ctx.Err(); err != nil {
			return out, err
		}
		if j.depth >= maxDepth {
			return out, fmt.Errorf("the expression nests more than %d deep", maxDepth)
		}
		j.depth++
		defer func() { j.depth-- }()
		if own != nil {
			return own(in, e)
		}
		out, err = original(navigator, in, e)
		switch {
		case err != nil:
		case kind == "DECODE":
			return mapNodes(out, func(n *node) (*node, error) { return n, j.checkAliases(n) })
		case kind == "FROM_UNIX":
			return inZone(out, time.RFC3339, j.zone)
		}
		return out, err
	}
}

func (j *job) ownOperator(kind string) operator {
	refuse := func(err error) operator {
		return func(in yqlib.Context, _ *expression) (yqlib.Context, error) { return in, err }
	}
	switch {
	case strings.HasPrefix(kind, "ENV") && j.noEnv:
		return refuse(errors.New("env operations have been disabled"))
	case strings.HasPrefix(kind, "LOAD") && j.noFiles:
		return refuse(errors.New("file operations have been disabled"))
	case kind == "SYSTEM":
		return refuse(command.Unsupported("the system operator", "run the command in the script, and pass its output with strenv"))
	case kind == "ENV":
		return j.env
	case strings.HasPrefix(kind, "ENVSUBST"):
		return j.envsubst
	case strings.HasPrefix(kind, "LOAD"):
		return j.load
	case kind == "TIMEZONE":
		return j.tz
	}
	return nil
}

func mapNodes(in yqlib.Context, change func(*node) (*node, error)) (yqlib.Context, error) {
	results := list.New()
	for at := in.MatchingNodes.Front(); at != nil; at = at.Next() {
		result, err := change(at.Value.(*node))
		if err != nil {
			return in, err
		}
		results.PushBack(result)
	}
	return in.ChildContext(results), nil
}

func scalar(tag, value string) *node { return &node{Kind: yqlib.ScalarNode, Tag: tag, Value: value} }

// firstValue returns the text of an expression's first result.
func firstValue(in yqlib.Context, e *expression) (string, error) {
	out, err := yqlib.NewDataTreeNavigator().GetMatchingNodes(in, e)
	if err != nil {
		return "", err
	}
	if out.MatchingNodes.Len() == 0 {
		return "", errors.New("an expression that should give a name gave nothing")
	}
	return out.MatchingNodes.Front().Value.(*node).Value, nil
}

func (j *job) env(in yqlib.Context, e *expression) (yqlib.Context, error) {
	name := e.Operation.CandidateNode.Value
	value, _ := j.c.Shell.LookupEnv(name)
	if preference(e, "StringValue") {
		return in.SingleChildContext(scalar("!!str", value)), nil
	}
	if value == "" {
		return in, fmt.Errorf("value for env variable '%v' not provided in env(); is it exported?", name)
	}
	result, err := j.decodeWhole("$"+name, []byte(value), yqlib.YamlFormat.DecoderFactory())
	return in.SingleChildContext(result), err
}

func (j *job) envsubst(in yqlib.Context, e *expression) (yqlib.Context, error) {
	parser := parse.New("string", j.c.Shell.Environ(), &parse.Restrictions{NoUnset: preference(e, "NoUnset"), NoEmpty: preference(e, "NoEmpty")})
	parser.Mode = parse.AllErrors
	if preference(e, "FailFast") {
		parser.Mode = parse.Quick
	}
	return mapNodes(in, func(n *node) (*node, error) {
		if n.Tag != "!!str" {
			return nil, fmt.Errorf("cannot substitute with %v, can only substitute strings; use '|=' rather than '='", n.Tag)
		}
		value, err := parser.Parse(n.Value)
		return n.CreateReplacement(yqlib.ScalarNode, "!!str", value), err
	})
}

// preference reads a switch of an operator, from a struct whose type the library does not export.
func preference(e *expression, name string) bool {
	switches := reflect.ValueOf(e.Operation.Preferences)
	return switches.IsValid() && switches.FieldByName(name).Bool()
}

func (j *job) load(in yqlib.Context, e *expression) (yqlib.Context, error) {
	return mapNodes(in, func(n *node) (*node, error) {
		name, err := firstValue(in.SingleReadonlyChildContext(n), e.RHS)
		if err != nil {
			return nil, err
		}
		data, err := j.read(name)
		if err != nil {
			return nil, fmt.Errorf("failed to load %s: %w", name, err)
		}
		decoder := yqlib.NewYamlDecoder(yqlib.LoadYamlPreferences)
		switch spelling := e.Operation.StringValue; {
		case strings.Contains(spelling, "str"):
			return scalar("!!str", string(data)), nil
		case strings.Contains(spelling, "xml"):
			decoder = yqlib.XMLFormat.DecoderFactory()
		case strings.Contains(spelling, "props"):
			decoder = yqlib.PropertiesFormat.DecoderFactory()
		case strings.Contains(spelling, "base64"):
			decoder = yqlib.Base64Format.DecoderFactory()
		}
		return j.decodeWhole(name, data, decoder)
	})
}

func (j *job) tz(in yqlib.Context, e *expression) (yqlib.Context, error) {
	name, err := firstValue(in.ReadOnlyClone(), e.RHS)
	zone := j.zone
	if err == nil && name != "Local" {
		zone, err = time.LoadLocation(name)
	}
	if err != nil {
		return in, err
	}
	return inZone(in, in.GetDateTimeLayout(), zone)
}

func inZone(in yqlib.Context, layout string, zone *time.Location) (yqlib.Context, error) {
	return mapNodes(in, func(n *node) (*node, error) {
		t, err := time.ParseInLocation(layout, n.Value, time.UTC)
		if err != nil && layout == time.RFC3339 {
			t, err = time.Parse(time.DateOnly, n.Value)
		}
		return n.CreateReplacement(yqlib.ScalarNode, n.Tag, t.In(zone).Format(layout)), err
	})
}
