package awk

// An op says what a node is. The comments give a node's args; nil marks one left out.
type op uint8

const (
	numberOp     op = iota
	stringOp        // text is the value
	regexOp         // text is the pattern
	typedRegexOp    // @/pattern/
	variableOp      // text is the name
	elementOp       // array, subscript
	fieldOp         // index
	groupOp         // a parenthesised list, or subscripts that SUBSEP joins
	assignOp        // target, source; text is the operator before "=", if any
	prefixOp        // target; number is the step
	postfixOp       // target; number is the step
	choiceOp        // condition, then, else
	orOp
	andOp
	notOp
	inOp    // subscript, array
	matchOp // subject, pattern
	compareOp
	concatOp
	arithmeticOp // text is the operator
	negateOp
	plusOp
	callOp     // text is the function
	indirectOp // the variable that names the function, then the arguments
	builtinOp
	getlineOp // target, source; text is "", "<" or "|"
	rangeOp   // the two patterns of a rule

	blockOp
	printOp // destination, then the items; text is "", ">", ">>" or "|"
	printfOp
	ifOp      // condition, then, else
	loopOp    // start, condition, step, body
	doOp      // body, condition
	forInOp   // variable, array, body
	switchOp  // subject, then a caseOp each
	caseOp    // label, body
	deleteOp  // an array or an element
	jumpOp    // text is break, continue, next or nextfile
	exitOp    // status
	returnOp  // result
	discardOp // an expression as a statement
)

type node struct {
	op            op
	parenthesised bool
	line          int
	text          string
	number        float64
	args          []*node
}

// arg returns an argument of a built-in function, or nil if it is left out.
func (n *node) arg(i int) *node {
	if i < len(n.args) {
		return n.args[i]
	}
	return nil
}

func (n *node) assignable() bool {
	return (n.op == variableOp || n.op == elementOp || n.op == fieldOp) && !n.parenthesised
}

// A rule's pattern may be nil, and until is set for a range.
type rule struct{ pattern, until, action *node }

type definition struct {
	parameters []string
	body       *node
}

type program struct {
	special   map[string][]*node // the actions of BEGIN, END, BEGINFILE and ENDFILE
	rules     []rule
	functions map[string]definition
}

const anyNumber = 1 << 30

// arities has the fewest and the most arguments of each built-in function.
var arities = map[string][2]int{
	"length": {0, 1}, "substr": {2, 3}, "index": {2, 2}, "split": {2, 4}, "patsplit": {2, 4},
	"sub": {2, 3}, "gsub": {2, 3}, "gensub": {3, 4}, "match": {2, 3}, "sprintf": {1, anyNumber},
	"tolower": {1, 1}, "toupper": {1, 1}, "strtonum": {1, 1},
	"sin": {1, 1}, "cos": {1, 1}, "atan2": {2, 2}, "exp": {1, 1}, "log": {1, 1}, "sqrt": {1, 1}, "int": {1, 1},
	"rand": {0, 0}, "srand": {0, 1},
	"and": {2, anyNumber}, "or": {2, anyNumber}, "xor": {2, anyNumber}, "compl": {1, 1}, "lshift": {2, 2}, "rshift": {2, 2},
	"system": {1, 1}, "close": {1, 2}, "fflush": {0, 1},
	"systime": {0, 0}, "strftime": {0, 3}, "mktime": {1, 2},
	"asort": {1, 3}, "asorti": {1, 3}, "typeof": {1, 1}, "isarray": {1, 1},
}
