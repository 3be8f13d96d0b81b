package learn

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kalka-mcp/kalka/contracts"
	"github.com/kalka-mcp/kalka/contracts/pack"
	"github.com/kalka-mcp/kalka/fixtures"
)

// Unattended returns the Teacher for when there is no terminal and no answers
// file. It takes only what is certain, and never an amount, a recipient or a
// money request.
func Unattended() Teacher { return &script{} }

// A script answers from a file. Of an operation that the file names it takes
// each proposal, and of any other only what is certain.
type script struct {
	path       string
	operations map[string]*answers
}

func (s *script) fault(operation, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %s", s.path, operation, fmt.Sprintf(format, args...))
}

// unanswered leaves a question open, and says how a file would answer it.
func unanswered(problem, answer string) error {
	return skip("%s: answer at a terminal, or put %s in an answers file", problem, answer)
}

func (s *script) check(p *pack.Pack) error {
	for _, name := range slices.Sorted(maps.Keys(s.operations)) {
		c, a := p.Contract(name), s.operations[name]
		if c == nil {
			return s.fault(name, "the pack has no such operation; to see those it has, run: %s", p.Command("contracts list"))
		}
		args, used := argumentsOf(c), slices.Concat(a.Unused, a.pattern.params())
		for _, text := range a.Request {
			used = append(used, placeholdersIn(text)...)
		}
		for _, arg := range slices.Sorted(slices.Values(used)) {
			if _, ok := findArgument(args, arg); !ok && !strings.HasPrefix(arg, "$") {
				return s.fault(name, "%s is not an argument: use one of %s", arg, argumentNames(args))
			}
		}
		if err := s.checkResult(c, a); err != nil {
			return err
		}
	}
	return nil
}

func (s *script) checkResult(c *contracts.Contract, a *answers) error {
	root, _ := c.Uses(&contracts.Variant{}) // with no bindings there is nothing to fail
	fields := map[string]*contracts.Use{}
	for _, u := range root.All() {
		fields[u.Field.String()] = u
	}
	for _, key := range slices.Sorted(maps.Keys(a.Result)) {
		switch u := fields[key]; {
		case u == nil:
			delete(fields, "$")
			return s.fault(c.Operation, "%s is not a field of the result: use one of %s", key, listOf(slices.Sorted(maps.Keys(fields))))
		case a.Result[key] == absent && !u.Type.Optional:
			return s.fault(c.Operation, "%s is required, so it cannot be absent: give its path in the answer", key)
		}
	}
	return nil
}

func (s *script) moves(c *contracts.Contract, candidates []*candidate) bool {
	a := cmp.Or(s.operations[c.Operation], &answers{})
	if a.pattern != nil {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(cand *candidate) bool { return !a.pattern.matches(cand.form) })
	}
	return (a.Route == absent || a.pattern != nil && len(candidates) > 0) &&
		!slices.ContainsFunc(candidates, func(cand *candidate) bool { return cand.own })
}

func (s *script) say(string) {}

func (s *script) route(_ context.Context, q *routeQuestion) (*candidate, error) {
	a := s.operations[q.contract.Operation]
	switch {
	case a != nil && a.Route == absent:
		return nil, nil
	case a != nil && a.pattern != nil:
		return s.pick(q, a.pattern)
	case q.certain, q.proposed && a != nil:
		return q.candidates[0], nil
	case q.proposed:
		return nil, unanswered("it may be "+q.candidates[0].route.String(), `its "route"`)
	}
	return nil, skip("no request in this traffic is clearly it")
}

func (s *script) pick(q *routeQuestion, p *pattern) (*candidate, error) {
	found := slices.DeleteFunc(slices.Clone(q.candidates), func(c *candidate) bool { return !p.matches(c.form) })
	if len(found) == 0 {
		return nil, skip("no request in this traffic matches its route in %s", s.path)
	}
	for _, other := range found[1:] {
		if other.score > found[0].score-lead && !p.alike(found[0].form, other.form) {
			return nil, s.fault(q.contract.Operation, "its route matches both %s and %s: give the method, or more of the path", found[0].route, other.route)
		}
	}
	return found[0], nil
}

func (s *script) marks(r *request) (map[*node]mark, error) {
	a := cmp.Or(s.operations[r.c.Operation], &answers{})
	texts := a.pattern.arguments(r.path)
	maps.Copy(texts, a.Request)
	marks, leaves := map[*node]mark{}, r.leaves()
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		i := slices.IndexFunc(leaves, func(leaf *node) bool { return leaf.key() == key })
		if i < 0 {
			var keys []string
			for _, leaf := range leaves {
				keys = append(keys, leaf.key())
			}
			return nil, s.fault(r.c.Operation, "%s is not in the request %s: use one of %s", key, r.route, listOf(keys))
		}
		m, err := r.parseMark(leaves[i], texts[key])
		if err != nil {
			return nil, s.fault(r.c.Operation, "%s: %v", key, err)
		}
		marks[leaves[i]] = m
	}
	return marks, nil
}

func (s *script) value(_ context.Context, q *valueQuestion) (mark, error) {
	a, key := s.operations[q.request.c.Operation], q.leaf.key()
	switch weighty := q.request.isWeighty(q.proposal); {
	case q.proposal.kind == "":
		return mark{}, unanswered(key+" is unexplained, since "+q.why, fmt.Sprintf(`%q under "request"`, key))
	case weighty && (a == nil || !a.Confirm), a == nil && !q.certain:
		return mark{}, unanswered(key+" must be confirmed", fmt.Sprintf(`%q: %q under "request"`, key, q.proposal))
	}
	return q.proposal, nil
}

func (s *script) unplaced(_ context.Context, q *unplacedQuestion) (*node, error) {
	if a := s.operations[q.request.c.Operation]; a != nil && slices.Contains(a.Unused, q.arg.name) {
		return nil, nil
	}
	return nil, unanswered("the required argument "+q.arg.name+" would be sent nowhere", `its place under "request", or its name under "unused",`)
}

func (s *script) bindings(operation string) []string {
	return slices.Collect(maps.Keys(cmp.Or(s.operations[operation], &answers{}).Result))
}

func (s *script) field(_ context.Context, q *fieldQuestion) (*answerPath, error) {
	a, key := s.operations[q.operation], q.use.Field.String()
	var paths []string
	for _, p := range q.places {
		paths = append(paths, p.at.String())
	}
	switch text, given := cmp.Or(a, &answers{}).Result[key]; {
	case text == absent:
		return nil, nil
	case given:
		at, _ := fixtures.ParsePath(text) // Script has checked it
		if i := slices.Index(paths, at.String()); i >= 0 {
			return q.places[i], nil
		}
		return nil, s.fault(q.operation, "%s cannot be read from %s in this traffic; the places that fit are: %s", key, at, listOf(paths))
	case q.certain, q.proposed && a != nil && (a.Confirm || !q.weighty):
		return q.places[0], nil
	case len(paths) == 0:
		return nil, skip("nothing in the answer fits")
	}
	return nil, unanswered("it may be "+strings.Join(paths[:min(len(paths), 3)], " or "), `its path under "result"`)
}

func (s *script) confirm(_ context.Context, q *confirmQuestion) error {
	if a := s.operations[q.operation]; a != nil && a.Confirm {
		return nil
	}
	return unanswered("a money request must be confirmed", `"confirm": true`)
}
