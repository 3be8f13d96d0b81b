package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// A Conclusion is what the evidence shows of one operation. Drawing it confirms it:
// for an amount or a money request, the caller has asked the person first.
type Conclusion struct {
	Operation string
	// Absent says that the account has no such operation.
	Absent bool
	// Calls are the operation's, all on one route. With none, kalka looks for them as
	// it does for an operation that an answers file merely names.
	Calls []*Call
	// Arguments names the argument at each place of the request that holds one. With
	// the name "", the place is left out. If it is nil, kalka finds the arguments itself.
	Arguments map[string]string
	// Result gives the place in the answer of some fields. Nil says that the account has
	// no such field, which also goes for an optional one that does not fit its place.
	Result map[string]*fixtures.Path
}

// Conclude stores a conclusion. A value of the request that is no argument is taken
// for a constant, a secret or a fresh id by the usual rules. One that these do not
// explain is left out of a read or a plain write, and refuses a money request. A field
// of the result that is not given is found by its name, unless it is an amount. The
// error holds no value.
func (e *Evidence) Conclude(ctx context.Context, c Conclusion) error {
	s, err := e.start(ctx)
	if err != nil {
		return err
	}
	contract := s.pack.Contract(c.Operation)
	if contract == nil {
		return fmt.Errorf("the pack has no operation %s", c.Operation)
	}
	s.teacher = concluded{script: &script{path: "the traffic", operations: map[string]*answers{c.Operation: {}}}, arguments: c.Arguments}
	switch {
	case c.Absent && contract.Active().Absent:
	case c.Absent:
		_, err = s.pack.Teach(ctx, []pack.Lesson{{Operation: c.Operation, Variant: absentVariant(contract.Active())}})
	case len(c.Calls) == 0:
		if _, err = s.learn(ctx, contract); errors.As(err, new(*skipped)) {
			err = nil // the pack says what is left
		}
	default:
		err = s.conclude(ctx, contract, c)
	}
	if err != nil {
		return fmt.Errorf("%s was not learned: %w", c.Operation, err)
	}
	return nil
}

func (e *Evidence) start(ctx context.Context) (*session, error) {
	if e.session != nil {
		return e.session, e.session.reread(ctx)
	}
	s := &session{pack: e.learner.pack, reasons: map[string]string{}}
	for _, c := range e.Calls {
		s.traffic = append(s.traffic, c.sample)
	}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	e.session = s
	return s, nil
}

func (s *session) conclude(ctx context.Context, contract *contracts.Contract, c Conclusion) error {
	route := s.pack.RouteOf(c.Calls[len(c.Calls)-1].Exchange)
	n := &need{variant: cmp.Or(contract.VariantOn(route), contract.Active())}
	if contract.Active().Name == configVariant {
		return errors.New("the endpoints setting decides its request: correct or remove its entry there")
	}
	l := &lesson{session: s, c: contract, need: n}
	if err := l.recall(ctx); err != nil {
		return err
	}
	for _, call := range c.Calls {
		l.samples = append(l.samples, call.sample)
		l.recorded = append(l.recorded, s.pack.RouteOf(call.Exchange))
	}
	if err := l.takeRequest(ctx, route); err != nil {
		return err
	}
	if err := l.takeResult(ctx, c.Result); err != nil {
		return err
	}
	_, err := l.store(ctx)
	return err
}

// takeResult binds the given fields, parents first, and then looks for any other that is unbound or broken.
func (l *lesson) takeResult(ctx context.Context, given map[string]*fixtures.Path) error {
	if l.c.Result == nil || answerOf(l.learned) == nil {
		return nil
	}
	b := l.newBinder(l.c, l.draft.Variant, l.learned, l.samples)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		root, _ := b.c.Uses(b.v) // each change to the bindings was checked
		uses := root.All()
		i := slices.IndexFunc(uses, func(u *contracts.Use) bool { return u.Field.String() == key })
		if i < 0 {
			continue // its parent is absent
		}
		switch u, at := uses[i], given[key]; {
		case at != nil && !u.Type.IsScalar() && b.moved(u, *at) != nil:
			b.v = b.moved(u, *at)
		case at != nil && b.fits(u, *at):
			b.v = b.bound(u, *at)
		case u.Type.Optional:
			b.v = b.unbound(u, true)
		default:
			return fmt.Errorf("%s cannot be read from %s", key, at)
		}
		b.settled[key] = true
	}
	_, err := b.learn(ctx)
	l.draft.Variant = b.v
	return err
}

// moved is bound, but for an object that moves up to take in more: its fields stay where they are.
func (b *binder) moved(u *contracts.Use, at fixtures.Path) *contracts.Variant {
	if rest, up := u.Source.CutPrefix(at); !up || len(rest) == 0 || u.Unbound || u.Type.Kind != contracts.TypeObject {
		return b.bound(u, at)
	}
	v := *b.v
	v.Bind = map[string]*fixtures.Path{}
	maps.Copy(v.Bind, b.v.Bind)
	for _, child := range u.Children {
		if !child.Unbound {
			v.Bind[child.Field.String()] = new(child.Source)
		}
	}
	v.Bind[u.Field.String()] = &at
	return &v
}

// concluded is the Teacher of one conclusion.
type concluded struct {
	*script
	arguments map[string]string
}

// route takes a proposal only where a mistake could send nothing but a GET.
func (concluded) route(_ context.Context, q *routeQuestion) (*candidate, error) {
	if q.certain || q.proposed && q.contract.Effect == contracts.Read && fetches(q.candidates[0].newest().Exchange) {
		return q.candidates[0], nil
	}
	return nil, skip("no request in this traffic is clearly it")
}

func (t concluded) marks(r *request) (map[*node]mark, error) {
	marks := map[*node]mark{}
	for _, leaf := range r.leaves() {
		name, given := t.arguments[leaf.at.String()]
		arg, known := findArgument(r.args, name)
		switch {
		case !given:
		case name == "":
			marks[leaf] = mark{kind: markOmit}
		case !known:
			return nil, fmt.Errorf("%s has no argument %s", r.c.Operation, name)
		case !arg.fits(leaf):
			return nil, fmt.Errorf("%s cannot be %s", leaf.key(), arg.name)
		default:
			marks[leaf] = filled(arg.in(leaf))
		}
	}
	return marks, nil
}

func (t concluded) value(ctx context.Context, q *valueQuestion) (mark, error) {
	if t.arguments == nil {
		return t.script.value(ctx, q)
	}
	r, leaf := q.request, q.leaf
	proposal, why := q.proposal, q.why
	if name := argumentIn(contracts.Quote(proposal.template)); name != "" && leaf.part() != fixtures.PartHeader {
		// The caller has named every argument, so a like name is no reason.
		proposal, why = r.guess(leaf)
		if proposal.kind == markConstant && r.refuse(leaf, proposal) != nil {
			proposal, why = mark{}, "it looks personal or identifying"
		}
	}
	last := leaf.seen[len(leaf.seen)-1]
	switch {
	case proposal.kind != "":
		return proposal, nil
	case leaf.part() != partPath && fixtures.FormatOf(fixtures.Text(last.value)) == fixtures.UUID && !r.seenBefore(last):
		return filled("{" + contracts.FreshUUID + "}"), nil
	case leaf.part() != partPath && r.c.Effect != contracts.Money:
		return mark{kind: markOmit}, nil
	}
	return mark{}, skip("%s is unexplained, since %s", leaf.key(), why)
}

func (t concluded) unplaced(ctx context.Context, q *unplacedQuestion) (*node, error) {
	if t.arguments == nil {
		return t.script.unplaced(ctx, q)
	}
	return nil, nil
}
