package learn

import (
	"context"
	"errors"
	"fmt"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Teacher answers a [Learner]'s questions. [Terminal], [Script] and
// [Unattended] make the three kinds.
type Teacher interface {
	// check reports answers that cannot be about this pack.
	check(p *pack.Pack) error
	// moves reports whether the teacher has an operation elsewhere than its contract does.
	moves(c *contracts.Contract, candidates []*candidate) bool
	// say tells of progress. The text may hold values.
	say(text string)

	// Each question ends in an answer, a *skipped, errStop, or a fault in the answers.
	route(ctx context.Context, q *routeQuestion) (*candidate, error) // nil: it does not exist
	value(ctx context.Context, q *valueQuestion) (mark, error)
	unplaced(ctx context.Context, q *unplacedQuestion) (*node, error) // nil: it is not sent
	field(ctx context.Context, q *fieldQuestion) (*answerPath, error) // nil: it does not exist
	confirm(ctx context.Context, q *confirmQuestion) error
	// marks returns what the teacher says of a request's leaves without being asked.
	marks(r *request) (map[*node]mark, error)
	// bindings returns the fields of a result that it has something to say of.
	bindings(operation string) []string
}

// errStop ends the learning, and keeps what is complete.
var errStop = errors.New("learning was stopped")

// A skipped leaves an operation, or one field of its result, untaught.
type skipped struct{ reason string }

func (s *skipped) Error() string { return s.reason }

func skip(format string, args ...any) error { return &skipped{fmt.Sprintf(format, args...)} }

// A routeQuestion asks which request is an operation.
type routeQuestion struct {
	contract   *contracts.Contract
	candidates []*candidate // the likeliest first
	proposed   bool         // the first stands out
	certain    bool
}

// A valueQuestion asks what one leaf of a request is.
type valueQuestion struct {
	request  *request
	leaf     *node
	shown    string
	proposal mark // zero if there is none
	why      string
	certain  bool // enough for nobody to be there
	settled  bool // there is nothing to ask
}

// An unplacedQuestion asks where a required argument is sent.
type unplacedQuestion struct {
	request *request
	arg     argument
	leaves  []*node // that could be it
}

// A fieldQuestion asks where an answer holds a field of the result.
type fieldQuestion struct {
	operation string
	use       *contracts.Use
	why       string
	places    []*answerPath // that fit, the likeliest first
	proposed  bool          // the first stands out
	certain   bool
	weighty   bool
}

// An answerPath is somewhere in an answer that a field could be read from.
type answerPath struct {
	at    fixtures.Path
	shown string // its values or, without any, its kind
	score float64
}

// A confirmQuestion asks whether a money request is right.
type confirmQuestion struct {
	operation string
	lines     []string
}

// A mark says what a leaf of a request is.
type mark struct {
	kind     markKind
	template string // of markFilled: text with placeholders
}

type markKind string

const (
	markFilled   markKind = "filled"
	markConstant markKind = "constant"
	markSecret   markKind = "secret"
	markSession  markKind = "session"
	markOmit     markKind = "omit"
)

func filled(template string) mark { return mark{markFilled, template} }

func (m mark) String() string {
	if m.kind == markFilled {
		return m.template
	}
	return string(m.kind)
}
