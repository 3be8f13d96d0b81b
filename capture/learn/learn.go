package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// A Result is what came of learning.
type Result struct {
	Edits []*pack.Edit
	// Left lists each operation of the pack that is still untaught or broken.
	Left []Open
}

// An Open is an operation that is still untaught or broken. It holds no value.
type Open struct {
	Operation string `json:"operation"`
	Reason    string `json:"reason"`
	// Next says what to do about it. Most often it is a command.
	Next string `json:"next"`
}

func (o Open) String() string { return o.Operation + " " + o.Reason }

// Check reports a teacher's answers that cannot be about the pack, such as an
// unknown operation. Learn does so too, but by then the traffic has been made.
func (l *Learner) Check(t Teacher) error { return t.check(l.pack) }

// Learn asks about each operation that needs it, and stores each as soon as it
// is complete, so stopping or cancelling loses only the operation in hand. An
// answer that does not suit the traffic costs only its own operation, and is an
// error. The Result is never nil, and lists what was stored even beside an error.
func (l *Learner) Learn(ctx context.Context, t Teacher) (*Result, error) {
	result := &Result{}
	s := &session{teacher: t, pack: l.pack, walk: l.walk, traffic: l.traffic(), begun: l.begun, reasons: map[string]string{}}
	if err := cmp.Or(l.Check(t), s.start(ctx)); err != nil {
		return result, err
	}
	var faults error
	for _, operation := range s.agenda() {
		edit, err := s.learn(ctx, s.pack.Contract(operation))
		if left, ok := errors.AsType[*skipped](err); ok {
			s.reasons[operation] = left.reason
		} else if errors.Is(err, errStop) || err != nil && ctx.Err() != nil {
			break
		} else if err != nil {
			faults = errors.Join(faults, err)
		}
		if edit != nil {
			result.Edits = append(result.Edits, edit)
			if err := s.reread(context.WithoutCancel(ctx)); err != nil {
				return result, errors.Join(faults, err)
			}
		}
	}
	for _, c := range s.pack.Contracts {
		if open := s.open(context.WithoutCancel(ctx), c); open.Reason != "" {
			result.Left = append(result.Left, open)
		}
	}
	return result, faults
}

// A session is one run of Learn.
type session struct {
	teacher Teacher
	walk    *pack.Walk
	steps   []pack.WalkStep
	traffic []*sample
	begun   *pack.Traffic // the learner's
	private *privacy
	moves   map[string]fixtures.Route // by operation, the route that it seems to have moved to
	reasons map[string]string         // by operation, why it was not learned in full

	// These follow the pack as it is taught.
	pack    *pack.Pack
	config  *pack.Config
	secrets *vault.Secrets
	stored  []*fixtures.Fixture
	forms   []*form
	origins origins
}

func (s *session) start(ctx context.Context) error {
	if err := s.reread(ctx); err != nil {
		return err
	}
	for _, w := range s.pack.Manifest.Walks {
		s.steps = append(s.steps, w.Steps...)
	}
	if s.walk != nil {
		s.steps = s.walk.Steps
	}
	s.private, s.moves = s.findPrivate(), map[string]fixtures.Route{}
	t := s.pack.NewTraffic(pack.TrafficOptions{})
	for _, e := range s.traffic {
		if err := t.Add(e.Exchange); err != nil {
			return err
		}
	}
	for _, ch := range contracts.Verify(s.pack.Contracts, t.Fixtures(), func(r fixtures.Route) bool { return s.storedOn(r) != nil }).Checked {
		if ch.Contract.VariantOn(ch.Fixture.Route) == nil {
			s.moves[ch.Contract.Operation] = ch.Fixture.Route
		}
	}
	return nil
}

// reread takes in the pack as it now stands on disk.
func (s *session) reread(ctx context.Context) error {
	p, err := s.pack.Current(ctx)
	if err != nil {
		return err
	}
	config, configErr := p.Config()
	secrets, vaultErr := p.Vault().Read()
	stored, fixturesErr := p.Fixtures(ctx)
	if err := cmp.Or(configErr, vaultErr, fixturesErr); err != nil {
		return err
	}
	s.pack, s.config, s.secrets, s.stored = p, config, secrets, stored
	s.forms = s.findForms()
	s.origins = s.findOrigins()
	return nil
}

func (s *session) storedOn(route fixtures.Route) *fixtures.Fixture {
	if i := slices.IndexFunc(s.stored, func(f *fixtures.Fixture) bool { return f.Route.Key() == route.Key() }); i >= 0 {
		return s.stored[i]
	}
	return nil
}

// stepOf returns the first step that reveals an operation, or noStep.
func (s *session) stepOf(operation string) int {
	return slices.IndexFunc(s.steps, func(step pack.WalkStep) bool { return slices.Contains(step.Reveals, operation) })
}

// agenda puts reads first, and of those the ones that take less, since their
// results explain the values in later requests.
func (s *session) agenda() []string {
	rank := func(c *contracts.Contract) []int {
		step, args := s.stepOf(c.Operation), len(argumentsOf(c))
		if step == noStep {
			step = len(s.steps)
		}
		if c.Effect == contracts.Read {
			return []int{0, min(args, 1), step, args}
		}
		return []int{1, step}
	}
	var names []string
	for _, c := range slices.SortedStableFunc(slices.Values(s.pack.Contracts), func(a, b *contracts.Contract) int { return slices.Compare(rank(a), rank(b)) }) {
		names = append(names, c.Operation)
	}
	return names
}

// open says what an operation still lacks. Its Reason is empty if it lacks nothing.
func (s *session) open(ctx context.Context, c *contracts.Contract) Open {
	v := c.Active()
	open := Open{Operation: c.Operation, Next: s.pack.TeachCommand(c.Operation)}
	standing, err := s.pack.Standing(ctx, c)
	if n := s.diagnose(c); err == nil && len(standing) == 0 {
		standing = s.pack.Advise(n.findings.Only(contracts.Breaking))
	}
	switch unverified, unbound := s.pack.Unverified(c), unboundFields(c, v); {
	case v.Absent:
		return Open{}
	case unverified != nil:
		open.Reason, open.Next = unverified.Reason, unverified.Next
	case err != nil:
		open.Reason = fmt.Sprintf("cannot be checked: %v", err)
	case len(standing) > 0:
		open.Reason = "has drifted: " + standing[0].String()
		open.Next = cmp.Or(standing[0].Next, open.Next)
	case v.Evidence.Request == contracts.Assumed:
		open.Reason = "has a request that is only assumed"
	case len(unbound) > 0:
		open.Reason = "does not know where its answer holds " + strings.Join(unbound, ", ")
		if c.Effect.Gated() && v.Evidence.Answer == contracts.Assumed && v.Evidence.Request == contracts.Observed || s.onlyWithheld(c) {
			open.Next = "its answer's shape is kept on first use; after that, run: " + open.Next
		}
	default:
		return Open{}
	}
	if reason := s.reasons[c.Operation]; reason != "" {
		open.Reason += " (" + reason + ")"
	}
	return open
}

func (s *session) onlyWithheld(c *contracts.Contract) bool {
	own := s.diagnose(c).own
	return len(own) > 0 && !slices.ContainsFunc(own, func(e *sample) bool { return !e.Withheld })
}

// unboundFields lists the fields of a result that are neither bound nor known not to exist.
func unboundFields(c *contracts.Contract, v *contracts.Variant) []string {
	root, _ := c.Uses(v) // loading has checked it
	var keys []string
	for _, u := range root.All() {
		if key := u.Field.String(); u.Unbound && !slices.Contains(v.Lacks, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
