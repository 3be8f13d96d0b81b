package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
	"github.com/kalka-mcp/kalka/redact/vault"
)

// configVariant is the name of the variant that the endpoints setting makes.
const configVariant = "config"

// A lesson is one operation being learned.
type lesson struct {
	*session
	c *contracts.Contract
	*need
	draft    *draft
	request  *request // nil if only the result is learned
	samples  []*sample
	learned  *fixtures.Fixture
	recorded []fixtures.Route // under which an import has stored these requests
	begun    bool

	pending  []*fixtures.Fixture // oldest first
	standing contracts.Findings
}

// learn returns the edit that it made, if any, and why it could not make more.
func (s *session) learn(ctx context.Context, c *contracts.Contract) (*pack.Edit, error) {
	if c == nil || c.Active().Absent {
		return nil, nil
	}
	n := s.diagnose(c)
	l := &lesson{session: s, c: c, need: n, draft: &draft{Variant: n.variant}, samples: n.own, learned: n.fixture}
	if !l.concerns() {
		return nil, nil
	}
	if err := l.recall(ctx); err != nil {
		return nil, err
	}
	if q, why := l.routeQuestion(); q != nil {
		// A doubt that the teacher does not share leaves the result still to learn.
		err := l.learnRequest(ctx, q, why)
		if _, declined := errors.AsType[*skipped](err); err != nil && (!declined || l.need.request != "" || l.request != nil) {
			return nil, err
		}
	}
	if l.draft.Absent {
		return l.teach(ctx, pack.Lesson{Operation: c.Operation, Variant: l.draft.Variant})
	}
	taught, left := l.learnResult(ctx)
	if _, partly := errors.AsType[*skipped](left); left != nil && !partly || !taught && l.request == nil {
		return nil, left
	}
	edit, err := l.store(ctx)
	return edit, cmp.Or(err, left)
}

// recall reads what is pending against the operation.
func (l *lesson) recall(ctx context.Context) (err error) {
	if l.pending, err = l.pack.Pending(ctx, l.c); err != nil {
		return err
	}
	l.standing, err = l.pack.Standing(ctx, l.c)
	return err
}

// concerns reports whether the operation is part of this walk, or of this traffic.
func (l *lesson) concerns() bool {
	name := l.c.Operation
	return l.walk == nil || l.stepOf(name) != noStep || len(l.own) > 0 || l.hasMoved(l.c) ||
		slices.ContainsFunc(l.pack.Contracts, func(c *contracts.Contract) bool {
			return l.stepOf(c.Operation) != noStep && slices.Contains(c.Needs, name)
		})
}

// routeQuestion returns the question and why it is asked, or nil if the request
// needs no learning. A route that was never observed is also doubted where the
// walk should have shown it, and showed something much like it instead.
func (l *lesson) routeQuestion() (*routeQuestion, string) {
	q, why := &routeQuestion{contract: l.c, candidates: l.rank(l.c, l.variant)}, l.need.request
	if why == "" {
		// Traffic on a route that another operation shares may be only that one's.
		seen := slices.ContainsFunc(q.candidates, func(cand *candidate) bool { return cand.own && len(cand.contracts) == 1 })
		doubtful := !seen && (l.isDoubtful(l.c) || l.standsMoved())
		named := l.teacher.moves(l.c, q.candidates)
		q.candidates = slices.DeleteFunc(q.candidates, func(cand *candidate) bool { return cand.own })
		if !named && (!doubtful || !l.standsOut(l.c, q.candidates) || q.candidates[0].named < 0.3) {
			return nil, ""
		}
		why = "it may no longer be at " + l.variant.Route.String()
	}
	for _, cand := range q.candidates {
		cand.shown = l.describe(cand)
	}
	if q.proposed = l.standsOut(l.c, q.candidates); q.proposed {
		best := q.candidates[0]
		q.certain = best.own || best.moved && slices.Equal(plainWords(best.route), plainWords(l.variant.Route))
	}
	return q, why
}

func (l *lesson) standsMoved() bool {
	return slices.ContainsFunc(l.standing, func(f contracts.Finding) bool { return f.Rule.Moves() })
}

func (l *lesson) begin(why string) {
	if !l.begun {
		l.begun = true
		l.teacher.say(strings.TrimRight(fmt.Sprintf("\n%s (%s): %s. %s", l.c.Operation, l.c.Effect, why, l.c.Summary), " "))
	}
}

func (l *lesson) learnRequest(ctx context.Context, q *routeQuestion, why string) error {
	if l.variant.Name == configVariant {
		return skip("the endpoints setting decides its request: correct or remove its entry there")
	}
	l.begin(why)
	chosen, err := l.teacher.route(ctx, q)
	if err != nil {
		return err
	}
	if chosen == nil {
		l.draft.Variant = absentVariant(l.variant)
		return nil
	}
	for _, cand := range q.candidates {
		if cand.general == chosen.general {
			l.recorded = append(l.recorded, cand.route)
		}
	}
	l.samples = withCompanions(l.c, chosen, q.candidates)
	if err := l.takeRequest(ctx, chosen.route); err != nil || l.c.Effect != contracts.Money {
		return err
	}
	return l.teacher.confirm(ctx, &confirmQuestion{l.c.Operation, l.request.summary(l.draft)})
}

func absentVariant(old *contracts.Variant) *contracts.Variant {
	return &contracts.Variant{Name: old.Name, Generation: old.Generation, Profile: old.Profile, Absent: true,
		Evidence: contracts.Evidence{Request: contracts.Reported, Answer: contracts.Reported}}
}

// takeRequest drafts the variant of the lesson's samples.
func (l *lesson) takeRequest(ctx context.Context, route fixtures.Route) (err error) {
	if l.request, err = l.newRequest(l.c, l.variant, route, l.samples); err != nil {
		return err
	}
	if err := l.request.learn(ctx); err != nil {
		return err
	}
	if l.draft, err = l.request.draft(); err != nil {
		return err
	}
	l.draft.Evidence.Request = contracts.Observed
	if err := l.c.With(l.variant, l.draft.Variant).Validate(); err != nil {
		return fmt.Errorf("%s was not learned: %w", l.c.Operation, err)
	}
	l.learned = l.record(l.c, l.draft.Variant, l.samples, l.traffic)
	return nil
}

// learnResult binds fields from this traffic or else from the newest pending
// answer, and reports whether that taught anything.
func (l *lesson) learnResult(ctx context.Context) (bool, error) {
	v, answered, samples := l.draft.Variant, l.learned, l.samples
	for _, f := range slices.Backward(l.pending) {
		if answerOf(answered) == nil && answerOf(f) != nil && f.Route.Key() == l.c.RouteOf(v).Key() {
			answered, samples, l.learned = f, nil, l.learned.Join(f)
		}
	}
	if l.c.Result == nil || answerOf(answered) == nil {
		if l.c.Result != nil && len(l.samples) == 0 {
			return false, skip("this traffic does not show it")
		}
		return false, nil
	}
	b := l.newBinder(l.c, v, answered, samples)
	if v.Evidence.Answer == contracts.Assumed || !slices.Equal(plainWords(v.Route), plainWords(l.variant.Route)) {
		b.rebound = []fixtures.Path{{}} // nothing says that the old places apply here
	}
	if u, _, _ := b.next(); u != nil {
		l.begin("its result is not all known")
	}
	reasons, err := b.learn(ctx)
	if err != nil {
		return false, err
	}
	if b.taught && l.request == nil && samples != nil {
		l.learned = l.record(l.c, b.v, samples, l.traffic)
	}
	if l.draft.Variant = b.v; reasons != nil {
		err = skip("%s", strings.Join(reasons, "; "))
	}
	return b.taught, err
}

// store takes in the answer's shape, and teaches the variant if its own traffic agrees with it.
func (l *lesson) store(ctx context.Context) (*pack.Edit, error) {
	v := l.draft.Variant
	if l.learned == nil {
		return nil, skip("its traffic cannot be recorded")
	}
	l.learned.Route = l.c.RouteOf(v)
	// Without a declared result every field is used, so drift in the answer is for accept to judge.
	if l.c.Result != nil || !check(l.c, v, l.learned).Findings.Break() {
		alone := *l.c
		alone.Variants = []*contracts.Variant{v}
		request := v.Evidence.Request
		v = alone.Accept(v, l.storedOn(l.learned.Route).Replace(l.learned), false).Active()
		if v.Evidence.Request = request; l.draft.grafted {
			v.Evidence.Request = l.variant.Evidence.Request
		}
	}
	if ok := l.learned.Outcomes[fixtures.OK]; l.request != nil && ok != nil && ok.AnswerKinds.Most() == fixtures.NoBody && v.Returns == contracts.ReturnsJSON && v.Answer == nil {
		v.Returns = contracts.ReturnsEmpty
	}
	ch := check(l.c, v, l.learned)
	if broken := ch.Findings.Only(contracts.Breaking); len(broken) > 0 {
		return nil, skip("what was learned does not agree with its traffic: %s", broken[0])
	}
	lesson := pack.Lesson{Operation: l.c.Operation, Variant: v}
	if l.settles(ctx, ch) {
		lesson.Fixture = l.learned
	}
	lesson.Replaces = slices.DeleteFunc(l.recorded, func(route fixtures.Route) bool { return sameRoute(route, v.Route) })
	if err := l.saveSecrets(ctx); err != nil {
		return nil, err
	}
	if unsent := slices.DeleteFunc(argumentsOf(l.c), func(a argument) bool { return a.usedBy(placeholdersOf(v)) }); l.request != nil && len(unsent) > 0 {
		l.teacher.say("  Not sent, since no request showed a place for it: " + argumentNames(unsent))
	}
	return l.teach(ctx, lesson)
}

// settles reports whether the lesson's traffic may take the place of what is
// pending. It may not if that would lift a finding that nothing has mended.
func (l *lesson) settles(ctx context.Context, ch *contracts.Checked) bool {
	for _, f := range l.pending {
		if f.Route.Key() == ch.Fixture.Route.Key() && slices.ContainsFunc(check(l.c, ch.Variant, f).Findings.Only(contracts.Breaking),
			func(earlier contracts.Finding) bool { return !ch.Fixture.Time.After(f.Time) || !ch.Clears(earlier) }) {
			return false
		}
	}
	return !slices.ContainsFunc(l.pack.Contracts, func(other *contracts.Contract) bool {
		route := other.RouteOf(other.Active()).Key()
		if other == l.c || route != ch.Fixture.Route.Key() && route != l.c.RouteOf(l.c.Active()).Key() {
			return false
		}
		standing, err := l.pack.Standing(ctx, other)
		return err != nil || len(standing) > 0
	})
}

func (l *lesson) teach(ctx context.Context, lesson pack.Lesson) (*pack.Edit, error) {
	edits, err := l.pack.Teach(ctx, []pack.Lesson{lesson})
	if len(edits) == 0 {
		return nil, err
	}
	l.teacher.say("  Saved.")
	return edits[0], err
}

// saveSecrets puts the values that the lesson's request needs in the vault.
func (l *lesson) saveSecrets(ctx context.Context) error {
	if len(l.draft.secrets) == 0 {
		return nil
	}
	saved, err := l.session.begun.UnlessLoggedOut(ctx, func() error {
		return l.pack.Vault().Update(ctx, func(s *vault.Secrets) error {
			maps.Copy(s.Values, l.draft.secrets)
			return nil
		})
	})
	if err == nil && !saved {
		return skip("it needs values from the session, and you have logged out meanwhile")
	}
	return err
}
